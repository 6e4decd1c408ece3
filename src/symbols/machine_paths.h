#pragma once

#include "symbols/compiled_body.h"

namespace clrscope::symbols {

// Where a machine call lies between the statements that the JIT has mapped, as the code runs and
// not as it is laid out.
struct CallBounds {
    std::optional<Statement> start; // the last that begins before it, if a path leads back to one
    std::vector<Statement> ends;    // those that begin next, all at one address
    // The most calls of its group on a path from the start to it, and from it to the ends.
    uint32_t before = 0;
    uint32_t after = 0;
    Constants constants;
    bool is_dispatch = false;
};

// A group is the calls that are written the same, and so probably have one callee.
class CallGroup {
public:
    // `offset` is inside a call. With `by_handle`, the calls must load the same address too.
    CallGroup(const CompiledBody& body, uint32_t offset, bool by_handle);

    // Whether the body calls a part of itself there, as it does a `finally` block.
    bool is_within_body() const { return is_within_body_; }
    // Of the call at the offset. Without machine code it has only a start.
    CallBounds own() const;
    std::vector<CallBounds> others() const;

private:
    struct Point {
        uint32_t offset = 0;
        const Statement* statement = nullptr; // or else a step
        const MachineStep* step = nullptr;
        bool is_member = false;
    };
    struct Path {
        uint32_t calls = 0;
        const Point* end = nullptr; // a statement
    };
    using Paths = std::map<uint32_t, Path>;

    using Way = std::vector<uint32_t> (CallGroup::*)(uint32_t) const;

    std::vector<uint32_t> earlier(uint32_t point) const;
    std::vector<uint32_t> later(uint32_t point) const;
    Path longest_from(uint32_t point, Way way, Paths& known) const;
    CallBounds bounds_of(uint32_t point) const;

    Statement mapped_;
    uint32_t first_statement_ = 0;                     // its offset
    std::vector<Point> points_;                        // by offset
    std::vector<std::pair<uint32_t, uint32_t>> jumps_; // the offset of each target, and its point
    std::optional<uint32_t> own_;
    bool is_within_body_ = false;
};

} // namespace clrscope::symbols
