#pragma once

#include "agent/signal/object_reader.h"

namespace clrscope::agent {

// Where the map of an execution context has its entries. In each, a value follows its key.
struct AsyncLocals {
    Address start = 0;
    size_t count = 0;
    size_t entry_size = 0;
    bool is_whole = true; // else it has more entries than are read

    Address key_place(size_t index) const { return start + index * entry_size; }
    Address value_place(size_t index) const { return key_place(index) + sizeof(Address); }
};

// Nothing if the class of the map has not been learnt yet.
std::optional<AsyncLocals> async_locals_of(ObjectReader& objects, Address execution_context);

// Gives `context` the scope that is in them: see wire/scope.h. False if it cannot be read.
bool read_scope(ObjectReader& objects, Address execution_context, Context& context);

} // namespace clrscope::agent
