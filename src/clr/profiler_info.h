#pragma once

// What a profiler calls in the runtime: the parts of ICorProfilerInfo14 that are in use.

#include "base/memory.h"
#include "base/short_text.h"
#include "base/vec.h"
#include "clr/com.h"
#include "clr/profiler_callback.h"
#include "clr/runtime_events.h"
#include "clr/versions.h"

namespace clrscope::clr {

using FunctionId = uint64_t;
using ClassId = uint64_t;
using ModuleId = uint64_t;
using ThreadId = uint64_t;
using Handle = uint64_t;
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
    ClassId parent = 0;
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
    uint64_t assembly = 0;
    uint32_t flags = 0;

    bool has(uint32_t flag) const { return (flags & flag) != 0; }
};

struct FieldOffset {
    Token field;
    uint32_t offset;
};

struct GenerationRange {
    uint32_t generation;
    uint32_t padding;
    Address start;
    uint64_t size;
    uint64_t reserved;
};

struct FrozenRange {
    Address start;
    uint64_t size;
    uint64_t reserved;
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
    ComPointer interface() const { return info_; }

    RuntimeVersion version() const;
    const Version& traits() const { return nearest_version(version().major); }
    Address address_in_runtime() const { return address_of(info_.methods()); }
    bool set_events(EventMask events) const;
    // It waits for a collection to end.
    void threads(Vec<ThreadId>& out) const;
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
    // The core library comes first.
    void modules(Vec<ModuleId>& out) const;

    // The class of a method, or zero if that is not loaded. It loads nothing.
    ClassId loaded_owner(ModuleId module, Token method) const;
    // Zero until the class is initialised.
    Address static_address(ModuleId module, ClassId type, Token field) const;
    // Without those that it inherits.
    void own_fields(ClassId type, Vec<FieldOffset>& out) const;

    // Inside a callback that names the object.
    ClassId class_of(Address object) const;
    uint64_t object_size(Address object) const;
    // A literal or a type object that lives outside the heap that is collected.
    bool is_frozen(Address object) const;
    // Zero on failure. It holds its object until that has been finalized.
    Handle weak_handle(Address object) const;
    Handle pinning_handle(Address object) const;
    // Zero once the object is gone.
    Address object_of(Handle handle) const;
    // Only where no collection can be walking the handles.
    void free_handle(Handle handle) const;

    uint64_t large_object_size() const;
    // Inside the callbacks of a collection.
    void generation_ranges(Vec<GenerationRange>& out) const;
    void frozen_ranges(Vec<FrozenRange>& out) const;

    // Brings every managed thread to a point where the collector could run.
    HResult suspend() const;
    void resume() const;

    // Both can run managed code, which makes the calling thread a managed one for good. Such a
    // thread is refused most other calls here. The session is zero on failure.
    uint64_t start_events(std::string_view provider, uint64_t keywords, uint32_t level,
                          std::string_view arguments) const;
    void stop_events(uint64_t session) const;
    void provider_name(uint64_t provider, ShortText<255>& name) const;

private:
    ComPointer info_;
};

} // namespace clrscope::clr
