#pragma once

#include "agent/raw_names.h"
#include "clr/code_header.h"
#include "clr/rich_debug_info.h"

namespace clrscope::agent {

struct Resolved {
    unwind::Rule rule;
    Lifetime lifetime = Lifetime::Forever;
};

// Finds the managed code at an address, describes it to the client, and reads its unwind rules.
// The address must come from a stack whose code cannot be unloaded meanwhile.
class ManagedCode {
public:
    ManagedCode(clr::ProfilerInfo runtime, Memory& live, Memory& images, const RuleCache& epochs,
                ByteWriter& out)
        : runtime_(runtime), live_(&live), images_(&images), epochs_(&epochs), out_(&out),
          assemblies_(runtime, images, epochs, out), names_(runtime, assemblies_, epochs, out) {}

    // `interrupted` is false for an address inside a call, which is in no epilogue.
    std::optional<Resolved> resolve(Address address, bool interrupted);

    RawNames& names() { return names_; }
    Assemblies& assemblies() { return assemblies_; }

    // For precompiled code that the runtime counts to no method.
    std::optional<unwind::Rule> precompiled_stub_rule(Address address, bool interrupted);

private:
    struct Body {
        clr::CodeRange range;
        clr::Region functions; // its RUNTIME_FUNCTION table
        Address unwind_base = 0;
        Stamp stamp;
        bool precompiled = false;
    };

    std::optional<Body> find_body(const clr::FoundCode& code, Address address);
    std::optional<clr::CodeRange> precompiled_range(clr::FunctionId function, Address address);
    Lifetime describe(clr::FunctionId function, const Body& body, Address debug_info);
    std::optional<unwind::Rule> rule_at(const Body& body, Address address, bool interrupted);

    clr::ProfilerInfo runtime_;
    Memory* live_;
    Memory* images_;
    const RuleCache* epochs_;
    ByteWriter* out_;
    Assemblies assemblies_;
    RawNames names_;
    KeyMap<Body> bodies_; // by start; all have been described

    clr::RichDebugInfo inlining_;
    Vec<clr::IlMapping> il_map_;
    Vec<uint8_t> machine_code_;
};

} // namespace clrscope::agent
