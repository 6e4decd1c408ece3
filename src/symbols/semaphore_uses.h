#pragma once

#include "symbols/assembly_code.h"

namespace clrscope::symbols {

// How a method gets to an object: through fields and properties, from `this` or from a static one.
struct FieldChain {
    std::string static_owner; // as C# spells it; empty for `this`
    std::vector<std::string> fields;
};

// A call that takes or releases a SemaphoreSlim.
struct SemaphoreUse {
    uint32_t offset = 0;
    bool takes = false;
    std::optional<FieldChain> semaphore;
};

// In the order of the IL, which is that of the source.
std::vector<SemaphoreUse> find_semaphore_uses(AssemblyCode& code, uint32_t method);

} // namespace clrscope::symbols
