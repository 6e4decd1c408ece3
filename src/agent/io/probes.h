#pragma once

// The probes in database clients, and in the tasks of runtime async. They are put in once and serve
// every session. Taking them out would gain one load for each operation, and each time would leave
// code behind that the runtime never frees.

#include "clr/rejit.h"
#include "wire/protocol.h"

namespace clrscope::agent::probes {

enum class Use : uint8_t { Operations, Awaits };

using Coverages = std::array<wire::IoCoverage, clr::bcl::kClientLibraries.size()>;

// If the module is a client that has no probes yet, adds the methods that are to get them. It must
// stay loaded meanwhile.
void search(clr::ProfilerInfo runtime, Use use, clr::ModuleId module, clr::MethodList& out);
// Makes the calling thread a managed one.
void request(const clr::MethodList& methods);
// For methods that were found and could not be requested. A later search finds them again.
void forget(const clr::MethodList& methods);
Coverages coverages();

// Probes return at once unless somebody listens.
void add_listener(Use use);
void remove_listener(Use use);

// For the runtime's callbacks. False if the method has no probe.
bool give_body(clr::ModuleId module, clr::Token method, clr::ComPointer control);
void note_failure(clr::ModuleId module, clr::Token method);

// Reverts methods. Some may have a probe, or inline one that has, so all are then requested again.
void revert_others(const clr::MethodList& methods);

} // namespace clrscope::agent::probes
