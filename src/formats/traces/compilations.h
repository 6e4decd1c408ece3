#pragma once

#include "formats/traces/code.h"

namespace clrscope::formats::traces {

// The JIT's time for each method: from the event for its start to the one for the load of its code.
class Compilations {
public:
    Compilations(ProfileBuilder& builder, Code& code) : builder_(&builder), code_(&code) {}

    void on_start(Happening& event);
    // After the code has heard of it.
    void on_load(Happening& event);
    // When the locations have their names.
    void finish();

private:
    struct Open {
        uint64_t method = 0;
        Nanos start = 0;
        Nanos nested = 0;
    };
    struct Done {
        Nanos time = 0;
        Nanos own = 0;
        profile::ThreadId thread{};
        profile::LocationId code{};
        uint32_t flags = 0;
    };

    ProfileBuilder* builder_;
    Code* code_;
    absl::flat_hash_map<profile::ThreadId, std::vector<Open>> open_;
    std::vector<Done> done_;
};

} // namespace clrscope::formats::traces
