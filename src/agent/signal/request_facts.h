#pragma once

#include "agent/signal/object_reader.h"

namespace clrscope::agent {

// Null if there is none, and nothing if that is not known yet. `key` is its AsyncLocal, or null.
std::optional<Address> current_activity(ObjectReader& objects, Address execution_context,
                                        Address key);
// All but `unmoved` and `object`.
void describe_activity(ObjectReader& objects, Address activity, ContextSource::Activity& out);
void read_ids(ObjectReader& objects, Address activity, wire::RequestFacts& facts);

// What ASP.NET Core keeps about the request that a connection of Kestrel serves.
Address host_context_of(ObjectReader& objects, Address connection);

// The objects from which a request has its name and its ids.
struct Route {
    Address endpoint;
    Address method;
    Address activity;
};
// It sets the start alone. Nothing between two requests.
std::optional<Route> describe_request(ObjectReader& objects, Address connection,
                                      wire::RequestFacts& facts);
// False if the name may be another once more classes have been learnt.
bool name_endpoint(ObjectReader& objects, const Route& source, wire::RequestFacts& facts);

} // namespace clrscope::agent
