#include "capture/collector_launch.h"

#include "base/unix_socket.h"
#include "capture/control_group.h"
#include "capture/libraries.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/text.h"

#include <poll.h>
#include <sys/mman.h>

#include <filesystem>

namespace clrscope::capture {
namespace {

namespace gc = wire::gc;

uint64_t container_memory() {
    uint64_t least = 0;
    if (const auto self = Target::find(getpid())) {
        for (const std::string& group : control_group_folders(*self, "memory")) {
            const uint64_t limit = tightest_memory_limit({group}).limit;
            least = least == 0 || (limit != 0 && limit < least) ? limit : least;
        }
    }
    return least;
}

void append(Variables& variables, const std::string& name, const std::string& item) {
    const std::string before = own_variable(name).value_or("");
    variables[name] = before.empty() ? item : before + ":" + item;
}

// LD_PRELOAD takes a space for a separator, and LD_LIBRARY_PATH does not.
void preload(Variables& variables, const std::filesystem::path& library) {
    if (library.string().find_first_of(":;") != std::string::npos) {
        fail("the loader cannot preload {}, as its path has ':' or ';'. Move clrscope.",
             library.string());
    }
    const bool has_space = contains(library.string(), " ");
    if (has_space) {
        append(variables, "LD_LIBRARY_PATH", library.parent_path());
    }
    append(variables, "LD_PRELOAD", has_space ? library.filename() : library);
}

std::shared_ptr<const gc::Counts> map_counts(const Fd& page) {
    void* mapped = page && size_of(page) >= sizeof(gc::Counts)
                       ? mmap(nullptr, sizeof(gc::Counts), PROT_READ, MAP_SHARED, page.get(), 0)
                       : MAP_FAILED;
    if (mapped == MAP_FAILED) {
        return nullptr;
    }
    return {static_cast<gc::Counts*>(mapped),
            [](gc::Counts* counts) { munmap(counts, sizeof *counts); }};
}

} // namespace

Variables collector_variables(const CollectorChoice& choice, const Listener& listener) {
    const std::string library = find_library(gc::kLibrary);
    Variables variables{// .NET 8 knows only the name.
                        {"DOTNET_GCName", gc::kLibrary},
                        {"DOTNET_GCPath", library},
                        {"DOTNET_gcServer", "0"},
                        {gc::kSocketVariable, listener.address()},
                        {gc::kModeVariable, std::to_string(static_cast<int>(choice.mode))},
                        {gc::kIntervalVariable, std::to_string(choice.interval)},
                        {gc::kNoTimerVariable, choice.has_no_timer ? "1" : "0"},
                        {gc::kVerifyVariable, choice.verifies ? "1" : "0"},
                        {gc::kHeapLimitVariable, std::to_string(choice.heap_limit)},
                        {gc::kContainerVariable, std::to_string(container_memory())}};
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
    constexpr int kPatience = 2000; // milliseconds
    const auto peer = peer_of(socket);
    pollfd watched{socket.get(), POLLIN, 0};
    CollectorNews news;
    Fd page;
    if (!peer || poll(&watched, 1, kPatience) != 1 ||
        receive_with_descriptor(socket.get(),
                                {reinterpret_cast<uint8_t*>(&news.message), sizeof news.message},
                                page) != sizeof news.message) {
        return std::nullopt;
    }
    news.socket = std::move(socket);
    news.sender = Target::find(peer->pid).value_or(Target());
    news.sender.pid = peer->pid;
    news.counts = map_counts(page);
    return news;
}

} // namespace clrscope::capture
