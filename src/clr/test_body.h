#pragma once

#include "clr/il_rewriter.h"

namespace clrscope::clr {

// Gives a test method's name to all that it starts, and tells when it begins and ends:
//
//     var local = new AsyncLocal<object>();
//     local.Value = prefix + GetType() + suffix;
//     function(at_start);
//     try { ... } finally { function(at_end); local.Value = null; }
//
// An async test ends where its state machine sets its last state. That gets the call alone.
class TestBody : public IlRewriter {
public:
    struct Marks {
        Address function = 0; // native, of one long
        uint64_t at_start = 0;
        std::optional<uint64_t> at_end = {};
        bool is_move_next = false;
        // The rest is tokens. Of a method without `this`: its class.
        uint32_t own_class = 0;
        uint32_t signature = 0;
        uint32_t prefix = 0;
        uint32_t suffix = 0;
        uint32_t new_local = 0;
        uint32_t set_value = 0;
        uint32_t get_type = 0; // of the object, or else from a handle
        uint32_t concat = 0;
        uint32_t locals = 0;
        uint16_t local = 0; // its number, which that of the result follows
        bool has_result = false;
    };

    explicit TestBody(const Marks& marks) : marks_(marks) {}

    // Once. False if the IL makes no sense or is not of that form, or if memory runs out.
    bool rewrite(const MethodBody& original);

private:
    void write_test();
    void write_move_next();
    void write_entry();
    void write_exit();
    void write_call(uint64_t mark);

    Marks marks_;
    uint32_t start_ = 0;
    uint32_t exit_ = 0;
    bool has_end_ = false;
};

} // namespace clrscope::clr
