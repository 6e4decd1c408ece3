#pragma once

#include "clr/purposes.h"
#include "symbols/native_image.h"

#include <map>

namespace clrscope::symbols {

// What a native frame tells about the purpose of the native frames around it.
struct Role {
    enum Rank : uint8_t {
        Foreign, // a library of the program: what it calls is its own work
        Neutral, // the system's libraries
        Agent,   // ours, but not while it only passes a call on to the runtime
        Runtime, // of no known purpose
        Called,  // of the C library; holds only if the framework has called it
        Thunk,   // holds only if managed code has called it
        Entry,   // the outermost of these holds
        Inner,   // the innermost of these holds, before any Entry
        Jit,
    };
    Rank rank = Foreign;
    std::string_view purpose = {};
};

// Empty if no pattern fits.
std::string_view purpose_by_name(std::span<const clr::NamePatterns> table, const std::string& name);
// Of a managed method: whether it is part of .NET, and a purpose for runtime frames under it that
// have none of their own.
Role role_as_caller(const std::string& method);
bool matches_any(std::string_view patterns, const std::string& name);

// The purposes of the functions of one build of the runtime, worked out from its file.
class RuntimeFunctions {
public:
    RuntimeFunctions() = default;
    // In a single-file program the two are the same. `jit` may be null.
    RuntimeFunctions(const NativeImage& runtime, const NativeImage* jit);

    // True if the file was not a runtime.
    bool empty() const { return known_.empty(); }
    Role role_at(uint64_t offset) const;

private:
    std::map<Address, std::pair<Address, Role>> known_; // by its end, with its start
};

} // namespace clrscope::symbols
