#include "jobs/gc_run.h"
#include "cli/commands.h"
#include "cli/quantities.h"
#include "support/error.h"

namespace clrscope::cli {
namespace {

using wire::gc::Mode;

// Zero if it was not given.
uint64_t size_option(std::string_view name, const std::string& text, uint64_t least,
                     std::string_view example) {
    const auto size = parse_size(text);
    if (!text.empty() && size.value_or(0) < least) {
        throw UsageError(fmt::format("{}: '{}' is {}. Write it like {}.", name, text,
                                     size ? fmt::format("less than {} bytes", least) : "not a size",
                                     example));
    }
    return size.value_or(0);
}

} // namespace

Action gc_run_command(Options options) {
    struct Arguments {
        std::string mode = "collect";
        std::string interval;
        std::string heap_limit;
        target::CollectorChoice choice;
        std::vector<std::string> command;
    };
    const auto arguments = std::make_shared<Arguments>();
    options.choice({"--mode", "collect|check|none",
                    "An ordinary GC (the default), one that hunts memory bugs, or none"},
                   arguments->mode, {"collect", "check", "none"});
    options.text({"--interval", "SIZE",
                  "Collect after so much has been allocated (default: by the size of the heap)"},
                 arguments->interval);
    options.flag("--no-timer", arguments->choice.has_no_timer,
                 "In check mode, do not also collect as time passes");
    options.flag("--verify", arguments->choice.verifies,
                 "Check every reference in the heap at each GC");
    options.text({"--heap-limit", "SIZE", "Throw OutOfMemoryException beyond this"},
                 arguments->heap_limit);
    options.command_line(arguments->command);
    return [arguments] {
        constexpr uint64_t kLeastHeap = 4'000'000;
        target::CollectorChoice& choice = arguments->choice;
        choice.mode = arguments->mode == "check"  ? Mode::Check
                      : arguments->mode == "none" ? Mode::None
                                                  : Mode::Collect;
        choice.interval = size_option("--interval", arguments->interval, 1, "64KB");
        choice.heap_limit = size_option("--heap-limit", arguments->heap_limit, kLeastHeap, "500MB");
        if (choice.mode == Mode::None && (choice.interval != 0 || choice.verifies)) {
            throw UsageError("--interval and --verify are about garbage collections, and --mode "
                             "none has none. Choose another mode.");
        }
        if (choice.mode != Mode::Check && choice.has_no_timer) {
            throw UsageError("only check mode has a timer. Add --mode check.");
        }
        return jobs::gc_run(choice, arguments->command);
    };
}

} // namespace clrscope::cli
