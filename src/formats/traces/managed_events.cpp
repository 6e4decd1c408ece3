#include "formats/traces/managed_events.h"

#include "formats/traces/processes.h"

namespace clrscope::formats::traces {

ManagedEvents::Role ManagedEvents::role_of(std::string_view provider, uint32_t id) {
    using Kinds = std::map<uint32_t, Role::Kind>;
    static const Kinds of_runtime{{143, Role::MethodLoad}, {144, Role::MethodUnload},
                                  {145, Role::JitStart},   {152, Role::Module},
                                  {153, Role::Module},     {187, Role::Version},
                                  {190, Role::IlMap}};
    static const Kinds of_rundown{{143, Role::MethodInRundown}, {144, Role::MethodInRundown},
                                  {149, Role::IlMap},           {150, Role::EarlyIlMap},
                                  {153, Role::Module},          {154, Role::Module},
                                  {187, Role::Version}};
    const auto own = static_cast<clr::EventId>(id);
    if (provider == clr::kRuntimeProvider && RuntimeEvents::takes(own)) {
        return {RuntimeEvents::needs_stack(own) ? Role::WithStack : Role::Plain, own};
    }
    const Kinds& kinds = provider == clr::kRuntimeProvider ? of_runtime : of_rundown;
    const bool is_known = provider == clr::kRuntimeProvider || provider == clr::kRundownProvider;
    return {is_known && kinds.contains(id) ? kinds.at(id) : Role::None, own};
}

bool ManagedEvents::add(Role role, Happening& event, profile::StackId stack) {
    switch (role.kind) {
    case Role::None:
        break;
    case Role::Plain:
    case Role::WithStack:
        runtime_.add(role.id, event, stack);
        break;
    case Role::JitStart:
        compilations_.on_start(event);
        break;
    case Role::MethodLoad: {
        Happening again = event;
        const bool has_changed = code_->on_method(event, Life::Begins);
        compilations_.on_load(again);
        return has_changed;
    }
    case Role::MethodUnload:
        return code_->on_method(event, Life::Ends);
    case Role::MethodInRundown:
        has_rundown_ = true;
        return code_->on_method(event, Life::Lasts);
    case Role::IlMap:
    case Role::EarlyIlMap:
        code_->on_il_map(event, role.kind == Role::EarlyIlMap);
        break;
    case Role::Module:
        code_->on_module(event);
        break;
    case Role::Version: {
        profile::Process& process = builder_->profile().processes[event.process];
        std::string command_line;
        process.runtime = runtime_version(event.fields, command_line);
        if (process.arguments.empty()) {
            process.arguments = split_command_line(command_line);
        }
        break;
    }
    }
    return false;
}

void ManagedEvents::finish() {
    runtime_.finish();
    compilations_.finish();
}

} // namespace clrscope::formats::traces
