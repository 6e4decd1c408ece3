#pragma once

#include "formats/traces/compilations.h"
#include "formats/traces/runtime.h"

namespace clrscope::formats::traces {

// Sends each of the runtime's own events, from either kind of trace, to the part that reads it.
class ManagedEvents {
public:
    struct Role {
        enum Kind : uint8_t {
            None,
            Plain,
            WithStack,
            JitStart,
            MethodLoad,
            MethodUnload,
            MethodInRundown,
            IlMap,
            EarlyIlMap,
            Module,
            Version,
        };
        Kind kind = None;
        clr::EventId id{};
    };

    ManagedEvents(ProfileBuilder& builder, Code& code)
        : builder_(&builder), code_(&code), runtime_(builder, code), compilations_(builder, code) {}

    static Role role_of(std::string_view provider, uint32_t id);

    // Only `WithStack` needs a stack. Returns whether stacks that were given out may now stand for
    // other code.
    bool add(Role role, Happening& event, profile::StackId stack);
    // When the locations have their names.
    void finish();

    bool has_rundown() const { return has_rundown_; }

private:
    ProfileBuilder* builder_;
    Code* code_;
    RuntimeEvents runtime_;
    Compilations compilations_;
    bool has_rundown_ = false;
};

} // namespace clrscope::formats::traces
