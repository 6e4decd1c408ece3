#include "runtime/facts.h"

namespace clrscope::runtime {
namespace {

// On .NET 8 an instantiation has its own copy of the static fields' descriptions. Behind the method
// table lies a pointer to them, and then the type's place in its module's table.
std::optional<uint64_t> dynamic_id_of(Dac& dac, Address table) {
    Memory& memory = dac.memory();
    constexpr size_t kFarthest = 512;
    for (Address at = table + sizeof(clr::layout::MethodTable); at < table + kFarthest;
         at += sizeof(Address)) {
        const auto [fields, id] =
            memory.get<std::array<uint64_t, 2>>(at).value_or(std::array<uint64_t, 2>{});
        if (memory.get<Address>(fields) == table) {
            const auto field = dac.field_data(fields);
            return field && field->is_static != 0 ? std::optional(id) : std::nullopt;
        }
    }
    return std::nullopt;
}

// The third word of a thread's block for a module is the handle of its references. The DAC follows
// it even if there are none, and crashes, so it is shown something that it can follow.
std::optional<abi::LocalModuleData> thread_block_of(Dac& dac, const ManagedThread& thread,
                                                    uint64_t module_index) {
    using Block = std::array<Address, 3>;
    dac.on_read = [&](Address, std::span<uint8_t> bytes) {
        if (bytes.size() == sizeof(Block) && ByteReader(bytes).fixed<Block>()[2] == 0) {
            std::memcpy(&bytes[2 * sizeof(Address)], &thread.address, sizeof(Address));
        }
    };
    auto block = dac.module_statics(thread.address, static_cast<uint32_t>(module_index));
    dac.on_read = nullptr;
    if (block && dac.word_at(block->other_statics + 2 * sizeof(Address)) == 0) {
        block->gc_statics = 0;
    }
    return block;
}

// Where the DAC does not tell the bases, as on .NET 8.
StaticBases bases_by_module(Dac& dac, Address table, const ManagedThread* thread) {
    Memory& memory = dac.memory();
    const auto type = dac.type_data(table);
    const Address module = dac.word_at(table + offsetof(clr::layout::MethodTable, module));
    const auto module_data = dac.module_data(module);
    if (!type || !module_data || dac.loader_of(table) != 0) {
        return {};
    }
    const auto is_initialized = [&](Address flags) {
        return memory.get<uint8_t>(flags).value_or(0) % 2 != 0;
    };
    const auto local = thread == nullptr ? dac.module_statics(module)
                                         : thread_block_of(dac, *thread, module_data->index);
    if (!local || type->has_dynamic_statics == 0) {
        return local ? StaticBases{local->gc_statics, local->other_statics,
                                   is_initialized(local->class_data + clr::row_of(type->token) - 1)}
                     : StaticBases();
    }
    // The table's length follows its address in the module's block, which holds the other statics.
    constexpr size_t kEntrySize = 16;
    const auto id = dynamic_id_of(dac, table);
    uint64_t length = 0;
    for (Address at = local->other_statics; at < local->other_statics + 4 * sizeof(Address);
         at += sizeof(Address)) {
        if (length == 0 && memory.get<Address>(at) == local->dynamic_classes) {
            length = memory.get<uint64_t>(at + sizeof(Address)).value_or(0);
        }
    }
    if (!id || *id >= length) {
        return {};
    }
    const Address row = local->dynamic_classes + *id * kEntrySize;
    const Address entry = dac.word_at(row);
    const Address first = dac.word_at(entry);
    // For a thread that is a handle to the array.
    const Address array = thread != nullptr ? dac.word_at(first) : 0;
    return {thread == nullptr ? first : (array == 0 ? 0 : array + clr::layout::kItems), entry,
            is_initialized(row + sizeof entry)};
}

constexpr const char* kThreadArray = "storage";

// From .NET 9 a thread has an array with the storage of each type, which no handle holds and the
// DAC does not tell of. But it reads that array's address on its way to a type's storage.
class ThreadArrays {
public:
    StaticBases watch(Dac& dac, Address table, const ManagedThread& thread,
                      std::vector<StaticSlot>& out) {
        Search& search = searches_[thread.address];
        if (search.is_done) {
            return bases_of(dac, table, &thread);
        }
        dac.on_read = [&](Address, std::span<uint8_t> bytes) {
            for (ByteReader words(bytes); bytes.size() <= kLargestRead && !words.at_end();) {
                search.seen.insert(words.fixed<Address>());
            }
        };
        const StaticBases bases = bases_of(dac, table, &thread);
        dac.on_read = nullptr;
        const auto globals = dac.globals();
        for (const Address array : search.seen) {
            if (globals && bases.references != 0 &&
                (dac.word_at(array) & ~clr::layout::kMarkBits) == globals->object_array &&
                holds(dac.memory(), array, bases.references)) {
                out.push_back({array, thread.os_id, false, true, kThreadArray});
                search.is_done = true;
            }
        }
        return bases;
    }

private:
    static constexpr size_t kLargestRead = 256;
    static constexpr uint32_t kMostTypes = 1U << 20U;

    struct Search {
        std::set<Address> seen;
        bool is_done = false;
    };

    static bool holds(Memory& memory, Address array, Address storage) {
        std::vector<Address> items(
            std::min(memory.get<uint32_t>(array + clr::layout::kLength).value_or(0), kMostTypes));
        return memory.read(array + clr::layout::kItems, items.data(),
                           items.size() * sizeof(Address)) &&
               std::ranges::count(items, storage) != 0;
    }

    std::map<Address, Search> searches_;
};

class TypeStatics {
public:
    TypeStatics(Dac& dac, Address table, std::vector<StaticSlot>& out)
        : dac_(&dac), table_(table), fields_(own_fields(dac, table, true)), out_(&out) {}

    bool has(bool thread_statics) const {
        return std::ranges::any_of(fields_, [&](const abi::FieldDescData& field) {
            return (field.is_thread_static != 0) == thread_statics;
        });
    }

    void add(const ManagedThread* thread, ThreadArrays& arrays) {
        const bool has_arrays = thread != nullptr && dac_->has_static_bases();
        const StaticBases bases = has_arrays ? arrays.watch(*dac_, table_, *thread, *out_)
                                             : bases_of(*dac_, table_, thread);
        const uint32_t os_id = thread != nullptr ? thread->os_id : 0;
        for (const abi::FieldDescData& field : fields_) {
            // A struct is kept in a box.
            const heap::FieldKind kind = kind_of(field);
            const Address slot = bases.references + field.offset;
            if ((field.is_thread_static != 0) == (thread != nullptr) && bases.references != 0 &&
                (kind == heap::FieldKind::Reference || kind == heap::FieldKind::Opaque) &&
                dac_->word_at(slot) != 0) {
                add_slot({slot, os_id, false, false, "." + dac_->field_name(field)});
            }
        }
        for (const Address base : {bases.references, bases.others}) {
            if (has_arrays && base != 0) {
                add_slot({base, os_id, false, true, " (its storage)"});
            }
        }
    }

private:
    void add_slot(StaticSlot slot) {
        if (!is_collectible_) {
            is_collectible_ = dac_->loader_of(table_) != 0;
        }
        slot.is_collectible = *is_collectible_;
        out_->push_back(std::move(slot));
    }

    Dac* dac_;
    Address table_;
    std::vector<abi::FieldDescData> fields_;
    std::vector<StaticSlot>* out_;
    std::optional<bool> is_collectible_;
};

} // namespace

StaticBases bases_of(Dac& dac, Address table, const ManagedThread* thread) {
    return dac.has_static_bases() ? dac.static_bases(table, thread != nullptr ? thread->address : 0)
                                  : bases_by_module(dac, table, thread);
}

std::vector<StaticSlot> read_statics(Dac& dac, const std::vector<ManagedThread>& threads) {
    std::vector<StaticSlot> slots;
    ThreadArrays arrays;
    std::vector<symbols::Spellings> types;
    std::vector<size_t> type_of_slot;
    for (const Address table : find_method_tables(dac)) {
        TypeStatics statics(dac, table, slots);
        if (statics.has(false)) {
            statics.add(nullptr, arrays);
        }
        if (statics.has(true)) {
            for (const ManagedThread& thread : threads) {
                statics.add(&thread, arrays);
            }
        }
        if (type_of_slot.size() != slots.size()) {
            type_of_slot.resize(slots.size(), types.size());
            types.push_back(dac.spellings_of(table));
        }
    }
    const std::vector<std::string> names = symbols::distinct_names(types);
    for (size_t index = 0; index < slots.size(); ++index) {
        if (const std::string& type = names[type_of_slot[index]];
            slots[index].name != kThreadArray) {
            slots[index].name.insert(0, type.empty() ? "?" : type);
        }
    }
    return slots;
}

} // namespace clrscope::runtime
