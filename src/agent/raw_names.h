#pragma once

#include "agent/assemblies.h"

namespace clrscope::agent {

// Sends the raw names of methods and classes, each once for as long as it lives.
class RawNames {
public:
    class CalleeFinder {
    public:
        // Adds all that a compiled expression calls, or none.
        virtual void find(clr::FunctionId function, Vec<clr::FunctionId>& out) = 0;

    protected:
        ~CalleeFinder() = default;
    };

    RawNames(clr::ProfilerInfo runtime, Assemblies& assemblies, const RuleCache& epochs,
             ByteWriter& out)
        : runtime_(runtime), assemblies_(&assemblies), epochs_(&epochs), out_(&out) {}

    void find_callees_with(CalleeFinder* finder) { callee_finder_ = finder; }

    // Returns how long the method and its id will last.
    Lifetime describe(clr::FunctionId function);
    void describe_class(clr::ClassId type);
    // A method apart from its instantiations, under an id that no function has.
    void describe_definition(clr::FunctionId id, clr::ModuleId module, clr::Token method);

private:
    template <class Use> void with_names(clr::ModuleId module, clr::Token token, const Use& use);
    const Stamp* known(uint64_t id);
    // Of an array, that of its items.
    clr::ModuleId module_of(clr::ClassId type) const;
    void write_dynamic(clr::FunctionId function);
    void write_declared(const clr::FunctionInfo& info);
    void send_method(clr::FunctionId id, const std::optional<clr::FunctionInfo>& info);
    void write_class(clr::ClassId type, unsigned depth);
    void write_named(clr::ModuleId module, clr::Token type, const clr::TypeArguments& arguments,
                     unsigned depth);
    void write_arguments(clr::ModuleId module, clr::Token owner,
                         const clr::TypeArguments& arguments, unsigned depth);

    clr::ProfilerInfo runtime_;
    Assemblies* assemblies_;
    const RuleCache* epochs_;
    ByteWriter* out_;
    CalleeFinder* callee_finder_ = nullptr;
    KeyMap<Stamp> described_;

    // Of the name in hand. Its modules are described on the way, and must reach the client first.
    ByteWriter fields_;
    Lifetime lifetime_ = Lifetime::Forever;
    clr::Name name_;
};

} // namespace clrscope::agent
