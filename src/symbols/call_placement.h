#pragma once

// The JIT maps machine code to the starts of statements, and in optimised code it drops many of
// those. So the map alone puts a call on an earlier line, or in the wrong inlined method. This
// finds the instruction of IL that a machine call was made from, by what it has called.

#include "symbols/call_reach.h"
#include "symbols/compiled_body.h"

namespace clrscope::symbols {

struct PlacedFrame {
    const Method* known = nullptr; // null if the frame is inferred from the IL
    Definition method;
    uint32_t il_offset = kNoIlOffset;
    bool has_left = false;    // by a tail call
    bool follows_gap = false; // it is inlined, and it is not known into which method

    bool is_same_method(const PlacedFrame& other) const {
        return known == other.known && method == other.method;
    }
};

struct Placement {
    // The compiled method first. Where several instructions fit, it has what they have in common.
    std::vector<PlacedFrame> frames;
    bool has_gap = false; // the last of them does not call what is under it
};

// Whether another offset in a frame's method is on the frame's line.
using IsSameLine = std::function<bool(const PlacedFrame&, uint32_t)>;

// By the map alone, as for an instruction that is no call.
Placement place_statement(const CompiledBody& body, uint32_t offset);
// `offset` is inside the call.
Placement place_call(const CompiledBody& body, uint32_t offset, const Called& called,
                     Assemblies& assemblies, const IsSameLine& is_same_line = {});

} // namespace clrscope::symbols
