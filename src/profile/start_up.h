#pragma once

#include "profile/analysis.h"

namespace clrscope::profile {

// The running time that goes into getting code ready, and not into the program's work.
struct StartUp {
    enum Part : uint8_t { FirstCalls, Optimising, Types, Assemblies, StaticConstructors, Runtime };
    struct Name {
        std::string_view key;
        std::string_view label;
    };
    static constexpr std::array<Name, 6> kNames{{
        {"jit", "JIT, for the first call of a method"},
        {"tiering", "JIT, to optimise hot methods, and their profile probes"},
        {"types", "type loading, and binding of calls"},
        {"assemblies", "assembly loading"},
        {"static_constructors", "static constructors"},
        {"runtime", "starting the runtime"},
    }};

    explicit StartUp(const Analysis& analysis);

    uint64_t total() const;
    // It is a third of the running time or more, and generated code is not the larger problem.
    bool is_large() const { return total() > generated && total() >= running / 3; }

    std::array<uint64_t, kNames.size()> parts{};
    uint64_t running = 0;
    // The JIT's time for code that the program generates, which is in no part.
    uint64_t generated = 0;
};

// Whether it stands for the JIT's work on a dynamic method.
bool compiles_generated_code(const Function& function);

} // namespace clrscope::profile
