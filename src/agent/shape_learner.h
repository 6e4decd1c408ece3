#pragma once

#include "agent/resolver.h"
#include "agent/signal/context_source.h"

namespace clrscope::agent {

// Finds the classes and fields that threads need to read their contexts, on the session's thread.
// A method table that a thread has come upon may be made up, so the runtime is asked about it only
// once it is known to be one, and to be one that is never unloaded.
class ShapeLearner {
public:
    ShapeLearner(clr::ProfilerInfo runtime, Resolver& resolver, ContextSource* source);

    // Needs an UnloadHold.
    void look_for_modules();
    // The named classes that have been loaded since, and the others that threads have met.
    void learn();
    void forget_classes();
    // Describes the link's method or class to the client, or else takes its type out.
    void complete(wire::Link& link);

private:
    struct Named {
        clr::ModuleId module = 0;
        clr::Token method = 0; // any of its own
        clr::Token type = 0;
    };
    struct Learnt {
        uint32_t number = 0;
        bool is_lasting = false; // a real class, and not collectible
        bool is_collectible = false;
        bool is_box = false;
        bool has_method = false;
        bool is_loop_worker = false;
    };

    void find_names(clr::ModuleId module, std::string_view file);
    void learn_named(Role role);
    void learn_activity_key();
    Learnt learn_class(Address type);
    Role inherited_role(Address type);
    bool is_loop_state(clr::ClassId type);
    bool learn_generic(clr::ClassId type, Shape& shape);
    bool learn_machine(clr::ClassId box, clr::ClassId machine, Shape& shape);
    uint16_t offset_of(clr::ClassId type, std::string_view field);
    Assemblies& assemblies() { return resolver_->managed().assemblies(); }

    clr::ProfilerInfo runtime_;
    Resolver* resolver_;
    ContextSource* source_;
    uint32_t collectible_flag_;
    KeyMap<bool> seen_modules_;
    std::array<Named, kNamedRoles> named_{};
    KeyMap<Learnt> learnt_;
    Vec<Address> lasting_;
    Vec<clr::ModuleId> modules_;
};

} // namespace clrscope::agent
