#include "capture/callback_recorder.h"

#include "clr/profiler_callback.h"
#include "clr/runtime_events.h"
#include "support/text.h"
#include "symbols/reflection_names.h"

namespace clrscope::capture {
namespace {

using namespace profile;
namespace slot = clr::callback;

constexpr std::array<std::pair<size_t, std::string_view>, 19> kNames{{
    {slot::kModuleLoadFinished, "ModuleLoadFinished"},
    {slot::kModuleUnloadStarted, "ModuleUnloadStarted"},
    {slot::kClassLoadFinished, "ClassLoadFinished"},
    {slot::kJitCompilationStarted, "JITCompilationStarted"},
    {slot::kJitCompilationFinished, "JITCompilationFinished"},
    {slot::kDynamicMethodJitCompilationStarted, "DynamicMethodJITCompilationStarted"},
    {slot::kDynamicMethodJitCompilationFinished, "DynamicMethodJITCompilationFinished"},
    {slot::kThreadCreated, "ThreadCreated"},
    {slot::kThreadDestroyed, "ThreadDestroyed"},
    {slot::kThreadAssignedToOsThread, "ThreadAssignedToOSThread"},
    {slot::kThreadNameChanged, "ThreadNameChanged"},
    {slot::kRuntimeSuspendStarted, "RuntimeSuspendStarted"},
    {slot::kRuntimeSuspendFinished, "RuntimeSuspendFinished"},
    {slot::kRuntimeSuspendAborted, "RuntimeSuspendAborted"},
    {slot::kRuntimeResumeFinished, "RuntimeResumeFinished"},
    {slot::kExceptionThrown, "ExceptionThrown"},
    {slot::kExceptionCatcherEnter, "ExceptionCatcherEnter"},
    {slot::kGarbageCollectionStarted, "GarbageCollectionStarted"},
    {slot::kGarbageCollectionFinished, "GarbageCollectionFinished"},
}};

constexpr std::array<std::string_view, 10> kSuspensionReasons{
    "other", "GC",       "domain shutdown", "code pitching", "shutdown",
    "other", "debugger", "GC preparation",  "ReJIT",         "profiler"};

std::string with_result(std::string subject, uint64_t result) {
    return clr::succeeded(static_cast<clr::HResult>(result))
               ? std::move(subject)
               : fmt::format("{}{}failed with {:#x}", subject, subject.empty() ? "" : ": ", result);
}

} // namespace

void CallbackRecorder::on_callback(const Note& note, ByteReader& fields) {
    const size_t slot = fields.varint();
    const auto* name = std::ranges::find(kNames, slot, &decltype(kNames)::value_type::first);
    if (name != kNames.end()) {
        context_.builder->event(note.time, note.thread,
                                fmt::format("{}/{}", kCallbackProvider, name->second),
                                detail_of(note, slot, fields.varint()));
    }
}

std::string CallbackRecorder::detail_of(const Note& note, size_t slot, uint64_t number) {
    const symbols::CodeMap& code = context_.stacks->code();
    switch (slot) {
    case slot::kClassLoadFinished:
    case slot::kExceptionThrown:
        return with_result(note.subject != 0 ? code.class_of(note.subject).name : "", number);
    case slot::kJitCompilationStarted:
    case slot::kDynamicMethodJitCompilationStarted:
        compiling_[note.thread].push_back({note.subject, note.time, 0, clr::tier_name(0)});
        [[fallthrough]];
    case slot::kExceptionCatcherEnter:
        return code.method_of(note.subject)->function.name;
    case slot::kJitCompilationFinished:
    case slot::kDynamicMethodJitCompilationFinished:
        return with_result(finish_compilation(note), number);
    case slot::kThreadAssignedToOsThread:
        return fmt::format("thread {}", number);
    case slot::kRuntimeSuspendStarted:
        return fmt::format("for {}",
                           kSuspensionReasons[number < kSuspensionReasons.size() ? number : 0]);
    case slot::kGarbageCollectionStarted:
        return fmt::format("gen{}", number);
    default:
        return with_result(std::string(text_of(note.blob)), number);
    }
}

void CallbackRecorder::on_compiled(const Note& note, ByteReader& fields) {
    const uint64_t function = fields.varint();
    const auto thread = compiling_.find(note.thread);
    if (thread != compiling_.end() && thread->second.back().function == function) {
        thread->second.back().code_size = fields.varint();
        thread->second.back().tier = clr::tier_name(fields.varint());
    }
}

std::string CallbackRecorder::finish_compilation(const Note& note) {
    symbols::Function function = context_.stacks->code().method_of(note.subject)->function;
    std::vector<Compilation>& open = compiling_[note.thread];
    // One that threw has no end.
    while (!open.empty() && open.back().function != note.subject) {
        open.pop_back();
    }
    std::string detail = function.name;
    if (!open.empty()) {
        const Compilation done = open.back();
        open.pop_back();
        const Nanos whole = elapsed(done.start, note.time);
        const Nanos own = elapsed(done.nested, whole);
        if (!open.empty()) {
            open.back().nested += whole;
        }
        RecordingBuilder& builder = *context_.builder;
        function.name = symbols::compiled_name(function);
        const StackId stack =
            builder.stack(std::array{builder.marker(fmt::format("{}{}", kJitPrefix, done.tier)),
                                     builder.location(function)});
        builder.writer().add(kJitMetric, {note.time, own, stack, note.thread});
        detail += fmt::format(": {}, {}, {}", done.tier, counted(done.code_size, "byte"),
                              format_time(own));
    }
    if (open.empty()) {
        compiling_.erase(note.thread);
    }
    return detail;
}

} // namespace clrscope::capture
