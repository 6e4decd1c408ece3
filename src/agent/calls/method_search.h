#pragma once

#include "agent/system/self_memory.h"
#include "base/cached_memory.h"
#include "base/patterns.h"
#include "clr/plain_names.h"
#include "wire/protocol.h"

#include <atomic>

namespace clrscope::agent {

struct FoundMethod {
    clr::ModuleId module;
    clr::Token token;
    bool is_state_machine;
    bool may_be_inlined;
};

// Finds the methods that match, and keeps count of those that cannot be hooked.
class MethodSearch {
public:
    struct Passed {
        uint64_t count = 0;
        ShortText<255> first;
    };

    MethodSearch(clr::ProfilerInfo runtime, const Patterns& patterns)
        : runtime_(runtime), patterns_(patterns), memory_(live_) {}
    explicit operator bool() const { return live_ && memory_; }

    // False, with none added, if they would be more than there are hooks. The module must stay
    // loaded meanwhile.
    bool add_matches(clr::ModuleId module, Vec<FoundMethod>& out);

    // Among the modules that were searched. The runtime never compiles its dynamic methods again.
    bool has_met_generated_code() const { return has_met_generated_code_.load(); }
    const std::array<Passed, wire::kUnhookedKinds>& passed() const { return passed_; }

private:
    void pass(wire::Unhooked why, std::string_view name, uint64_t count = 1);

    clr::ProfilerInfo runtime_;
    Patterns patterns_;
    SelfMemory live_;
    CachedMemory memory_;
    KeyMap<bool> searched_;
    std::array<Passed, wire::kUnhookedKinds> passed_;
    std::atomic<bool> has_met_generated_code_{false};
    clr::Path path_;
};

} // namespace clrscope::agent
