#pragma once

#include "clr/il_rewriter.h"

namespace clrscope::clr {

// Adds up to three statements to a method, for when it begins, succeeds and fails. Each is
//
//     if (*is_on != 0 && subject != null) {
//         function(mark, RuntimeHelpers.GetHashCode(subject.key), subject.text);
//     }
//
// The hash code tells an object wherever the GC has moved it. An async method begins on the first
// run of its state machine. It ends where that sets its last state, which is before its awaiter
// runs.
class ProbedBody : public IlRewriter {
public:
    // Tokens are zero where there is none.
    struct Probe {
        Address is_on = 0;
        Address function = 0;
        // The marks. The last two are zero if the end is of no interest.
        uint64_t at_start = 0;
        uint64_t at_success = 0;
        uint64_t at_failure = 0;
        uint32_t state = 0;    // the field of a state machine
        uint32_t owner = 0;    // likewise: the one that has the method's `this`
        uint16_t argument = 0; // that is the subject
        uint32_t key = 0;      // a field or a getter of the subject, which is else the key itself
        uint32_t text = 0;     // likewise

        // A method that takes the place of GetHashCode. The subject itself is then passed as the
        // text.
        uint32_t get_id = 0;

        // These are added to the module.
        uint32_t signature = 0;
        uint32_t get_hash_code = 0;
        uint32_t locals = 0;
        uint16_t result = 0; // a local, if it is not zero

        bool needs_try_block() const { return state == 0 && at_success != 0; }
    };

    explicit ProbedBody(const Probe& probe) : probe_(probe) {}

    // Once. False if the IL makes no sense or is not of that form, or if memory runs out.
    bool rewrite(const MethodBody& original);

private:
    void write_code(const MethodBody& original);
    void write_statement(uint64_t mark);
    void write_subject();
    void write_member(uint32_t token);
    // Returns what `land` takes.
    uint32_t skip_if(uint16_t branch);
    void land(uint32_t branch_end);

    Probe probe_;
    uint32_t start_ = 0;
    uint32_t exit_ = 0;
    size_t successes_ = 0;
};

} // namespace clrscope::clr
