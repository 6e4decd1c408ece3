#pragma once

// Methods as the metadata of the loaded assemblies has them.

#include "process/process.h"
#include "runtime/dac/dac.h"

namespace clrscope::inspect {

using namespace runtime;

// Those whose name, or its end from a dot on, matches a shell pattern. An async method or an
// iterator stands for its body.
std::vector<process::Frame> find_methods(Dac& dac, const std::string& pattern);
// Without a token if the type has no method of this name.
process::Frame method_of_type(Dac& dac, Address method_table, std::string_view name);

// With its header, and perhaps more. Empty if there is none.
std::vector<uint8_t> stored_il_at(Dac& dac, Address address);
std::vector<uint8_t> declared_il(Dac& dac, Address module, uint32_t token);

} // namespace clrscope::inspect
