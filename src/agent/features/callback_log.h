#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The runtime's notifications, one note each, and the tier of each compiled method.
class CallbackLog final : public Feature {
public:
    explicit CallbackLog(const FeatureContext& context)
        : runtime_(context.runtime), notes_(context.notes) {}

    void add_needs(Needs& needs) const override {
        needs.callbacks(clr::kMonitorClassLoads | clr::kMonitorJitCompilation |
                        clr::kMonitorExceptions | clr::kBasicGc);
        // No callback tells the tier. Only at this level is it always the same event that does.
        needs.events(clr::kRuntimeProvider, clr::kJitKeyword, clr::kVerbose);
    }

    void on_callback(const Callback& callback) override {
        namespace slot = clr::callback;
        const uint64_t first = callback.arguments[0];
        const auto result = static_cast<clr::HResult>(callback.arguments[1]);
        switch (callback.slot) {
        case slot::kModuleLoadFinished:
            return log_module(callback, result);
        case slot::kModuleUnloadStarted:
            return log_module(callback, clr::kOk);
        case slot::kClassLoadFinished:
            return log(callback.slot,
                       {first, clr::succeeded(result) ? Subject::Class : Subject::None}, result);
        case slot::kJitCompilationStarted:
        case slot::kDynamicMethodJitCompilationStarted:
        case slot::kExceptionCatcherEnter:
            return log(callback.slot, {first, Subject::Function});
        case slot::kJitCompilationFinished:
        case slot::kDynamicMethodJitCompilationFinished:
            return log(callback.slot, {first, Subject::Function}, result);
        case slot::kExceptionThrown:
            return log(callback.slot, {runtime_.class_of(first), Subject::Class});
        case slot::kThreadNameChanged:
            return log_thread_name(callback);
        case slot::kThreadAssignedToOsThread:
            return log(callback.slot, {}, static_cast<uint32_t>(callback.arguments[1]));
        case slot::kRuntimeSuspendStarted:
            return log(callback.slot, {}, static_cast<uint32_t>(first));
        case slot::kGarbageCollectionStarted:
            return log(callback.slot, {}, clr::collected_generation(callback.arguments[1]));
        case slot::kThreadCreated:
        case slot::kThreadDestroyed:
        case slot::kRuntimeSuspendFinished:
        case slot::kRuntimeSuspendAborted:
        case slot::kRuntimeResumeFinished:
        case slot::kGarbageCollectionFinished:
            return log(callback.slot);
        default:
            return;
        }
    }

    void on_event(const Event& event) override {
        if (event.is(clr::EventId::MethodLoadVerbose)) {
            ByteReader fields(event.payload);
            const auto function = fields.fixed<clr::FunctionId>();
            fields.take(2 * sizeof(uint64_t)); // module, start
            const auto size = fields.fixed<uint32_t>();
            fields.fixed<clr::Token>();
            const std::array<uint64_t, 3> numbers{function, size, fields.fixed<uint32_t>()};
            notes_->add({wire::Type::Compiled, {numbers}});
        }
    }

private:
    void log(size_t slot, Subject subject = {}, uint64_t number = 0, std::string_view text = {}) {
        const std::array<uint64_t, 2> numbers{slot, number};
        notes_->add({wire::Type::Callback, {numbers, bytes_of(text)}, subject});
    }

    // Named at once: when the session's thread comes to it, an unloaded module is gone.
    [[gnu::noinline]] void log_module(const Callback& callback, clr::HResult result) {
        clr::Path path;
        if (clr::succeeded(result)) {
            runtime_.module_info(callback.arguments[0], &path);
        }
        log(callback.slot, {}, result, path.view());
    }

    [[gnu::noinline]] void log_thread_name(const Callback& callback) {
        ShortText<255> name;
        if (callback.arguments[2] != 0) {
            name.append_utf16({pointer_to<const char16_t>(callback.arguments[2]),
                               static_cast<uint32_t>(callback.arguments[1])});
        }
        log(callback.slot, {}, 0, name.view());
    }

    clr::ProfilerInfo runtime_;
    Notes* notes_;
};

} // namespace clrscope::agent
