#pragma once

#include <cstdint>

namespace clrscope::profile {

enum class ProcessId : uint32_t {};
enum class ThreadId : uint32_t {};
enum class FunctionId : uint32_t {};
enum class LocationId : uint32_t {};
enum class AllocationId : uint32_t {};
enum class TextId : uint32_t {};
// Names one compiled version of a method, whether or not the profile has its code.
enum class CodeId : uint32_t { None };
// Row zero of these five tables is there from the start, and stands for none.
enum class ModuleId : uint32_t { None };
enum class FileId : uint32_t { None };
enum class RequestId : uint32_t { None };
enum class ScopeId : uint32_t { None };
enum class StackId : uint32_t { Empty };

} // namespace clrscope::profile
