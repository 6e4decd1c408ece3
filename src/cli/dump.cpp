#include "cli/commands.h"
#include "cli/quantities.h"
#include "inspect/live_process.h"
#include "jobs/dumps.h"
#include "jobs/recording_steps.h"
#include "reports/dump/dump_reports.h"
#include "target/discovery.h"

namespace clrscope::cli {
namespace {

using inspect::Subject;
using reports::DumpView;

constexpr size_t kMethodsShown = 10;

struct DumpArguments {
    jobs::DumpSource source;
    std::string subject;
    std::string size;
    bool json = false;
    bool addresses = false;
    uint32_t limit = 0;
    uint32_t depth = 0;
};
using SharedDump = std::shared_ptr<DumpArguments>;

SharedDump declare_dump(Options& options, const std::string& rows) {
    auto arguments = std::make_shared<DumpArguments>();
    jobs::DumpSource& source = arguments->source;
    options.required_text({"TARGET", " ", "A core, or the id or name of a process"}, source.target);
    options.flag("--json", arguments->json, "Print JSON");
    options.flag(
        "--no-values", source.hides_values,
        "Show no text of strings, such as messages and URLs, but for the names of threads");
    if (!rows.empty()) {
        options.number({"-n,--limit", "N", "Show this many " + rows}, arguments->limit, UINT32_MAX);
    }
    options.file_choice(source.files);
    options.symbols(source.symbols);
    options.text({"--debugger-state", "FILE",
                  "For the LLDB extension: the registers of a process that it has stopped"},
                 source.debugger_state);
    return arguments;
}

int show(const DumpArguments& arguments, const process::Dump& dump,
         const std::function<void(const DumpView&)>& write) {
    formats::Output out;
    write({&dump, &out, arguments.json, arguments.addresses, arguments.limit});
    out.flush();
    return 0;
}

auto simple(const std::string& rows, Subject subject, void (*write)(const DumpView&)) {
    return [=](Options options) -> Action {
        return [=, arguments = declare_dump(options, rows)] {
            return show(*arguments, jobs::read_dump(arguments->source, {subject}), write);
        };
    };
}

void declare_thread(Options& options, DumpArguments& arguments, const std::string& usual) {
    options.text(
        {"THREAD", " ",
         fmt::format("An OS id, a managed id or a name; * matches anything (default: {})", usual)},
        arguments.subject);
}

reports::Threads choose_threads(const DumpView& view, const std::string& wanted) {
    reports::Threads threads = process::find_threads(view.process(), wanted);
    if (threads.empty()) {
        fail("no thread has the id or name '{}'. `clrscope dump threads` lists them, and * matches "
             "anything.",
             wanted);
    }
    return threads;
}

Action for_threads(Options& options, const SharedDump& arguments, Subject subject,
                   void (*write)(const DumpView&, const reports::Threads&)) {
    declare_thread(options, *arguments, "all");
    return [=] {
        return show(
            *arguments, jobs::read_dump(arguments->source, {subject}),
            [&](const DumpView& view) { write(view, choose_threads(view, arguments->subject)); });
    };
}

auto for_methods(Subject subject, void (*write)(const DumpView&)) {
    return [=](Options options) -> Action {
        const SharedDump arguments = declare_dump(options, "methods");
        options.required_text(
            {"METHOD", " ", "A name or its end, where * matches anything, or an address in code"},
            arguments->subject);
        return [=] {
            const process::Dump dump = jobs::read_dump(
                arguments->source, {subject, arguments->subject,
                                    arguments->limit != 0 ? arguments->limit : kMethodsShown});
            if (dump.il.count + dump.machine_code.count == 0) {
                std::ranges::for_each(dump.process.gaps, print_note, &heap::Gap::message);
                fail("no method is '{}'. Write it like Shop.Cart.Add or 'Cart.*', or take an "
                     "address "
                     "from `clrscope dump threads --addresses`.",
                     arguments->subject);
            }
            return show(*arguments, dump, write);
        };
    };
}

runtime::Range range_of(const DumpArguments& arguments) {
    constexpr uint64_t kUsualSize = 128;
    constexpr uint64_t kLargestSize = 16'000'000;
    const auto start = parse_address(arguments.subject);
    const auto size = arguments.size.empty() ? kUsualSize : parse_size(arguments.size);
    if (!start || *start > UINT64_MAX - kLargestSize) {
        throw UsageError(
            fmt::format("'{}' is no address. Write it like 0x7f12ab345678.", arguments.subject));
    }
    if (!size || *size == 0 || *size > kLargestSize) {
        throw UsageError(fmt::format(
            "'{}' is no size from 1 byte to 16 MB. Write it like 256 or 4KiB.", arguments.size));
    }
    return {*start, *start + *size};
}

Action dump_analyze_command(Options options) {
    return [arguments = declare_dump(options, "stacks for each finding")] {
        const jobs::Diagnosed seen = jobs::diagnose(arguments->source);
        return show(*arguments, seen.dump, [&](const DumpView& view) {
            reports::write_diagnoses(view, seen.found, arguments->source.target);
        });
    };
}

Action dump_threads_command(Options options) {
    const SharedDump arguments = declare_dump(options, "different stacks");
    options.flag("--addresses", arguments->addresses, "Show the address of every frame");
    return for_threads(options, arguments, Subject::Threads, reports::write_threads);
}

Action dump_stack_objects_command(Options options) {
    return for_threads(options, declare_dump(options, "objects of each thread"),
                       Subject::StackObjects, reports::write_stack_objects);
}

Action dump_frames_command(Options options) {
    constexpr uint32_t kFramesShown = 40;
    constexpr uint32_t kDeepest = 100;
    const SharedDump arguments = declare_dump(options, "frames of each thread (default 40)");
    declare_thread(options, *arguments, "the one that crashed, or else all");
    options.number({"--depth", "N", "Open the objects in variables this many references deep"},
                   arguments->depth, kDeepest);
    return [arguments] {
        const std::string& wanted = arguments->subject;
        const process::Dump dump = jobs::read_dump(
            arguments->source, {.subject = Subject::Variables,
                                .wanted = wanted,
                                .most = arguments->limit != 0 ? arguments->limit : kFramesShown,
                                .depth = arguments->depth});
        return show(*arguments, dump, [&](const DumpView& view) {
            reports::write_variables(view, wanted.empty() ? threads_of_interest(view.process())
                                                          : choose_threads(view, wanted));
        });
    };
}

Action dump_memory_command(Options options) {
    const SharedDump arguments = declare_dump(options, "");
    options.text({"ADDRESS", " ", "Show the bytes from here on"}, arguments->subject);
    options.text({"SIZE", " ", "How many bytes (default 128)"}, arguments->size);
    return [arguments] {
        if (arguments->subject.empty()) {
            return show(*arguments, jobs::read_dump(arguments->source, {Subject::Resident}),
                        reports::write_resident_memory);
        }
        const runtime::Range range = range_of(*arguments);
        const process::Dump dump =
            jobs::read_dump(arguments->source, {Subject::Memory, "", 0, range});
        if (dump.memory.empty()) {
            fail("nothing can be read at {:#x}: it is not mapped, or the core leaves it out. Take "
                 "the address from the same dump.",
                 range.start);
        }
        return show(*arguments, dump, [&](const DumpView& view) {
            reports::write_memory(view, range.start, range.end);
        });
    };
}

Action dump_capture_command(Options options) {
    const auto arguments = std::make_shared<DumpArguments>();
    options.required_text({"PROCESS", " ", "A process id, or a name from `clrscope ps`"},
                          arguments->source.target);
    options.text({"-o,--output", "FILE",
                  kIsWindows ? "Where to write it (default: PROGRAM-TIME.dmp)"
                             : "Where to write it (default: PROGRAM-TIME.core)"},
                 arguments->subject);
    return [arguments] {
        const os::Process target = target::choose_target(arguments->source.target);
        const std::string path = arguments->subject.empty()
                                     ? jobs::fresh_path(target.arguments, jobs::kDumpEnding)
                                     : arguments->subject;
        const inspect::LiveProcess process(target, "");
        jobs::capture_dump(target, path, {});
        const std::string runtime = process.runtime_to_name();
        note("next: clrscope dump analyze {}{}{}", path, runtime.empty() ? "" : " --runtime ",
             runtime);
        return 0;
    };
}

} // namespace

std::vector<Command> dump_commands() {
    return {
        {"dump analyze", "Name the cause of a hang or a crash", dump_analyze_command},
        {"dump threads", "Show the stacks of the threads, with equal ones merged",
         dump_threads_command},
        {"dump frames", "Show the arguments and locals of a thread's frames", dump_frames_command},
        {"dump locks", "Show who holds each lock, and who waits",
         simple("locks", Subject::Locks, reports::write_locks)},
        {"dump async", "Show the stacks of pending awaits",
         simple("stacks", Subject::Awaits, reports::write_awaits)},
        {"dump requests", "List the HTTP requests in flight, with their ages and stacks",
         simple("requests", Subject::Requests, reports::write_requests_in_flight)},
        {"dump async-locals", "Show the async locals of threads and pending tasks",
         simple("tasks", Subject::AsyncLocals, reports::write_async_locals)},
        {"dump exceptions", "Show the exceptions of threads and in the heap",
         simple("kinds from the heap", Subject::Exceptions, reports::write_dump_exceptions)},
        {"dump threadpool", "Show the thread pool's threads, queued work and timers",
         simple("kinds of work and of timers", Subject::Pool, reports::write_pool)},
        {"dump stack-objects", "List the objects on a thread's stack", dump_stack_objects_command},
        {"dump modules", "List the assemblies and libraries",
         simple("", Subject::Modules, reports::write_modules)},
        {"dump il", "Show the IL of a method", for_methods(Subject::Il, reports::write_il)},
        {"dump disassemble", "Show the machine code of a function",
         for_methods(Subject::MachineCode, reports::write_machine_code)},
        {"dump memory", "Show what resident memory is used for, or the bytes at an address",
         dump_memory_command},
        {"dump capture", "Write a core of a running process", dump_capture_command},
    };
}

} // namespace clrscope::cli
