#pragma once

#include <cstdint>

namespace clrscope::process {

// Codes of exceptions, for Cause::windows_code.
constexpr uint32_t kManagedException = 0xE0434352;
// No code of Windows: the thread waits for createdump, and no exception's record tells why.
constexpr uint32_t kWaitsForCreatedump = UINT32_MAX;

} // namespace clrscope::process
