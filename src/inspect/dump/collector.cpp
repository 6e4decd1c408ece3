#include "inspect/dump/inspector.h"

namespace clrscope::inspect {
namespace {

struct ImportSection {
    static constexpr uint16_t kEager = 1;

    uint32_t start, size;
    uint16_t flags;
    uint8_t type, entry_size;
    uint32_t signatures, other_data;
};

// Precompiled code imports the address of the flag that tells threads to stop for the collector.
Address flag_among(Memory& memory, Address base, const ImportSection& imports) {
    constexpr std::array<uint8_t, 2> kSignature{0x1A, 0x03};
    constexpr uint32_t kMostImports = 4096;
    for (Address index = 0; index < std::min(imports.size / 8, kMostImports); ++index) {
        const uint32_t signature =
            memory.get<uint32_t>(base + imports.signatures + 4 * index).value_or(0);
        if (memory.get<std::array<uint8_t, 2>>(base + signature) == kSignature) {
            return memory.get<Address>(base + imports.start + 8 * index).value_or(0);
        }
    }
    return 0;
}

Address find_stop_flag(Memory& memory, Address base) {
    using Section = std::array<uint32_t, 3>; // type, start, size
    constexpr uint32_t kImports = 101;
    constexpr uint32_t kMostSections = 64;
    const auto image = clr::PeImage::open(memory, base, clr::PeImage::Layout::Mapped);
    const Address header =
        (image ? image->ready_to_run_header() : std::nullopt).value_or(clr::Region{}).address;
    const uint32_t count = std::min(memory.get<uint32_t>(header + 12).value_or(0), kMostSections);
    for (size_t index = 0; index < count; ++index) {
        const auto [type, start, size] =
            memory.get<Section>(header + 16 + index * sizeof(Section)).value_or(Section{});
        for (Address at = 0; type == kImports && at < std::min(size, 4096U);
             at += sizeof(ImportSection)) {
            const auto imports = memory.get<ImportSection>(base + start + at);
            if (const Address flag = imports && (imports->flags & ImportSection::kEager) != 0
                                         ? flag_among(memory, base, *imports)
                                         : 0) {
                return flag;
            }
        }
    }
    return 0;
}

// The DAC names the last thread that stopped the others, also long after they have gone on.
bool is_stopping_threads(Inspector& inspector) {
    Dac& dac = inspector.dac;
    const auto globals = dac.globals();
    const auto type = dac.type_data(globals ? globals->object : 0);
    const auto core = dac.module_data(type ? type->module : 0);
    const Address flag = core ? find_stop_flag(dac.memory(), core->image) : 0;
    return inspector.code.is_in_runtime(flag) && dac.memory().get<uint32_t>(flag).value_or(0) != 0;
}

std::optional<uint64_t> last_refusal(Dac& dac) {
    const auto collector = dac.gc_data();
    auto heaps =
        dac.server_heaps(collector && collector->is_server != 0 ? collector->heap_count : 0)
            .value_or(std::vector<Address>());
    heaps.insert(heaps.begin(), 0);
    for (const Address heap : heaps) {
        if (const auto each = dac.last_refusal(heap); each && each->reason != 0) {
            return each->reason != abi::OomData::kOutOfBudget ? each->size : 0;
        }
    }
    return std::nullopt;
}

} // namespace

process::Collector read_collector(Inspector& inspector) {
    const HeapLayout& layout = inspector.known.layout;
    process::Collector collector;
    collector.is_suspending = layout.is_walkable && is_stopping_threads(inspector);
    for (const Range& queue : layout.finalizer_queues) {
        collector.due_finalizers +=
            queue.end > queue.start ? (queue.end - queue.start) / sizeof(Address) : 0;
    }
    for (const Range& gap : layout.allocation_gaps) {
        collector.progress = collector.progress * 31 + gap.start;
    }
    if (!inspector.dac.image().has_own_collector()) {
        collector.refused = last_refusal(inspector.dac);
    }
    return collector;
}

} // namespace clrscope::inspect
