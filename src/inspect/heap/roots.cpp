#include "inspect/heap/roots.h"

#include "runtime/questions.h"
#include "support/text.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

namespace clrscope::inspect {
namespace {

using heap::Heap;
using heap::kNoObject;
using heap::ObjectId;
using heap::RootKind;

class RootList {
public:
    explicit RootList(Heap& heap) : heap_(&heap) {}

    void add_statics(const std::vector<StaticSlot>& slots) {
        for (const StaticSlot& slot : slots) {
            const ObjectId array = heap_->object_around(slot.address);
            if (array == kNoObject || heap_->type(array).shape != heap::Shape::Array) {
                continue;
            }
            const RootKind kind = slot.thread == 0 ? RootKind::Static : RootKind::ThreadStatic;
            const uint64_t item =
                (slot.address - heap_->address(array) - heap_->type(array).items_offset()) /
                heap::kWord;
            if (slot.is_storage && !slot.is_collectible) {
                add({array, kind, false, false, slot.thread, text(slot.name)});
            } else if (slot.is_storage || item >= heap_->slot_count(array)) {
                continue;
            } else if (slot.is_collectible) {
                heap_->named_edges.push_back(
                    {heap_->first_edges[array] + static_cast<uint32_t>(item), text(slot.name)});
            } else {
                add({heap_->edges(array)[item], kind, false, false, slot.thread, text(slot.name)});
            }
        }
        std::ranges::sort(heap_->named_edges, {}, &heap::NamedEdge::edge);
    }

    void add_handles(const std::vector<RawHandle>& handles) {
        for (size_t index = 0; index < handles.size(); ++index) {
            const heap::Handle& handle = heap_->handles[index];
            if (handles[index].is_strong) {
                const bool pins = handle.kind == heap::HandleKind::Pinned ||
                                  handle.kind == heap::HandleKind::AsyncPinned;
                add({handle.object, RootKind::Handle, pins, false, 0,
                     text(std::string(name_of(handle.kind)))});
            }
        }
    }

    void add_frozen() {
        for (size_t stretch = 0; stretch < heap_->stretches.size(); ++stretch) {
            const heap::Region& region = heap_->regions[heap_->stretches[stretch].region];
            for (auto [object, end] = heap_->objects_of(stretch);
                 region.generation == heap::Generation::Frozen && object < end; ++object) {
                add({object, RootKind::Frozen});
            }
        }
    }

    // An interior pointer, and from .NET 9 on any local, may point outside the heap.
    void add_thread(const ThreadRoots& roots, uint32_t thread) {
        for (const Local& local : roots.locals) {
            const ObjectId object = local.is_interior ? heap_->object_around(local.object)
                                                      : heap_->object_at(local.object);
            add({object, RootKind::Stack, local.is_pinned, local.is_interior, thread,
                 text(local.method)});
        }
        for (const Address word : roots.guesses) {
            add({heap_->object_around(word), RootKind::Register, false, false, thread});
        }
    }

    void add(const heap::Root& root) {
        if (root.object != kNoObject && !heap_->is_filler(root.object)) {
            heap_->roots.push_back(root);
        }
    }

private:
    uint32_t text(const std::string& name) {
        const auto [entry, is_new] =
            texts_.try_emplace(name, static_cast<uint32_t>(heap_->texts.size()));
        if (is_new) {
            heap_->texts.push_back(name);
        }
        return entry->second;
    }

    Heap* heap_;
    absl::flat_hash_map<std::string, uint32_t> texts_;
};

void name_what_is_missing(const RawRoots& raw, const HeapLayout& layout, Heap& heap) {
    std::vector<std::string> missing;
    if (!raw.handles || !raw.handles->is_complete) {
        missing.emplace_back(raw.handles ? "some handles" : "the handles");
    }
    if (!raw.statics) {
        missing.emplace_back("the static fields");
    }
    if (const auto count = std::ranges::count_if(
            raw.threads, [](const auto& thread) { return !thread || !thread->is_complete; })) {
        missing.push_back(
            fmt::format("the stacks of {} of {}", count, counted(raw.threads.size(), "thread")));
    }
    if (!layout.has_all_threads) {
        missing.emplace_back("the list of threads");
    }
    if (!raw.has_finalizer_queue) {
        missing.emplace_back("the finalizer queue");
    }
    if (!missing.empty()) {
        heap.gaps.push_back(
            {"missing-roots",
             fmt::format("Could not read {}{}. What only they hold is taken for dead.",
                         fmt::join(missing, ", "),
                         raw.trouble.empty() ? "" : " (" + raw.trouble + ")")});
    }
}

} // namespace

RawRoots read_roots(const Image& image, const HeapLayout& layout) {
    RawRoots raw;
    raw.threads.resize(layout.threads.size());
    Questions questions;
    questions.add(raw.handles, read_handles);
    questions.add(raw.statics, [&](Dac& dac) { return read_statics(dac, layout.threads); });
    for (size_t index = 0; index < layout.threads.size(); ++index) {
        questions.add(raw.threads[index], [&, index](Dac& dac) {
            return read_thread_roots(dac, layout.threads[index]);
        });
    }
    raw.trouble = questions.ask(image);
    for (const Range& queue : layout.finalizer_queues) {
        std::array<Address, 4096> slots{};
        for (Address at = queue.start; at < queue.end && raw.has_finalizer_queue;
             at += sizeof slots) {
            const size_t count = std::min((queue.end - at) / sizeof(Address), slots.size());
            raw.has_finalizer_queue = image.memory->read(at, slots.data(), count * sizeof(Address));
            raw.due_for_finalizer.insert(raw.due_for_finalizer.end(), slots.begin(),
                                         slots.begin() + (raw.has_finalizer_queue ? count : 0));
        }
    }
    return raw;
}

void add_handles(const RawRoots& raw, Heap& heap) {
    if (raw.handles) {
        for (const RawHandle& handle : raw.handles->handles) {
            heap.handles.push_back({handle.address, handle.kind, heap.object_at(handle.object),
                                    heap.object_at(handle.dependent)});
        }
    }
}

void add_roots(const RawRoots& raw, const HeapLayout& layout, Heap& heap) {
    RootList list(heap);
    if (raw.statics) {
        list.add_statics(*raw.statics);
    }
    if (raw.handles) {
        list.add_handles(raw.handles->handles);
    }
    list.add_frozen();
    for (size_t index = 0; index < raw.threads.size(); ++index) {
        if (const auto& thread = raw.threads[index]) {
            list.add_thread(*thread, layout.threads[index].os_id);
            if (layout.threads[index].is_finalizer) {
                heap.finalizer_stack = thread->methods;
            }
        }
    }
    for (const Address object : raw.due_for_finalizer) {
        list.add({heap.object_at(object), RootKind::Finalizer});
    }
    std::ranges::stable_sort(heap.roots, {}, &heap::Root::kind);
    name_what_is_missing(raw, layout, heap);
}

} // namespace clrscope::inspect
