#pragma once

// What a profiler calls in the runtime: the parts of ICorProfilerInfo12 that are in use.

#include "base/memory.h"
#include "base/short_text.h"
#include "base/vec.h"
#include "clr/com.h"
#include "clr/profiler_callback.h"

namespace clrscope::clr {

using FunctionId = uint64_t;
using ClassId = uint64_t;
using ModuleId = uint64_t;
using ThreadId = uint64_t;
using Token = uint32_t;

using Name = ShortText<1023>;
using Path = ShortText<4095>;

struct RuntimeVersion {
    uint16_t major = 0;
    uint16_t minor = 0;
    uint16_t patch = 0;
};

struct CodeRange {
    Address start = 0;
    uint64_t size = 0;

    bool contains(Address address) const { return address - start < size; }
};

struct IlMapping {
    uint32_t il_offset;
    uint32_t native_start;
    uint32_t native_end;
};

constexpr uint8_t kMostTypeArguments = 32;

struct TypeArguments {
    std::array<ClassId, kMostTypeArguments> items{};
    uint32_t count = 0;
};

struct FunctionInfo {
    ClassId type = 0; // zero in code that several instantiations share
    ModuleId module = 0;
    Token token = 0;
    TypeArguments arguments;
};

struct ClassInfo {
    ModuleId module = 0;
    Token token = 0;
    TypeArguments arguments;
};

struct ArrayInfo {
    ClassId element = 0;
    uint32_t rank = 0;
};

struct ModuleInfo {
    static constexpr uint32_t kOnDisk = 0x1;
    static constexpr uint32_t kEmitted = 0x4;
    static constexpr uint32_t kCollectible = 0x8;
    static constexpr uint32_t kFlatLayout = 0x20;

    Address base = 0;
    uint32_t flags = 0;
};

struct FoundCode {
    FunctionId function = 0;
    uint64_t rejit = 0;
};

// Every id is a pointer inside the runtime, which does not check it: the caller must know that
// what it names has not been unloaded.
class ProfilerInfo {
public:
    constexpr ProfilerInfo() = default;
    // Empty if the runtime is too old.
    static ProfilerInfo from(void* unknown);
    explicit operator bool() const { return static_cast<bool>(info_); }

    RuntimeVersion version() const;
    bool set_events(EventMask events) const;
    // Zero if the thread has not started.
    int os_thread_id(ThreadId thread) const;

    std::optional<FoundCode> function_at(Address address) const;
    // The one of the function's compiled bodies that holds the address.
    std::optional<CodeRange> body_at(const FoundCode& code, Address address) const;
    bool il_map(Address body_start, Vec<IlMapping>& out) const;

    bool is_dynamic(FunctionId function) const;
    bool dynamic_name(FunctionId function, Name& name) const;
    std::optional<FunctionInfo> function_info(FunctionId function) const;
    std::optional<ClassInfo> class_info(ClassId type) const;
    std::optional<ArrayInfo> array_info(ClassId type) const;
    std::optional<ModuleInfo> module_info(ModuleId module, Path* path) const;
    ComPointer metadata_import(ModuleId module) const;

private:
    ComPointer info_;
};

} // namespace clrscope::clr
