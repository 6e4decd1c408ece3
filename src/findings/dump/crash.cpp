// Why a core was written.

#include "findings/dump/dump_findings.h"
#include "process/stacks.h"
#include "process/windows_codes.h"
#include "support/text.h"

#include <fmt/format.h>

#include <csignal>
#include <cstring>

namespace clrscope::findings {
namespace {

using namespace process;

constexpr size_t kLongestMessage = 300;
constexpr Address kNullPage = 65'536;

std::string signal_name(int signal) {
    const char* name = sigabbrev_np(signal);
    return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

Diagnosis overflow_of(const Process& process, const Thread& thread) {
    constexpr size_t kFramesShown = 8;
    const auto runs = fold_recursion(thread.frames);
    const Run run = *std::ranges::max_element(
        runs, {}, [](const Run& each) { return each.length * each.repeats; });
    std::vector<std::string> cycle;
    cycle.reserve(kFramesShown);
    for (size_t at = 0; at < std::min(run.length, kFramesShown); ++at) {
        cycle.push_back(place_of(thread.frames[run.start + run.length - 1 - at]));
    }
    size_t end = run.start + run.length * run.repeats;
    while (end < thread.frames.size() &&
           thread.frames[end].name == thread.frames[end - run.length].name) {
        ++end;
    }
    const Frame* first = newest_own_frame(thread.frames, end);
    return {"stack-overflow",
            run.repeats == 1
                ? fmt::format("The stack of {} overflowed{}, {} deep and without a plain "
                              "recursion. Look for a large stackalloc.",
                              label_of(process, thread.os_id), in_own_frame(thread.frames),
                              counted(thread.frames.size(), "frame"))
                : fmt::format("The stack of {} overflowed: {}{} {} {} times{}.",
                              label_of(process, thread.os_id), fmt::join(cycle, " -> "),
                              run.length > kFramesShown ? " -> ..." : "",
                              run.length == 1 ? "repeats" : "repeat", format_count(run.repeats),
                              first != nullptr ? ", under " + place_of(*first) : ""),
            {thread.os_id}};
}

std::string access_text(const Fault& fault) {
    constexpr std::array<std::string_view, 4> kVerbs{"touched", "read", "wrote to", "jumped to"};
    const std::string_view verb = kVerbs.at(static_cast<size_t>(fault.access));
    return !fault.address ? fmt::format("{} an address that no process can have", verb)
                          : fmt::format("{} {:#x}{}", verb, *fault.address,
                                        *fault.address < kNullPage ? " (a null pointer)" : "");
}

Diagnosis fault_of(const Process& process, const Thread& thread, const Fault& fault) {
    const Frame& frame = thread.frames[fault.frame];
    const Module* module = frame.kind == FrameKind::Native ? process.module(frame.module) : nullptr;
    const bool is_access = fault.signal == SIGSEGV || fault.signal == SIGBUS;
    const auto managed = std::find_if(
        thread.frames.begin() + static_cast<ptrdiff_t>(fault.frame), thread.frames.end(),
        [](const Frame& each) { return each.kind == FrameKind::Managed; });
    const Frame* own = newest_own_frame(thread.frames, fault.frame);
    std::string nearest;
    if (own != nullptr && own != &frame) {
        nearest = &*managed == &frame
                      ? fmt::format(" It was called under {}.", place_of(*own))
                      : fmt::format(" The nearest managed frame is {}{}.", place_of(*managed),
                                    own != &*managed ? ", under " + place_of(*own) : "");
    }
    return {
        is_access ? "access-violation" : "fatal-signal",
        fmt::format("{}: {} {} {}at {:#x} in {}{}.{}",
                    is_access ? "Access violation" : signal_name(fault.signal),
                    label_of(process, thread.os_id), is_access ? access_text(fault) : "failed",
                    fault.instruction.empty() ? "" : fmt::format("with `{}` ", fault.instruction),
                    frame.address, place_of(frame), module != nullptr ? " of " + module->path : "",
                    nearest),
        {thread.os_id}};
}

// The runtime turns a fault near null, and a division by zero, into an exception like any other.
bool is_unhandled(const Thread& thread) {
    return thread.is_throwing &&
           thread.exceptions[0].object.type != "System.AccessViolationException" &&
           thread.exceptions[0].object.type != "System.ExecutionEngineException";
}

} // namespace

std::string null_text(const Exception& exception) {
    const auto& [expressions, is_certain] = exception.null;
    return fmt::format("{}`{}` was null", is_certain ? "" : "probably ",
                       fmt::join(expressions, "` or `"));
}

std::string summary_of(const Exception& exception) {
    std::string text = exception.object.type;
    text += exception.message.empty()
                ? ""
                : fmt::format(" (\"{}\")", printable(exception.message, kLongestMessage));
    text += exception.null.expressions.empty() ? "" : ", because " + null_text(exception);
    const Exception* root = &exception;
    while (!root->inner.empty()) {
        root = root->inner.data();
    }
    return root == &exception ? text
                              : fmt::format("{}, caused by {}{}", text, summary_of(*root),
                                            in_own_frame(root->trace));
}

std::string place_of_throw(const Thread& thread) {
    const Stack& trace = thread.exceptions[0].trace;
    return in_own_frame(std::ranges::any_of(trace, is_of_program) ? trace : thread.frames);
}

void find_crash(const Process& process, Diagnoses& out) {
    const Thread* thread = process.thread(process.cause.thread);
    if (thread == nullptr) {
        return;
    }
    const std::string who = label_of(process, thread->os_id);
    const auto add = [&](std::string kind, std::string message) {
        out.push_back({std::move(kind), std::move(message), {thread->os_id}});
    };
    const auto& fault = process.fault;
    const uint32_t code = process.cause.windows_code;
    if (process.cause.signal == 0 && (code == 0 || code == kManagedException)) {
        add("exception",
            fmt::format("The dump was taken as {} threw{}: {}.", who, in_own_frame(thread->frames),
                        thread->exceptions.empty() ? "an exception"
                                                   : summary_of(thread->exceptions[0])));
    } else if ((fault && fault->is_overflow) || code == kStackOverflow) {
        out.push_back(overflow_of(process, *thread));
    } else if (has_frame(thread->frames, "System.Environment.FailFast")) {
        add("fail-fast", fmt::format("{} ended the process with Environment.FailFast{}.", who,
                                     in_own_frame(thread->frames)));
    } else if (fault &&
               (thread->frames[fault->frame].kind == FrameKind::Native || !is_unhandled(*thread))) {
        out.push_back(fault_of(process, *thread, *fault));
    } else if ((process.cause.signal == SIGABRT || code != 0) && is_unhandled(*thread)) {
        if (!is_out_of_memory(thread->exceptions[0])) {
            add("unhandled-exception",
                fmt::format("An exception that {} threw{} was not handled: {}.", who,
                            place_of_throw(*thread), summary_of(thread->exceptions[0])));
        }
    } else if (code == kWaitsForCreatedump) {
        add("fatal-exception", fmt::format("The runtime ended the process for a failure of {}{}.",
                                           who, in_own_frame(thread->frames)));
    } else if (code != 0) {
        add("fatal-exception",
            fmt::format("{} failed with the exception code {:#010x} of Windows{}.", who, code,
                        in_own_frame(thread->frames)));
    } else {
        const bool aborts =
            has_frame(thread->frames, "abort") || has_frame(thread->frames, "__GI_abort");
        add("fatal-signal",
            fmt::format("{} {}{}.", who,
                        aborts ? "called abort" : "was sent " + signal_name(process.cause.signal),
                        in_own_frame(thread->frames)));
    }
}

} // namespace clrscope::findings
