#pragma once

// What is in use of the runtime's data-access library (DAC), the same in .NET 8 to 11: its
// interfaces, the slots of their methods, and the structures that those fill.

#include "base/memory.h"
#include "clr/com.h"

namespace clrscope::clr::dac {

using Bool = int32_t;

constexpr Guid kIDataTarget = guid(0x3E11CCEE, 0xD08B, 0x43E5, 0xAF01'32717A64DA03);
constexpr Guid kIProcess = guid(0x5C552AB6, 0xFC09, 0x4CB3, 0x8E36'22FA03C798B7);
constexpr Guid kISos = guid(0x436F00F2, 0xB42A, 0x4B9F, 0x870C'E73DB66AE930);
constexpr Guid kISos6 = guid(0x11206399, 0x4B66, 0x4EDB, 0x98EA'85654E59AD45);
constexpr Guid kISos7 = guid(0xC1020DDE, 0xFE98, 0x4536, 0xA53B'F35A74C327EB);
constexpr Guid kISos8 = guid(0xC12F35A9, 0xE55C, 0x4520, 0xA894'B3DC5165DFCE);
constexpr Guid kISos12 = guid(0x1B93BACC, 0x8CA4, 0x432D, 0x943A'3E6E7EC0B0A3);
constexpr Guid kISos13 = guid(0x3176A8ED, 0x597B, 0x4F54, 0xA71F'83695C6A8C5E);
constexpr Guid kISos14 = guid(0x9AA22ACA, 0x6DC6, 0x4A0C, 0xB4E0'70D2416B9837); // from .NET 9

// Of the process, a thread, a method, a stack walk and an enumerator.
constexpr size_t kFlush = 3;
constexpr size_t kGetTaskByOsThreadId = 7;
constexpr size_t kStartListingMethodsAt = 27;
constexpr size_t kNextMethodAt = 28;
constexpr size_t kEndListingMethodsAt = 29;
constexpr size_t kCreateStackWalk = 11;
constexpr size_t kGetCurrentException = 15;
constexpr size_t kGetIlOffsets = 12;
constexpr size_t kGetWalkContext = 3;
constexpr size_t kNextFrame = 5;
constexpr size_t kWalkRequest = 9;
constexpr size_t kNextItems = 6;
constexpr size_t kEnumerateErrors = 7;

// Of kISos.
constexpr size_t kGetThreadStoreData = 3;
constexpr size_t kGetAppDomainList = 5;
constexpr size_t kGetAssemblyList = 9;
constexpr size_t kGetModuleData = 13;
constexpr size_t kGetAssemblyModuleList = 15;
constexpr size_t kGetIlForModule = 16;
constexpr size_t kGetThreadData = 17;
constexpr size_t kGetStackLimits = 19;
constexpr size_t kGetMethodDescData = 20;
constexpr size_t kGetMethodDescFromIp = 21;
constexpr size_t kGetMethodDescName = 22;
constexpr size_t kGetMethodDescFromFrame = 23;
constexpr size_t kGetMethodDescFromToken = 24;
constexpr size_t kGetCodeHeaderData = 26;
constexpr size_t kGetMethodTableName = 36;
constexpr size_t kGetMethodTableData = 37;
constexpr size_t kGetMethodTableFieldData = 39;
constexpr size_t kGetFieldDescData = 42;
constexpr size_t kGetFileName = 45;
constexpr size_t kGetGcHeapData = 46;
constexpr size_t kGetGcHeapList = 47;
constexpr size_t kGetGcHeapDetails = 48;
constexpr size_t kGetGcHeapStaticData = 49;
constexpr size_t kGetHeapSegmentData = 50;
constexpr size_t kGetOomData = 51;
constexpr size_t kGetOomStaticData = 52;
constexpr size_t kGetDomainLocalModuleData = 57;
constexpr size_t kGetThreadLocalModuleData = 58;
constexpr size_t kGetSyncBlockData = 59;
constexpr size_t kGetHandleEnum = 61;
constexpr size_t kGetNestedExceptionData = 65;
constexpr size_t kGetUsefulGlobals = 70;
constexpr size_t kGetStackReferences = 79;

// Of the later interfaces, by their number.
constexpr size_t kGetCollectibleData6 = 3;
constexpr size_t kGetRejitData7 = 4;
constexpr size_t kGetChangedIl7 = 5;
constexpr size_t kGetGenerationTable8 = 4;
constexpr size_t kGetFillPointers8 = 5;
constexpr size_t kGetServerGenerationTable8 = 6;
constexpr size_t kGetServerFillPointers8 = 7;
constexpr size_t kGetGlobalAllocationContext12 = 3;
constexpr size_t kTraverseLoaderHeap13 = 3;
constexpr size_t kGetLoaderHeapNames13 = 5;
constexpr size_t kGetLoaderHeaps13 = 6;
constexpr size_t kGetStaticBase14 = 3;
constexpr size_t kGetThreadStaticBase14 = 4;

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
    std::array<Address, 10> rest;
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
