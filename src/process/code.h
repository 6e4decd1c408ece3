#pragma once

// The code of methods.

#include "process/process.h"
#include "symbols/il_listing.h"

namespace clrscope::process {

enum class IlSource : uint8_t { Assembly, Dynamic, Profiler };

struct MethodIl {
    Frame method;
    IlSource source = IlSource::Assembly;
    std::string signature;
    std::vector<std::string> locals;
    symbols::IlListing listing;
    std::string lack; // why there is no IL
    // Filled in from files: one for each instruction, or none.
    std::vector<Frame> places;
};

struct MachineInstruction {
    Frame place;
    std::string bytes;
    std::string text;
    Frame target; // what it calls or jumps to outside the function, if anything
};

struct MachineCode {
    Frame function;
    std::vector<MachineInstruction> instructions;
    bool is_cut = false;
    std::string lack; // why there are none
};

// The first few of those that match.
template <class Code> struct Matches {
    std::vector<Code> shown;
    uint64_t count = 0;
};

} // namespace clrscope::process
