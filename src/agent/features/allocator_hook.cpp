#include "agent/features/allocator_hook.h"

#include "agent/features/allocation_note.h"
#include "agent/features/allocator_search.h"
#include "agent/features/context_cut.h"
#include "agent/own_process.h"
#include "agent/signal/gate.h"

#include <bit>

namespace clrscope::agent::allocator_hook {
namespace {

using clr::gc::AllocationContext;
using Allocate = Address (*)(const Address* heap, AllocationContext*, size_t size, uint32_t flags);

constexpr int kMostSearches = 8;

constinit std::array<Gate<Listener>, kMostSessions> g_gates{};
// Zero until it has been learnt, and the hook works only from then on.
constinit std::atomic<Address> g_free_type{0};

// These are set before the hook is first put in.
constinit const Suspensions* g_suspensions = nullptr;
constinit Address g_slot = 0;
constinit Allocate g_real = nullptr;
constinit uint64_t g_seed = 0;
// For each thread: the limit at which its context was cut, and Suspensions::unmoved at that time.
constinit ThreadSlot g_cut_limit{};
constinit ThreadSlot g_cut_stops{};
// For each thread: its Every. No thread has one until the flag is set.
constinit ThreadSlot g_every{};
constinit std::atomic<bool> g_has_picked_every{false};

constinit Mutex g_mutex;
constinit std::array<Listener*, kMostSessions> g_listeners{};
constinit Address g_in_runtime = 0;
constinit int g_searches = 0;

// How far a thread is in having every object picked.
struct Every {
    uint32_t left = 0;
    uint16_t skips_next = 0;
    uint16_t has_cut = 0; // its context was cut for that, and not at a picked byte

    static Every own() {
        return g_has_picked_every.load(std::memory_order_relaxed)
                   ? std::bit_cast<Every>(g_every.get())
                   : Every{};
    }
    void keep() const { g_every.set(std::bit_cast<void*>(*this)); }
};

// No two objects have one address between two stops. Reading a clock would cost as much as the
// rest.
uint64_t bits_for(Address object, uint64_t stops) {
    return mix_bits(object ^ (mix_bits(stops + g_seed) << 32U));
}

// Whether the thread has come to a cut.
bool take_cut(AllocationContext& context, std::optional<uint64_t> stops) {
    const Address limit = address_of(g_cut_limit.get());
    if (limit == 0) {
        return false;
    }
    g_cut_limit.set(nullptr);
    if (limit != context.limit) {
        return false;
    }
    if (stops == address_of(g_cut_stops.get())) {
        mend_context(context);
    }
    return true;
}

void make_cut(AllocationContext& context, uint64_t distance, std::optional<uint64_t> stops) {
    const Address free_type = g_free_type.load(std::memory_order_relaxed);
    if (free_type != 0 && stops && cut_context(context, distance, free_type)) {
        const bool is_kept =
            g_cut_stops.set(pointer_to(*stops)) && g_cut_limit.set(pointer_to(context.limit));
        if (!is_kept) {
            mend_context(context);
        }
    }
}

// The collector has just made a free object of what was left of a context.
void learn_free_type(Address gap) {
    using clr::gc::FreeObject;
    const Address type = pointer_to<FreeObject>(gap)->type;
    if (type != 0 && (*pointer_to<uint64_t>(type) & FreeObject::kTypeMask) == FreeObject::kType) {
        g_free_type = type;
    }
}

template <class Tell>
[[gnu::noinline]] void tell(Address object, uint32_t flags, const Tell& call) {
    const wire::Heap heap = (flags & clr::gc::kPinned) != 0  ? wire::Heap::Pinned
                            : (flags & clr::gc::kLarge) != 0 ? wire::Heap::Large
                                                             : wire::Heap::Small;
    // An array that needs no zeros may still hold what died there.
    *pointer_to<Address>(object) = 0;
    for (Gate<Listener>& gate : g_gates) {
        gate.pass([&](Listener& listener) { call(listener, heap); });
    }
}

// The next object must come here too. Where a stop has begun, its cut is never mended.
void pick_each(Every every, AllocationContext* small, Address object, uint64_t size,
               uint32_t flags) {
    const SavedError saved;
    if (std::exchange(every.skips_next, 0) == 0) {
        --every.left;
        tell(object, flags, [&](Listener& listener, wire::Heap heap) {
            every.left = listener.on_each(object, size, heap) ? every.left : 0;
        });
    }
    if (small != nullptr) {
        make_cut(*small, 0, g_suspensions->unmoved().value_or(UINT64_MAX));
        every.has_cut = 1;
    }
    every.keep();
}

// Every byte has the same chance, whatever came before it. So the bytes of each new context are
// drawn afresh, and those of an object that lie beyond the old one.
Address allocate(const Address* heap, AllocationContext* context, size_t size, uint32_t flags) {
    if (*heap != g_slot - clr::gc::kAllocateSlot * sizeof(Address)) {
        return g_real(heap, context, size, flags);
    }
    const bool is_small = (flags & (clr::gc::kLarge | clr::gc::kPinned)) == 0;
    const uint64_t room = is_small ? context->limit - context->next : 0;
    const uint64_t bytes = padded_size(size);
    if (bytes <= room) {
        return g_real(heap, context, size, flags);
    }
    const auto stops_before = g_suspensions->unmoved();
    Every every = Every::own();
    bool is_at_cut = is_small && take_cut(*context, stops_before);
    if (is_small && std::exchange(every.has_cut, 0) != 0) {
        is_at_cut = false;
        every.keep();
    }
    const Address gap = is_small ? context->next : 0;

    const Address object = g_real(heap, context, size, flags);
    if (object == 0) {
        return 0;
    }
    const auto stops = g_suspensions->unmoved();
    if (!works()) {
        if (gap != 0 && gap != object && stops && stops == stops_before) {
            learn_free_type(gap);
        }
        return object;
    }
    if (every.left != 0) {
        pick_each(every, is_small ? context : nullptr, object, bytes, flags);
        return object;
    }
    const uint64_t bits = bits_for(object, stops.value_or(0));
    const uint64_t fresh = bytes - room + (is_small ? context->limit - context->next : 0);
    if (!is_at_cut && is_surely_beyond(bits, clr::kMeanBytesPerSample, fresh)) {
        return object;
    }
    const SavedError saved;
    const uint64_t distance = random_distance(bits, clr::kMeanBytesPerSample);
    const bool is_picked = is_at_cut || distance < bytes - room;
    if (is_small) {
        make_cut(*context,
                 is_picked ? random_distance(bits_for(~object, stops.value_or(0)),
                                             clr::kMeanBytesPerSample)
                           : distance - (bytes - room),
                 stops);
    }
    if (is_picked) {
        tell(object, flags, [&](Listener& listener, wire::Heap kind) {
            listener.on_picked(object, bytes, kind, bits_for(object + 1, stops.value_or(0)));
        });
    }
    return object;
}

// Another tool's hook in that place is left alone.
void apply(const Lock&) {
    const bool is_wanted = std::ranges::any_of(g_listeners, [](auto* each) { return each; });
    const auto hook = reinterpret_cast<Address>(&allocate);
    const auto real = reinterpret_cast<Address>(g_real);
    if (g_slot != 0 && *pointer_to<Address>(g_slot) == (is_wanted ? real : hook)) {
        write_read_only(g_slot, is_wanted ? hook : real);
    }
}

size_t place_of(const Lock&, const Listener* listener) {
    return static_cast<size_t>(std::ranges::find(g_listeners, listener) - g_listeners.begin());
}

} // namespace

void connect(Listener& listener, const Suspensions& suspensions, Address in_runtime) {
    const Lock lock(g_mutex);
    g_suspensions = &suspensions;
    g_in_runtime = in_runtime;
    const size_t place = place_of(lock, nullptr);
    g_listeners[place] = &listener;
    g_gates[place].open(listener);
    apply(lock);
}

void disconnect(Listener& listener) {
    const Lock lock(g_mutex);
    const size_t place = place_of(lock, &listener);
    g_gates[place].close();
    g_listeners[place] = nullptr;
    apply(lock);
}

void learn_from_stack(const unwind::StackView& stack) {
    const Lock lock(g_mutex);
    if (g_slot != 0 || g_searches == kMostSearches) {
        return;
    }
    ++g_searches;
    const Address slot = find_allocator_slot(stack, g_in_runtime);
    if (slot != 0 && g_cut_limit.create() && g_cut_stops.create() && g_every.create()) {
        g_real = *pointer_to<Allocate>(slot);
        g_seed = read_counter();
        g_slot = slot;
        apply(lock);
    }
}

bool works() {
    return g_free_type.load(std::memory_order_relaxed) != 0;
}

void pick_every_object(bool is_wanted) {
    // They take about a second.
    constexpr uint32_t kMostObjects = 100'000;
    if (works()) {
        g_has_picked_every = true;
        Every{is_wanted ? kMostObjects : 0, 1, Every::own().has_cut}.keep();
    }
}

void program_stopped() {
    for (Gate<Listener>& gate : g_gates) {
        gate.pass([](Listener& listener) { listener.on_program_stopped(); });
    }
}

} // namespace clrscope::agent::allocator_hook
