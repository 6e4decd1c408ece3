#pragma once

#include <string>

namespace clrscope {

// Until this is called with an empty text, each step that shows progress fails with `error`.
void interrupt_long_steps(std::string error);
void fail_if_interrupted();

} // namespace clrscope
