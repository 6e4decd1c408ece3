#pragma once

// A method's header, IL and exception clauses (ECMA-335 II.25.4).

#include "base/bytes.h"
#include "base/memory.h"

namespace clrscope::clr {

// As it is stored in a large section.
struct Clause {
    static constexpr uint32_t kFilter = 1;
    static constexpr uint32_t kFault = 4;

    uint32_t flags;
    uint32_t try_offset;
    uint32_t try_size;
    uint32_t handler_offset;
    uint32_t handler_size;
    uint32_t type_or_filter;
};

struct MethodBody {
    // `code` then points into `stored`. False if that makes no sense.
    bool read(Bytes stored);
    void write(ByteWriter& out) const;
    // From the header at `address` alone. Zero if that cannot be read.
    static uint32_t code_size_at(Memory& memory, Address address);

    bool zeroes_locals = false;
    uint16_t stack_size = 8;
    uint32_t locals = 0; // a token
    Bytes code;
    Vec<Clause> clauses; // the innermost first
};

} // namespace clrscope::clr
