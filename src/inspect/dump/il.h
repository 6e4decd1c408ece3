#pragma once

#include "inspect/dump/inspector.h"

namespace clrscope::inspect {

// By the runtime's descriptions of them.
symbols::IlToken method_token(Dac& dac, Address method);
symbols::IlToken field_token(Dac& dac, Address field);

// `resolver` is the object that hands a DynamicMethod to the compiler.
process::MethodIl read_dynamic_il(Inspector& inspector, const Object& resolver);
// Those whose name matches. The heap must have been walked.
std::vector<Object> find_dynamic_methods(Inspector& inspector, const std::string& pattern);

} // namespace clrscope::inspect
