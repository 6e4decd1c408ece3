#pragma once

#include "agent/signal/object_reader.h"

namespace clrscope::agent {

// Null if there is none, and nothing if that is not known yet.
std::optional<Address> current_activity(ObjectReader& objects, Address execution_context);
uint64_t span_of(ObjectReader& objects, Address activity);
void describe_outermost(ObjectReader& objects, Address activity, wire::RequestFacts& facts);

// What ASP.NET Core keeps about the request that a connection of Kestrel serves.
Address host_context_of(ObjectReader& objects, Address connection);

// The objects from which a request has its name.
struct Route {
    Address endpoint;
    Address method;
};
// All but the name. Nothing between two requests.
std::optional<Route> describe_request(ObjectReader& objects, Address connection,
                                      wire::RequestFacts& facts);
// False if the name may be another once more classes have been learnt.
bool name_endpoint(ObjectReader& objects, const Route& source, wire::RequestFacts& facts);

} // namespace clrscope::agent
