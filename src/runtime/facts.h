#pragma once

// What the DAC is asked, and its answers. Each function runs in the worker, and throws if it finds
// nothing.

#include "heap/types.h"
#include "runtime/dac/dac.h"

namespace clrscope::runtime {

struct ManagedThread {
    Address address = 0;
    uint32_t os_id = 0;
    uint32_t id = 0;
    bool is_finalizer = false;
    // It was running managed code, or the runtime's own that uses objects.
    bool is_cooperative = false;
    // To stop it, the runtime has put its own code in place of a return address.
    bool is_hijacked = false;
    Address newest_record = 0; // of those that the runtime keeps on its stack
};

struct HeapLayout {
    bool has_server_gc = false;
    bool has_regions = false;
    bool is_walkable = false;
    bool has_all_regions = true;
    bool has_all_threads = true;
    Range reserved; // for all regions. Empty with segments.
    Address free_table = 0;
    Address string_table = 0;
    std::vector<heap::Region> regions; // by address
    // Handed to a thread, and not filled yet. By address.
    std::vector<Range> allocation_gaps;
    // Slots with the objects whose finalizers are due.
    std::vector<Range> finalizer_queues;
    std::vector<ManagedThread> threads; // those that are alive
};

HeapLayout read_heap_layout(Dac& dac);
// Its threads alone, which a core without the heap has too.
HeapLayout read_threads(Dac& dac);

struct RawHandle {
    Address address = 0;
    Address object = 0;
    Address dependent = 0;
    heap::HandleKind kind = heap::HandleKind::Other;
    bool is_strong = false;
};

struct HandleList {
    bool is_complete = true;
    std::vector<RawHandle> handles;
};

HandleList read_handles(Dac& dac);

struct Local {
    Address object = 0;
    bool is_pinned = false;
    bool is_interior = false;
    std::string method;
};

struct ThreadRoots {
    bool is_complete = true;
    std::vector<Local> locals;
    // Where the thread was caught between safe points or hijacked: words that may be references.
    std::vector<Address> guesses;
    std::vector<std::string> methods; // of the finalizer thread, leaf first
};

ThreadRoots read_thread_roots(Dac& dac, const ManagedThread& thread);
// Only those that the runtime knows of. A native thread, for which `thread` is null, has none.
std::vector<abi::StackReference> read_stack_references(Dac& dac, const ManagedThread* thread);

// A place in one of the runtime's own arrays.
struct StaticSlot {
    Address address = 0;
    uint32_t thread = 0; // of a thread static
    bool is_collectible = false;
    // Not a reference: the array that holds it is what must be kept.
    bool is_storage = false;
    std::string name;
};

std::vector<StaticSlot> read_statics(Dac& dac, const std::vector<ManagedThread>& threads);

// With `thread`, those of its thread-static fields. A base is zero if it has not been allocated.
StaticBases bases_of(Dac& dac, Address table, const ManagedThread* thread);
std::vector<heap::Statics> read_static_values(Dac& dac, const std::vector<ManagedThread>& threads);

// Every type that is loaded, also each instantiation of a generic one.
std::vector<Address> find_method_tables(Dac& dac);

// In a damaged dump, the bases of a class can go round in a circle.
constexpr size_t kDeepestInheritance = 1000;

struct TypeFacts {
    symbols::Spellings name;
    Address loader = 0; // the object that keeps a collectible type loaded
    std::vector<heap::Field> fields = {};
    std::vector<heap::StructField> structs = {};
    std::vector<std::string> bases = {};

    // All but its name, which depends on the other types.
    void move_into(heap::Type& type);
};

TypeFacts read_type(Dac& dac, const heap::Type& type, bool with_fields);

// The fields that a type itself declares: those of its objects, or else its static ones.
std::vector<abi::FieldDescData> own_fields(Dac& dac, Address method_table, bool statics);
// The name of a field inside a struct. Either part may be empty.
std::string field_path(std::string_view outer, std::string_view inner);
heap::FieldKind kind_of_element(uint32_t type);
inline heap::FieldKind kind_of(const abi::FieldDescData& field) {
    return kind_of_element(field.element_type);
}
// Without a type if the field is no enumeration.
heap::StructField enumeration_of(Dac& dac, const abi::FieldDescData& field);
bool is_struct(Dac& dac, Address method_table);

// Empty for a pointer, a reference and a type parameter, which have no method table.
std::string name_of_type_handle(Dac& dac, Address handle);
heap::Enumeration read_enumeration(Dac& dac, Address method_table);
// The arguments of a type's attribute with this name. Nothing if it has none.
std::optional<std::vector<uint8_t>> attribute_of(Dac& dac, Address method_table,
                                                 std::string_view name);

} // namespace clrscope::runtime
