#pragma once

#include "base/bytes.h"
#include "unwind/rule.h"

#include <array>

namespace clrscope::unwind {

struct CfiFactors {
    uint64_t code = 1;
    int64_t data = -8;
};

// Runs DWARF call frame instructions for one function, up to one address.
class CfiProgram {
public:
    CfiProgram(CfiFactors factors, Address function, Address pc)
        : factors_(factors), location_(function), pc_(pc) {}

    // The instructions of the common entry, which set the state that later ones restore.
    bool run_common(Bytes instructions);
    bool run(Bytes instructions);

    Rule rule() const;
    int32_t pushed_bytes() const;

private:
    enum class Where : uint8_t { Unchanged, Undefined, AtCfa, AtFp, InRegister, Elsewhere };
    struct Column {
        Where where = Where::Unchanged;
        int64_t value = 0;
    };
    static constexpr size_t kReturnColumn = kIsArm64 ? kThird : 16;
    struct State {
        bool cfa_known = true;
        bool cfa_indirect = false;
        uint64_t cfa_register = kSp;
        int64_t cfa_offset = 8;
        uint64_t cfa_extra = 0;
        std::array<Column, kReturnColumn + 1> columns{};
    };

    bool run_extended(uint8_t opcode, ByteReader& reader);
    bool run_cfa_definition(uint8_t opcode, ByteReader& reader);
    void define_cfa_expression(Bytes expression);
    void set_column(uint64_t number, Where where, int64_t value = 0);
    void restore_column(uint64_t number);
    int64_t scaled(uint64_t factored) const;

    CfiFactors factors_;
    Address location_;
    Address pc_;
    State state_;
    State initial_;
    std::array<State, 4> remembered_{};
    size_t remembered_count_ = 0;
};

} // namespace clrscope::unwind
