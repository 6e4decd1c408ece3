#pragma once

#include "symbols/compiled_body.h"

#include <map>
#include <set>

namespace clrscope::symbols {

// The IL of the statements of one compiled method. A statement reaches to the next one of its
// method that has machine code.
class StatementIl {
public:
    explicit StatementIl(const CompiledBody& body);

    // A line for each instruction. Empty for a prologue or an epilogue, or without the assembly.
    std::string of(const Statement& statement);

private:
    const CompiledBody* body_;
    std::set<std::pair<uint32_t, uint32_t>> starts_; // a node and an IL offset
    std::map<const Method*, std::vector<IlLine>> listings_;
};

} // namespace clrscope::symbols
