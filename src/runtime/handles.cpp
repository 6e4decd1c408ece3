// The server collector has a handle table for each processor, but the DAC of .NET 9 and 10 walks
// one for each heap, and the collector may be using fewer heaps than it has processors. So the
// tables are counted here, and the DAC is told that there are that many heaps.

#include "runtime/facts.h"

namespace clrscope::runtime {
namespace {

// A table starts with flags for each kind of handle, which are the same in all.
using TableStart = std::array<uint32_t, 10>;
constexpr uint32_t kLargestFlags = 7;
constexpr uint32_t kMostTables = 4096;

// Where the DAC reads values of this size from, for what `work` asks.
std::vector<Address> reads_during(Dac& dac, size_t size, const std::function<void()>& work) {
    std::vector<Address> reads;
    dac.flush();
    dac.on_read = [&](Address address, std::span<uint8_t> bytes) {
        if (bytes.size() == size) {
            reads.push_back(address);
        }
    };
    work();
    dac.on_read = nullptr;
    return reads;
}

// How many pointers to tables lie at `array`.
uint32_t count_tables(Memory& memory, Address array) {
    const auto start_of = [&](uint32_t index) {
        const Address table = memory.get<Address>(array + index * sizeof(Address)).value_or(0);
        return std::pair(table, memory.get<TableStart>(table).value_or(TableStart{}));
    };
    const TableStart flags = start_of(0).second;
    const uint32_t largest = std::ranges::max(flags);
    std::set<Address> tables;
    for (uint32_t index = 0; largest != 0 && largest <= kLargestFlags && index < kMostTables;
         ++index) {
        if (const auto [table, own] = start_of(index);
            own != flags || !tables.insert(table).second) {
            break;
        }
    }
    return static_cast<uint32_t>(tables.size());
}

// False if the list may lack the handles of some tables.
bool list_all_tables(Dac& dac, std::vector<abi::HandleData>& handles) {
    std::optional<abi::GcHeapData> collector;
    const auto ask_collector = [&] { collector = dac.gc_data(); };
    const std::vector<Address> numbers = reads_during(dac, sizeof(uint32_t), ask_collector);
    const auto pointers = reads_during(dac, sizeof(Address), [&] { handles = dac.handles(); });
    if (!collector || collector->is_server == 0) {
        return collector.has_value();
    }
    const uint32_t heaps = collector->heap_count;
    uint32_t tables = 0;
    for (size_t at = 0; at < pointers.size() && tables == 0; ++at) {
        tables = count_tables(dac.memory(), pointers[at]);
    }
    if (tables <= heaps) {
        return tables == heaps;
    }
    for (const Address count : numbers) {
        if (dac.memory().get<uint32_t>(count) != heaps) {
            continue;
        }
        dac.flush();
        dac.on_read = [&](Address address, std::span<uint8_t> bytes) {
            if (address == count && bytes.size() == sizeof tables) {
                std::memcpy(bytes.data(), &tables, sizeof tables);
            }
        };
        ask_collector();
        auto all = collector && collector->heap_count == tables ? dac.handles()
                                                                : std::vector<abi::HandleData>();
        dac.on_read = nullptr;
        dac.flush();
        if (all.size() >= handles.size()) {
            handles = std::move(all);
            return true;
        }
    }
    return false;
}

} // namespace

HandleList read_handles(Dac& dac) {
    using heap::HandleKind;
    std::vector<abi::HandleData> handles;
    HandleList list;
    // The runtime itself always holds some.
    list.is_complete = list_all_tables(dac, handles) && !handles.empty();
    for (const abi::HandleData& handle : handles) {
        const auto kind = static_cast<HandleKind>(
            std::min(handle.type, static_cast<uint32_t>(HandleKind::Other)));
        const bool is_strong = kind == HandleKind::Strong || kind == HandleKind::Pinned ||
                               kind == HandleKind::AsyncPinned || kind == HandleKind::SizedRef ||
                               (kind == HandleKind::RefCounted && handle.is_strong != 0);
        list.handles.push_back({handle.handle, dac.word_at(handle.handle),
                                kind == HandleKind::Dependent ? handle.secondary : 0, kind,
                                is_strong});
    }
    return list;
}

} // namespace clrscope::runtime
