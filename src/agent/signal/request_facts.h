#pragma once

#include "agent/signal/object_reader.h"

namespace clrscope::agent {

// Null if there is none, and nothing if that is not known yet.
std::optional<Address> current_activity(ObjectReader& objects, Address execution_context);
uint64_t span_of(ObjectReader& objects, Address activity);
void describe_outermost(ObjectReader& objects, Address activity, wire::RequestFacts& facts);

// What ASP.NET Core keeps about the request that a connection of Kestrel serves.
Address host_context_of(ObjectReader& objects, Address connection);
// False between two requests.
bool describe_request(ObjectReader& objects, Address connection, wire::RequestFacts& facts);

} // namespace clrscope::agent
