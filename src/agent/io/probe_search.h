#pragma once

#include "clr/metadata.h"
#include "clr/probed_body.h"
#include "wire/protocol.h"

namespace clrscope::agent {

struct FoundProbe {
    uint32_t method = 0; // tokens
    uint32_t scope = 0;  // of the assembly that has System.Object
    clr::ProbedBody::Probe probe = {};
};

// What a probe passes to the agent, as a number that is never zero.
struct ProbeMark {
    wire::Io io{};
    clr::bcl::Client client{};
    bool is_start = false;
    wire::IoStep step{};
    uint32_t one = 1;
};

// False unless the library has every method and member that its probes need, each of the right
// type.
bool find_probes(Memory& memory, const clr::Metadata& metadata, clr::bcl::Client client,
                 Vec<FoundProbe>& out);

} // namespace clrscope::agent
