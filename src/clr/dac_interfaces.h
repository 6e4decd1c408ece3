#pragma once

// The structures that the runtime's data-access library (DAC) fills, the same in all versions.
// runtime/dac has the calls.

#include "base/memory.h"

#include <array>

namespace clrscope::clr::dac {

using Bool = int32_t;

struct ThreadStoreData {
    std::array<int32_t, 5> counts;
    Address first, finalizer, collector;
    uint32_t host_config;
};
static_assert(sizeof(ThreadStoreData) == 0x38);

struct ThreadData {
    static constexpr uint32_t kHijacked = 0x80;
    static constexpr uint32_t kUnstarted = 0x400;
    static constexpr uint32_t kDead = 0x800;
    static constexpr Address kNoFrame = ~Address{0};

    uint32_t id, os_id, state, is_cooperative;
    Address allocation_pointer, allocation_limit, context, domain, frame;
    uint32_t lock_count;
    Address first_nested_exception, environment, fiber, last_thrown_handle, next;
};
static_assert(sizeof(ThreadData) == 0x68);

struct ModuleData {
    static constexpr size_t kMemberRefMap = 4;

    Address address, file, image, metadata;
    uint64_t metadata_size;
    Address assembly;
    Bool is_emitted, is_file;
    uint64_t base_class_index, id;
    uint32_t flags;
    std::array<Address, 7> maps;
    Address loader_allocator, thunk_heap;
    uint64_t index;
};
static_assert(sizeof(ModuleData) == 0xA0);

// On .NET 8, for a module and for a module on one thread.
struct LocalModuleData {
    Address owner;
    uint64_t id;
    Address class_data, dynamic_classes, gc_statics, other_statics;
};

struct MethodTableData {
    Bool is_free;
    Address module, type_class, parent;
    std::array<uint16_t, 4> counts;
    uint32_t base_size, item_size, token, attributes;
    Bool is_shared, has_dynamic_statics, has_references;
};
static_assert(sizeof(MethodTableData) == 0x48);

struct MethodTableFieldData {
    uint16_t instance_fields; // with those that it inherits
    uint16_t static_fields;   // with the thread statics
    uint16_t thread_statics;
    Address first;
    std::array<uint16_t, 2> unused;
};
static_assert(sizeof(MethodTableFieldData) == 0x18);

struct MethodDescData {
    Bool has_code, is_dynamic;
    uint16_t slot;
    Address code, code_slot, method, type, module;
    uint32_t token;
    Address gc_info, code_copy, dynamic_method, asked_address;
    std::array<uint64_t, 7> versions;
};
static_assert(sizeof(MethodDescData) == 0x98);

struct CodeHeaderData {
    Address gc_info;
    uint32_t compiler;
    Address method, start;
    uint32_t size;
    Address cold_start;
    uint32_t cold_size, hot_size;
};
static_assert(sizeof(CodeHeaderData) == 0x38);

struct ChangedIl {
    static constexpr uint32_t kByRejit = 2;

    uint32_t kind;
    Address il;
    uint32_t rejit;
};

struct RejitData {
    uint32_t id, state;
    Address il, version;
};

struct SyncBlockData {
    Address object;
    Bool is_free;
    Address block;
    uint32_t flags;
    uint32_t held; // one for the owner, and two for each waiter
    uint32_t depth;
    Address owner;
    uint32_t other_threads;
    Address domain;
    uint32_t block_count;
};
static_assert(sizeof(SyncBlockData) == 0x48);

struct OomData {
    // For a small object. The size is then that of a budget, and not of the object.
    static constexpr int32_t kOutOfBudget = 1;

    int32_t reason;
    uint64_t size;
    std::array<uint64_t, 5> rest;
};
static_assert(sizeof(OomData) == 0x38);

struct CollectibleData {
    Address loader_handle;
    Bool is_collectible;
};

struct FieldDescData {
    uint32_t element_type, signature_type;
    Address type, module;
    uint32_t type_token, token;
    Address owner;
    uint32_t offset;
    Bool is_thread_static, is_context_static, is_static;
    Address next;
};
static_assert(sizeof(FieldDescData) == 0x40);

struct GcHeapData {
    Bool is_server, is_walkable;
    uint32_t heap_count, oldest_generation;
};

struct GenerationData {
    Address first_segment, start, allocation_pointer, allocation_limit;
};

struct GcHeapDetails {
    // What `saved_sweep_segment` holds if the collector uses regions.
    static constexpr Address kNoSegments = UINT64_MAX;

    Address heap, allocated, mark_array, background_state, next_sweep, saved_sweep_segment;
    std::array<Address, 3> background;
    std::array<GenerationData, 4> generations;
    Address ephemeral_segment;
    std::array<Address, 7> fill_pointers;
    Address lowest, highest, card_table;
};
static_assert(sizeof(GcHeapDetails) == 0x120);

struct SegmentData {
    static constexpr uint64_t kFrozen = 1;

    Address address, allocated, committed, reserved, used, start, next, heap, high_mark;
    uint64_t flags;
    Address background_allocated;
};
static_assert(sizeof(SegmentData) == 0x58);

struct UsefulGlobals {
    Address object_array, string, object, exception, free;
};

struct HandleData {
    Address domain, handle, secondary;
    uint32_t type;
    Bool is_strong;
    uint32_t reference_count, other_count;
    Bool is_pegged;
};
static_assert(sizeof(HandleData) == 0x30);

struct StackReference {
    static constexpr uint32_t kInterior = 1;
    static constexpr uint32_t kPinned = 2;
    static constexpr uint32_t kFromCode = 0;
    static constexpr uint32_t kFromFrame = 1;

    Bool has_register;
    int32_t register_number, offset;
    Address address, object;
    uint32_t flags, source_kind;
    Address source, stack_pointer;
};
static_assert(sizeof(StackReference) == 0x38);

struct StackError {
    uint32_t source_kind;
    Address source, stack_pointer;
};

} // namespace clrscope::clr::dac
