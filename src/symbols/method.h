#pragma once

#include "symbols/assembly_code.h"
#include "symbols/frame.h"

namespace clrscope::symbols {

// A managed method of a running process.
struct Method {
    Function function;
    uint32_t token = 0;
    std::string raw_name;                 // as a call in IL spells it
    AssemblyCode* code = nullptr;         // null if the assembly cannot be read
    std::vector<Definition> callees = {}; // of a dynamic method, whose IL is not at hand

    const IlSteps& steps() const {
        static const IlSteps kNone;
        return code != nullptr ? code->steps_of(token) : kNone;
    }
};

// From `native_offset` on, the code is that of this statement of this node of the inlining tree.
struct Statement {
    uint32_t native_offset = 0;
    uint32_t node = 0;
    uint32_t il_offset = 0;
};

} // namespace clrscope::symbols
