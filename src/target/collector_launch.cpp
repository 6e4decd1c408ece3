#include "target/collector_launch.h"

#include "os/limits.h"
#include "os/waiting.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/text.h"
#include "target/libraries.h"

#include <filesystem>

namespace clrscope::target {
namespace {

namespace gc = wire::gc;

void append(os::Variables& variables, const std::string& name, const std::string& item) {
    const std::string before = own_variable(name).value_or("");
    variables[name] = before.empty() ? item : before + ":" + item;
}

// LD_PRELOAD takes a space for a separator, and LD_LIBRARY_PATH does not.
void preload(os::Variables& variables, const std::filesystem::path& library) {
    if (library.string().find_first_of(":;") != std::string::npos) {
        fail("the loader cannot preload {}, as its path has ':' or ';'. Move clrscope.",
             library.string());
    }
    const bool has_space = contains(library.string(), " ");
    if (has_space) {
        append(variables, "LD_LIBRARY_PATH", library.parent_path().string());
    }
    append(variables, "LD_PRELOAD", (has_space ? library.filename() : library).string());
}

} // namespace

os::Variables collector_variables(const CollectorChoice& choice, const os::Listener& listener) {
    const std::string library = find_library(gc::kLibrary);
    os::Variables variables{
        // .NET 8 knows only the name.
        {"DOTNET_GCName", gc::kLibrary},
        {"DOTNET_GCPath", library},
        {"DOTNET_gcServer", "0"},
        {gc::kSocketVariable, listener.address()},
        {gc::kModeVariable, std::to_string(static_cast<int>(choice.mode))},
        {gc::kIntervalVariable, std::to_string(choice.interval)},
        {gc::kNoTimerVariable, choice.has_no_timer ? "1" : "0"},
        {gc::kVerifyVariable, choice.verifies ? "1" : "0"},
        {gc::kHeapLimitVariable, std::to_string(choice.heap_limit)},
        {gc::kContainerVariable, std::to_string(os::MemoryLimits(os::Process::own()).lowest())}};
    preload(variables, library);
    const auto set_unless_set = [&](const std::string& name, const char* value) {
        variables[name] = own_variable(name).value_or(value);
    };
    // The build's servers would stay behind, on this collector.
    set_unless_set("MSBUILDDISABLENODEREUSE", "1");
    set_unless_set("UseSharedCompilation", "false");
    if (choice.mode == gc::Mode::Check) {
        // Code that is not optimised keeps every local alive to the end of its method.
        set_unless_set("DOTNET_TC_QuickJit", "0");
    }
    return variables;
}

std::optional<CollectorNews> take_news(Fd socket) {
    constexpr Nanos kPatience = 2 * kSecond;
    const auto peer = os::peer_of_socket(socket);
    CollectorNews news;
    Fd page;
    if (!peer || !os::wait_readable(socket, monotonic_now() + kPatience) ||
        os::receive_at_once(socket,
                            {reinterpret_cast<uint8_t*>(&news.message), sizeof news.message},
                            page) != sizeof news.message) {
        return std::nullopt;
    }
    news.socket = std::move(socket);
    news.sender = os::Process::find(peer->pid).value_or(os::Process());
    news.sender.pid = peer->pid;
    news.counts =
        std::static_pointer_cast<const gc::Counts>(os::map_shared(page, sizeof(gc::Counts)));
    return news;
}

} // namespace clrscope::target
