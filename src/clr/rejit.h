#pragma once

// What only the main profiler may call in the runtime: compiling methods again, from other IL.

#include "clr/hooked_body.h"
#include "clr/probed_body.h"
#include "clr/profiler_info.h"
#include "clr/test_body.h"

namespace clrscope::clr {

// Two lists, as the runtime takes them.
struct MethodList {
    Vec<ModuleId> modules;
    Vec<Token> tokens;

    void add(ModuleId module, Token token) {
        if (modules.push(module) && !tokens.push(token)) {
            modules.shrink(tokens.size());
        }
    }
    uint32_t size() const { return static_cast<uint32_t>(tokens.size()); }
};

class Rejit {
public:
    constexpr Rejit() = default;
    explicit Rejit(ProfilerInfo main) : info_(main.interface()) {}

    // These make the calling thread a managed one. The runtime asks for each method's body when
    // it is next called, and for those that have inlined it too.
    bool request(const MethodList& methods) const;
    bool revert(const MethodList& methods) const;

    // Adds the precompiled methods of `module` that have this one inlined.
    void find_inliners(ModuleId module, ModuleId inlinee_module, Token inlinee,
                       MethodList& out) const;

    // Answers GetReJITParameters. It completes `hooks` with the tokens, which converts the module's
    // metadata to a larger form for good.
    bool give_hooked_body(ModuleId module, Token method, HookedBody::Hooks hooks,
                          ComPointer control) const;
    // Likewise. `scope` is the reference to the assembly that has System.Object.
    bool give_probed_body(ModuleId module, Token method, ProbedBody::Probe probe, Token scope,
                          ComPointer control) const;
    struct TestNaming {
        std::u16string_view prefix;
        uint64_t at_return_of_task; // in place of `at_end`
    };
    // Likewise.
    bool give_test_body(ModuleId module, Token method, TestBody::Marks marks,
                        const TestNaming& naming, ComPointer control) const;
    // Likewise, for a method that was optimised and is compiled again without a hook.
    void give_optimised_body(ModuleId module, Token method, ComPointer control) const;

private:
    bool read_body(ModuleId module, Token method, MethodBody& body) const;
    ComPointer open_for_writing(ModuleId module) const;

    ComPointer info_;
};

} // namespace clrscope::clr
