#include "runtime/type_table.h"

#include "clr/managed_layout.h"
#include "heap/heap.h"

namespace clrscope::runtime {
namespace {

using clr::layout::MethodTable;
using heap::kWord;

constexpr uint32_t kLargestBaseSize = 1U << 28U;

// Runs of references in a plain object, or one run through all of an array. A run's size is stored
// less the size of the object.
bool read_runs(Memory& memory, uint64_t count, heap::Type& type) {
    if (type.item_size != 0) {
        for (uint32_t offset = 0; offset < type.item_size; offset += kWord) {
            type.slots.push_back(offset);
        }
        return count == 1 && type.item_size % kWord == 0;
    }
    for (uint64_t index = 1; index <= count; ++index) {
        const auto run =
            memory.get<std::array<uint64_t, 2>>(type.method_table - kWord - 2 * kWord * index);
        if (!run) {
            return false;
        }
        const uint64_t size = (*run)[0] + type.base_size;
        const uint64_t start = (*run)[1];
        if (start < kWord || start % kWord != 0 || start > type.base_size ||
            size > type.base_size || start + size > type.base_size - kWord ||
            type.slots.size() > type.base_size / kWord) {
            return false;
        }
        for (uint64_t offset = start; offset < start + size; offset += kWord) {
            type.slots.push_back(static_cast<uint32_t>(offset));
        }
    }
    return true;
}

// In an array of structs: the offset of the first reference, then numbers of references, each with
// the bytes that follow them.
bool read_pattern(Memory& memory, uint64_t count, heap::Type& type) {
    uint64_t offset =
        memory.get<uint64_t>(type.method_table - 2 * kWord).value_or(0) - type.items_offset();
    for (uint64_t index = 1; index <= count; ++index) {
        const auto run =
            memory.get<std::array<uint32_t, 2>>(type.method_table - (2 + index) * kWord);
        if (!run || offset % kWord != 0 || offset > type.item_size ||
            offset + (*run)[0] * kWord > type.item_size) {
            return false;
        }
        for (uint32_t left = (*run)[0]; left > 0; --left, offset += kWord) {
            type.slots.push_back(static_cast<uint32_t>(offset));
        }
        offset += (*run)[1];
    }
    return true;
}

std::optional<heap::Type> read_layout(Memory& memory, Address address, bool is_string) {
    const auto table = memory.get<MethodTable>(address);
    if (!table || table->base_size < clr::layout::kEmptyStringSize ||
        table->base_size > kLargestBaseSize ||
        !(clr::layout::is_method_table(memory, address) ||
          clr::layout::is_table_of_continuation(memory, address))) {
        return std::nullopt;
    }
    heap::Type type;
    type.method_table = address;
    type.base_size = table->base_size;
    type.item_size = (table->flags & MethodTable::kHasItems) != 0 ? table->flags & UINT16_MAX : 0;
    if (type.item_size != 0) {
        type.shape = is_string ? heap::Shape::String : heap::Shape::Array;
    }
    if ((table->flags & MethodTable::kHasReferences) == 0) {
        return type;
    }
    const int64_t count = memory.get<int64_t>(address - kWord).value_or(0);
    const auto most = static_cast<int64_t>(std::max(type.base_size, type.item_size) / kWord);
    if (count == 0 || count > most || count < -most ||
        !(count > 0 ? read_runs(memory, static_cast<uint64_t>(count), type)
                    : read_pattern(memory, static_cast<uint64_t>(-count), type))) {
        return std::nullopt;
    }
    std::ranges::sort(type.slots);
    return type;
}

} // namespace

TypeTable::TypeTable(Memory& memory, Address free_table, Address string_table)
    : memory_(&memory), string_table_(string_table) {
    free_.base_size = heap::kSmallestObject;
    free_.item_size = 1;
    entries_[free_table] = {heap::kFreeType, &free_};
    entries_[0] = {};
}

TypeTable::Entry TypeTable::find(Address method_table) {
    const std::lock_guard lock(mutex_);
    if (const auto known = entries_.find(method_table); known != entries_.end()) {
        return known->second;
    }
    auto type = read_layout(*memory_, method_table, method_table == string_table_);
    if (!type) {
        return {};
    }
    const auto id = static_cast<heap::TypeId>(heap::kFirstRealType + types_.size());
    return entries_[method_table] = {id, &types_.emplace_back(std::move(*type))};
}

std::vector<heap::Type> TypeTable::take() {
    std::vector<heap::Type> all = heap::filler_types();
    std::ranges::move(types_, std::back_inserter(all));
    return all;
}

} // namespace clrscope::runtime
