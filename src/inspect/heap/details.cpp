#include "inspect/heap/details.h"

#include "clr/bcl/holders.h"
#include "clr/bcl/shown_types.h"
#include "heap/reachable.h"
#include "inspect/dump/code.h"
#include "runtime/questions.h"
#include <ranges>

namespace clrscope::inspect {
namespace {

// By type.
using WantedFields = std::vector<std::vector<const heap::Field*>>;

void want(const std::vector<heap::Type>& types, std::string_view type, std::string_view field,
          WantedFields& wanted) {
    wanted.resize(types.size());
    for (heap::TypeId id = heap::kFirstRealType; id < types.size(); ++id) {
        if (const heap::Field* found = types[id].field(field);
            found != nullptr && types[id].is(type)) {
            wanted[id].push_back(found);
        }
    }
}

// Gives the type and the address of each object that has such fields, in the order of addresses.
void for_each_walked(const Walk& walk, const WantedFields& wanted, const auto& visit) {
    if (std::ranges::all_of(wanted, [](const auto& fields) { return fields.empty(); })) {
        return;
    }
    for (const Walk::Piece& piece : walk.pieces) {
        const Walk::Lane& lane = walk.lanes[piece.lane];
        Address address = piece.start;
        for (size_t at = piece.from.objects; at < piece.to.objects; ++at) {
            if (const heap::TypeId type = lane.tags[at] / heap::kWord; !wanted[type].empty()) {
                visit(type, address);
            }
            address += lane.words[at] * heap::kWord;
        }
    }
}

uint64_t bits_of(Memory& memory, Address object, const heap::Field& field) {
    uint64_t bits = 0;
    memory.read(object + field.offset, &bits, std::min(size_of(field.kind), sizeof bits));
    return bits;
}

std::set<Address> pointers_in(const Image& image, const Walk& walk, const WantedFields& wanted) {
    CachedMemory memory(*image.memory);
    std::set<Address> pointers;
    for_each_walked(walk, wanted, [&](heap::TypeId type, Address object) {
        for (const heap::Field* field : wanted[type]) {
            if (const Address pointer = bits_of(memory, object, *field); pointer != 0) {
                pointers.insert(pointer);
                break;
            }
        }
    });
    return pointers;
}

std::vector<heap::NamedAddress> read_names(Dac& dac, const std::set<Address>& methods,
                                           const std::set<Address>& types) {
    const std::vector<process::Module> no_libraries;
    Code code(dac, no_libraries);
    std::vector<heap::NamedAddress> names;
    names.reserve(methods.size() + types.size());
    for (const Address address : methods) {
        names.push_back({address, code.name_of_method_at(address)});
    }
    for (const Address handle : types) {
        names.push_back({handle, name_of_type_handle(dac, handle)});
    }
    std::erase_if(names, [](const heap::NamedAddress& each) { return each.name.empty(); });
    std::ranges::sort(names, {}, &heap::NamedAddress::address);
    return names;
}

std::vector<heap::Enumeration> read_enumerations(Dac& dac, const heap::Heap& heap) {
    std::set<Address> tables;
    for (const heap::Type& type : heap.types) {
        std::ranges::transform(type.structs, std::inserter(tables, tables.end()),
                               &heap::StructField::enumeration);
    }
    for (const heap::Statics& statics : heap.statics) {
        for (const heap::StaticField& field : statics.fields) {
            tables.insert(field.enumeration.enumeration);
        }
    }
    tables.erase(0);
    std::vector<heap::Enumeration> all;
    all.reserve(tables.size());
    for (const Address table : tables) {
        all.push_back(read_enumeration(dac, table));
    }
    return all;
}

} // namespace

// The runtime's records of the two are linked. The place of that link is not known, but its value
// is.
std::vector<std::pair<Address, Address>>
find_unloading_contexts(const Image& image, const Walk& walk,
                        const std::vector<heap::Type>& types) {
    constexpr Address kLargestRecord = 1024;
    Memory& memory = *image.memory;
    WantedFields scouts;
    want(types, bcl::kLoader, bcl::kScoutOfLoader, scouts);
    std::map<Address, Address> loaders;
    for_each_walked(walk, scouts, [&](heap::TypeId type, Address loader) {
        const Address scout = bits_of(memory, loader, *scouts[type][0]);
        loaders[memory.get<Address>(scout + bcl::kNativeLoaderOfScout).value_or(0)] = loader;
    });
    loaders.erase(0);
    std::vector<std::pair<Address, Address>> found;
    if (loaders.empty()) {
        return found;
    }
    WantedFields contexts;
    want(types, bcl::kLoadContext, bcl::kNativeContext, contexts);
    for_each_walked(walk, contexts, [&](heap::TypeId type, Address context) {
        // A derived class may have a field of the same name, which lies after it.
        const auto& fields = types[type].fields;
        const auto state = std::ranges::find(fields, bcl::kContextState, &heap::Field::name);
        const Address record = bits_of(memory, context, *contexts[type][0]);
        if (state == fields.end() || bits_of(memory, context, *state) != bcl::kUnloading) {
            return;
        }
        for (Address at = record; at < record + kLargestRecord; at += sizeof at) {
            if (const auto loader = loaders.find(memory.get<Address>(at).value_or(0));
                loader != loaders.end()) {
                found.emplace_back(context, loader->second);
                return;
            }
        }
    });
    return found;
}

// Of a type with very many objects, an even sample is enough.
std::vector<heap::KeptNumber> read_needed_numbers(const Image& image, const Walk& walk,
                                                  const std::vector<heap::Type>& types) {
    constexpr uint64_t kMostOfOneType = 10'000;
    WantedFields wanted;
    for (const auto& [type, field] : bcl::kNeededNumbers) {
        want(types, type, field, wanted);
    }
    std::vector<uint64_t> counts(types.size());
    for_each_walked(walk, wanted, [&](heap::TypeId type, Address) { ++counts[type]; });
    std::vector<uint64_t> seen(types.size());
    CachedMemory memory(*image.memory);
    std::vector<heap::KeptNumber> kept;
    for_each_walked(walk, wanted, [&](heap::TypeId type, Address object) {
        if (seen[type]++ % (counts[type] / kMostOfOneType + 1) == 0) {
            for (const heap::Field* field : wanted[type]) {
                kept.push_back({object + field->offset, bits_of(memory, object, *field)});
            }
        }
    });
    std::ranges::sort(kept, {}, &heap::KeptNumber::address);
    return kept;
}

std::vector<NativePointer> find_native_pointers(const Image& image, const Walk& walk,
                                                const std::vector<heap::Type>& types,
                                                const std::vector<MallocBlock>& blocks) {
    WantedFields wanted(types.size());
    for (heap::TypeId id = heap::kFirstRealType; id < types.size() && !blocks.empty(); ++id) {
        for (const heap::Field& field : types[id].fields) {
            if (field.kind == heap::FieldKind::Pointer &&
                !types[id].is(class_name(Role::Delegate))) {
                wanted[id].push_back(&field);
            }
        }
    }
    CachedMemory memory(*image.memory);
    std::vector<NativePointer> pointers;
    for_each_walked(walk, wanted, [&](heap::TypeId id, Address object) {
        const heap::Type& type = types[id];
        const bool is_array = type.shape == heap::Shape::Array;
        const uint64_t items =
            is_array ? memory.get<uint32_t>(object + clr::layout::kLength).value_or(0) : 1;
        for (uint64_t item = 0; item < items; ++item) {
            for (const heap::Field* field : wanted[id]) {
                const Address target = bits_of(
                    memory, object + (is_array ? type.items_offset() + item * type.item_size : 0),
                    *field);
                const auto after =
                    std::ranges::upper_bound(blocks, target, {}, &MallocBlock::start);
                if (after != blocks.begin() && target - after[-1].start < after[-1].size) {
                    pointers.push_back({object, static_cast<uint32_t>(field - type.fields.data()),
                                        static_cast<uint32_t>(after - blocks.begin() - 1)});
                }
            }
        }
    });
    return pointers;
}

heap::NativeMemory sum_native_memory(const heap::Heap& heap, const std::vector<MallocBlock>& blocks,
                                     std::vector<NativePointer> pointers) {
    constexpr size_t kMostRows = 20;
    const heap::ObjectSet alive = heap::find_reachable(heap);
    const auto is_alive = [&](const NativePointer& each) {
        return alive.has(heap.object_at(each.owner));
    };
    std::ranges::stable_partition(pointers, is_alive);
    std::vector<bool> is_owned(blocks.size());
    std::map<std::pair<heap::TypeId, uint32_t>, heap::NativeOwner> owners;
    for (const NativePointer& pointer : pointers) {
        if (is_owned[pointer.block]) {
            continue;
        }
        is_owned[pointer.block] = true;
        const heap::TypeId type = heap.type_id(heap.object_at(pointer.owner));
        heap::NativeOwner& owner = owners[{type, pointer.field}];
        if (owner.blocks++ == 0) {
            owner = {heap.types[type].name, heap.types[type].fields[pointer.field].name, 1, 0, 0,
                     pointer.owner};
        }
        owner.bytes += blocks[pointer.block].resident;
        owner.dead_bytes += is_alive(pointer) ? 0 : blocks[pointer.block].resident;
    }
    heap::NativeMemory native;
    std::map<uint64_t, heap::NativeBlocks> by_size;
    for (size_t index = 0; index < blocks.size(); ++index) {
        const MallocBlock& block = blocks[index];
        native.used_bytes += block.resident;
        if (!is_owned[index]) {
            heap::NativeBlocks& same = by_size[block.size];
            same = {block.size, same.count + 1, same.bytes + block.resident};
            native.unowned_bytes += block.resident;
        }
    }
    const auto largest = [&](const auto& rows, auto& out) {
        std::ranges::copy(rows | std::views::values, std::back_inserter(out));
        std::ranges::stable_sort(out, std::greater(), [](const auto& row) { return row.bytes; });
        out.resize(std::min(out.size(), kMostRows));
    };
    largest(owners, native.owners);
    largest(by_size, native.unowned);
    return native;
}

std::string read_meanings(const Image& image, const HeapLayout& layout, const Walk& walk,
                          heap::Heap& heap) {
    WantedFields code;
    for (const std::string_view field : bcl::kDelegateCode) {
        want(heap.types, class_name(Role::Delegate), field, code);
    }
    WantedFields handles;
    want(heap.types, bcl::shown::kRuntimeType, bcl::kTypeTable, handles);
    const std::set<Address> methods = pointers_in(image, walk, code);
    const std::set<Address> types = pointers_in(image, walk, handles);

    std::optional<std::vector<heap::NamedAddress>> names;
    std::optional<std::vector<heap::Statics>> statics;
    Questions first;
    first.add(names, [&](Dac& dac) { return read_names(dac, methods, types); });
    first.add(statics, [&](Dac& dac) { return read_static_values(dac, layout.threads); });
    const std::string trouble = first.ask(image);
    heap.names = std::move(names).value_or(heap.names);
    heap.statics = std::move(statics).value_or(heap.statics);

    std::optional<std::vector<heap::Enumeration>> enumerations;
    Questions second;
    second.add(enumerations, [&](Dac& dac) { return read_enumerations(dac, heap); });
    const std::string later_trouble = second.ask(image);
    heap.enumerations = std::move(enumerations).value_or(heap.enumerations);
    return trouble.empty() ? later_trouble : trouble;
}

} // namespace clrscope::inspect
