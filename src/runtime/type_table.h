#pragma once

#include "heap/types.h"

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <mutex>

namespace clrscope::runtime {

// The sizes and slots of the types that a walk meets, read from their method tables.
class TypeTable {
public:
    struct Entry {
        heap::TypeId id = 0;
        const heap::Type* type = nullptr; // null if there is no method table at the address
    };

    TypeTable(Memory& memory, Address free_table, Address string_table);

    // From any thread.
    Entry find(Address method_table);
    std::vector<heap::Type> take();

private:
    Memory* memory_;
    Address string_table_;
    heap::Type free_;
    std::mutex mutex_;
    std::deque<heap::Type> types_;
    absl::flat_hash_map<Address, Entry> entries_;
};

} // namespace clrscope::runtime
