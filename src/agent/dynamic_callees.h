#pragma once

#include "agent/managed_objects.h"

namespace clrscope::agent {

// The JIT inlines the program's methods into compiled expression trees, such as the request
// delegates of ASP.NET Core, and keeps no record of that. What their IL calls tells which they are.
class DynamicCallees final : public RawNames::CalleeFinder {
public:
    DynamicCallees(clr::ProfilerInfo runtime, Resolver& resolver, const Suspensions& suspensions)
        : memory_(&resolver.memory()), objects_(runtime, resolver, suspensions) {
        resolver.managed().names().find_callees_with(this);
    }

    void find(clr::FunctionId function, Vec<clr::FunctionId>& out) override;

private:
    ManagedObjects::Object resolver_of(clr::FunctionId function);
    void add_callee(ManagedObjects::Object token, Vec<clr::FunctionId>& out);

    Memory* memory_;
    ManagedObjects objects_;
};

} // namespace clrscope::agent
