#include "reports/dump/dump_parts.h"
#include "reports/wording.h"

#include <numeric>

namespace clrscope::reports {
namespace {

using namespace process;

void write_owners(const DumpView& view, const heap::NativeMemory& native) {
    const size_t most = view.most(8);
    view.out->write("\nThe blocks from malloc, by the managed objects that point to them\n");
    TextTable table(*view.out, ">>><", {"BYTES", "BLOCKS", "OF DEAD ONES", "TYPE AND FIELD"});
    for (const heap::NativeOwner& owner : first_of(native.owners, most)) {
        table.add({format_bytes(owner.bytes), format_count(owner.blocks),
                   format_bytes(owner.dead_bytes),
                   owner.type + (owner.field.empty() ? "" : "." + owner.field)});
    }
    table.finish();
    view.out->print("\nNo managed object points to {}, of which\n",
                    format_bytes(native.unowned_bytes));
    TextTable sizes(*view.out, ">>>", {"BYTES", "BLOCKS", "SIZE OF EACH"});
    for (const heap::NativeBlocks& blocks : first_of(native.unowned, most)) {
        sizes.add(
            {format_bytes(blocks.bytes), format_count(blocks.count), format_bytes(blocks.size)});
    }
    sizes.finish();
}

void write_resident_json(const DumpView& view, uint64_t total) {
    const heap::NativeMemory native = view.process().native.value_or(heap::NativeMemory());
    Json parts;
    for (size_t index = 0; index < view.dump->resident.size(); ++index) {
        parts[std::string(kResidentPartNames.at(index).key)] = view.dump->resident[index];
    }
    const auto owner_json = [](const heap::NativeOwner& owner) {
        return Json{{"type", owner.type},
                    {"field", owner.field},
                    {"blocks", owner.blocks},
                    {"bytes", owner.bytes},
                    {"dead_bytes", owner.dead_bytes},
                    {"address", format_address(owner.example)}};
    };
    const auto blocks_json = [](const heap::NativeBlocks& blocks) {
        return Json{{"size", blocks.size}, {"blocks", blocks.count}, {"bytes", blocks.bytes}};
    };
    end_dump_json(view, {{"total", total},
                         {"parts", parts},
                         {"owners", array_of(native.owners, owner_json)},
                         {"unowned_bytes", native.unowned_bytes},
                         {"unowned", array_of(native.unowned, blocks_json)}});
}

} // namespace

void write_resident_memory(const DumpView& view) {
    const std::vector<uint64_t>& parts = view.dump->resident;
    const uint64_t total = std::accumulate(parts.begin(), parts.end(), uint64_t{0});
    if (view.json) {
        return write_resident_json(view, total);
    }
    begin_dump_text(view);
    TextTable table(*view.out, ">><", {"SHARE", "BYTES", "RESIDENT MEMORY"});
    for (size_t index = 0; index < parts.size(); ++index) {
        if (parts[index] != 0) {
            table.add({format_share(parts[index], total), format_bytes(parts[index]),
                       std::string(kResidentPartNames.at(index).label)});
        }
    }
    table.add(
        {"", format_bytes(total),
         view.process().origin.source == heap::Source::Core
             ? "in all, without mapped files and pages of zeros, of which a core does not tell"
             : "in all"});
    table.finish();
    if (const auto& native = view.process().native) {
        write_owners(view, *native);
    }
}

} // namespace clrscope::reports
