#include "inspect/heap/heap_reader.h"

#include "os/parallel.h"
#include "runtime/questions.h"
#include "support/error.h"
#include "support/progress_line.h"
#include "support/text.h"

namespace clrscope::inspect {
namespace {

constexpr uint64_t kValueBlock = uint64_t{256} << 10U;

std::string advice_on_lack(const Image& image) {
    if (!image.known_lack.empty() || image.origin.source != heap::Source::Core) {
        return image.known_lack;
    }
    return "A dump has the heap if it is taken with `createdump --withheap` or `dotnet-dump "
           "collect --type Heap`, or with DOTNET_DbgMiniDumpType=2.";
}

std::string sentences(std::string first, const std::string& second) {
    return second.empty() ? first : first.append(" ").append(second);
}

} // namespace

HeapReader::HeapReader(const Image& image, Depth depth)
    : depth_(depth), lack_(advice_on_lack(image)) {
    std::optional<HeapLayout> layout;
    Questions questions;
    questions.add(layout, read_heap_layout);
    const std::string trouble = questions.ask(image);
    if (!layout && image.has_own_collector()) {
        fail("the process was started by gc-run, and only the default GC's heap can be read. Use "
             "dotnet-gcdump, or start it without gc-run.");
    }
    if (!layout || (layout->regions.empty() && layout->is_walkable)) {
        const bool is_core = image.origin.source == heap::Source::Core;
        throw Error(sentences(
            fmt::format("cannot find the heap: {}.",
                        trouble.empty() ? "the GC's list of regions is missing" : trouble),
            !is_core ? "The runtime may still be starting, or use a GC of its own."
            : image.known_lack.empty() ? sentences(lack_, image.lack_of_names)
                                       : lack_));
    }
    layout_ = std::move(*layout);
    heap_.origin = image.origin;
    heap_.origin.has_server_gc = layout_.has_server_gc;
    heap_.origin.has_regions = layout_.has_regions;
    heap_.origin.during_collection = !layout_.is_walkable;
    heap_.regions = layout_.regions;
    heap_.gaps = image.gaps;
}

void HeapReader::read(const Image& image) {
    if (depth_ >= Depth::Graph) {
        roots_ = read_roots(image, layout_);
    }
    walk_ = walk_heap(image, layout_, depth_);
    image.check_still_there();
    heap_.types = std::move(walk_.types);
    name_types(image);
    if (depth_ >= Depth::Graph) {
        unloading_ = find_unloading_contexts(image, walk_, heap_.types);
    }
    if (depth_ == Depth::Contents) {
        heap_.kept_numbers = read_needed_numbers(image, walk_, heap_.types);
        read_native_owners(image, find_malloc_blocks_if_many(image, layout_));
    }
}

void HeapReader::read_native_owners(const Image& image, std::vector<MallocBlock> blocks) {
    blocks_ = std::move(blocks);
    native_pointers_ = find_native_pointers(image, walk_, heap_.types, blocks_);
}

void HeapReader::read_meanings(const Image& image) {
    const std::string trouble = inspect::read_meanings(image, layout_, walk_, heap_);
    if (!trouble.empty()) {
        has_dac_failed_ = true;
        heap_.gaps.push_back(
            {"unnamed-values", fmt::format("Static fields, or the names of enumerations and of the "
                                           "methods of delegates, may be missing ({}).",
                                           trouble)});
    }
}

void HeapReader::name_types(const Image& image) {
    std::vector<heap::Type>& types = heap_.types;
    std::vector<std::optional<TypeFacts>> facts(types.size());
    Questions questions;
    for (heap::TypeId id = heap::kFirstRealType; id < types.size(); ++id) {
        questions.add(facts[id], [&, id](Dac& dac) {
            return read_type(dac, types[id], depth_ >= Depth::Graph);
        });
    }
    const std::string trouble = questions.ask(image);
    has_dac_failed_ = !trouble.empty();
    loaders_.resize(types.size());
    size_t unnamed = 0;
    for (heap::TypeId id = heap::kFirstRealType; id < types.size(); ++id) {
        TypeFacts own = std::move(facts[id]).value_or(TypeFacts());
        heap::Type& type = types[id];
        unnamed += own.name.usual.empty() ? 1 : 0;
        type.name = fmt::format("[type {:#x}]", type.method_table);
        loaders_[id] = own.loader;
        own.move_into(type);
    }
    heap::name_types(types);
    if (unnamed != 0) {
        heap_.gaps.push_back(
            {"unnamed-types",
             sentences(fmt::format("Could not name {} of {}{}.", format_count(unnamed),
                                   counted(types.size() - heap::kFirstRealType, "type"),
                                   trouble.empty() ? "" : " (" + trouble + ")"),
                       image.lack_of_names)});
    }
}

bool HeapReader::has_met_damage() const {
    return !layout_.has_all_regions || std::ranges::any_of(walk_.pieces, [](const auto& piece) {
        return !piece.damage.empty();
    });
}

void HeapReader::copy_values(const Image& image, const ValueSink& sink) const {
    std::vector<Range> blocks;
    for (const heap::Region& region : layout_.regions) {
        for (Address at = region.start; at < region.end; at += kValueBlock) {
            blocks.push_back({at, std::min(at + kValueBlock, region.end)});
        }
    }
    ProgressLine progress("copying the values", blocks.size());
    std::vector buffers(os::lane_count(), std::vector<uint8_t>(kValueBlock));
    os::in_parallel(blocks.size(), [&](size_t index, size_t lane) {
        for (auto [at, end] = blocks[index]; at < end;) {
            const size_t got =
                image.memory->read_some(at, std::span(buffers[lane]).first(end - at));
            if (got != 0) {
                sink(at, Bytes(buffers[lane]).first(got));
            }
            at = got != 0 ? at + got : (at / kSmallestPage + 1) * kSmallestPage;
        }
        progress.add(1);
    });
    image.check_still_there();
}

void HeapReader::name_damage() {
    const uint64_t total = heap::size_of(heap_.regions);
    uint64_t missing = 0;
    uint64_t corrupt = 0;
    size_t corrupt_places = 0;
    for (const heap::Damage& damage : heap_.damage) {
        (damage.kind == heap::DamageKind::Missing ? missing : corrupt) +=
            heap_.extent(damage.object);
        corrupt_places += damage.kind == heap::DamageKind::Missing ? 0 : 1;
    }
    // A dump without the heap has a few of its pages, but not the types of all objects on them.
    if (missing > total / 4) {
        for (heap::Damage& damage : heap_.damage) {
            damage.kind = heap::DamageKind::Missing;
        }
        missing += std::exchange(corrupt, 0);
    }
    const auto add = [&](std::string kind, std::string message) {
        heap_.gaps.push_back({std::move(kind), std::move(message)});
    };
    if (heap_.origin.during_collection) {
        add("during-collection",
            fmt::format("It was taken while a GC was moving objects, and {} of {} could not be "
                        "walked. Objects may be missing or counted twice, and references may lead "
                        "to the wrong ones. Take another, or use `clrscope snapshot`.",
                        format_bytes(corrupt), format_bytes(total)));
    } else if (corrupt != 0) {
        add("corrupt-heap",
            fmt::format("The heap is corrupt in {}. The {} there are left out, and what only they "
                        "hold is taken for dead. `clrscope heap verify` shows where.",
                        counted(corrupt_places, "place"), format_bytes(corrupt)));
    }
    if (missing != 0) {
        add("missing-memory",
            sentences(fmt::format("{} of the heap's {} are not there, or not whole. Their objects "
                                  "are left out, and what only they hold is taken for dead.",
                                  format_bytes(missing), format_bytes(total)),
                      lack_));
    }
    if (!layout_.has_all_regions) {
        add("missing-regions",
            "The GC's list of regions is broken. An unknown part of the heap is left out.");
    }
}

heap::Heap HeapReader::finish() {
    number_objects(walk_, heap_);
    name_damage();
    if (heap_.types.size() == heap::kFirstRealType) {
        throw Error(sentences("no object of the heap can be read.",
                              heap_.gaps.empty() ? lack_ : heap_.gaps.back().message));
    }
    if (depth_ >= Depth::Graph) {
        add_handles(roots_, heap_);
        std::vector<heap::ObjectId> loaders(loaders_.size());
        std::ranges::transform(loaders_, loaders.begin(),
                               [&](Address loader) { return heap_.object_at(loader); });
        link_objects(walk_, loaders, heap_);
        add_roots(roots_, layout_, heap_);
        find_duplicate_strings(walk_, heap_);
        for (const auto& [context, loader] : unloading_) {
            heap_.unloading_contexts.push_back({heap_.object_at(context), heap_.object_at(loader)});
        }
        if (!blocks_.empty()) {
            heap_.native = {sum_native_memory(heap_, blocks_, std::move(native_pointers_))};
        }
    }
    return std::move(heap_);
}

} // namespace clrscope::inspect
