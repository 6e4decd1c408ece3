#pragma once

#include "clr/gc_interface.h"
#include "clr/versions.h"
#include "gc/object.h"

namespace clrscope::gc {

namespace abi = clr::gc;

// System.GC has three. A young object is in 0 and an old one in 2.
constexpr int kOldest = 2;

// What the collector asks of the runtime.
class Runtime {
public:
    Runtime(void* interface, const clr::Version& version)
        : interface_(interface), version_(version) {}

    template <class Result = void, class... Arguments>
    Result call(abi::Call slot, Arguments... arguments) const {
        return invoke<Result>(interface_, static_cast<size_t>(slot), arguments...);
    }

    template <class... Arguments> void fire(abi::Event slot, Arguments... arguments) const {
        invoke<void>(call<void*>(abi::Call::EventSink), static_cast<size_t>(slot), arguments...);
    }

    uint32_t version() const { return version_.major; }
    size_t interop_of_sync_block() const { return version_.interop_of_sync_block; }

    bool has_critical_finalizer(Address object) const {
        return (type_of(object).flags & version_.critical_finalizer_flag) != 0;
    }

    // The object that keeps a collectible type loaded, or zero for any other type.
    Address loader_of(Address object) const {
        return (type_of(object).flags & version_.collectible_flag) != 0
                   ? call<Address>(abi::Call::LoaderOf, object)
                   : 0;
    }

    // From the environment or runtimeconfig.json. Zero if it is in neither.
    uint64_t setting(const char* variable, const char* property) const {
        uint64_t value = 0;
        return call<bool>(abi::Call::NumberSetting, variable, property, &value) ? value : 0;
    }

    // `visit` gets a slot and its flags.
    template <class Visit>
    void for_each_stack_root(int generation, bool finds_what_is_alive, const Visit& visit) const {
        abi::ScanContext context{.finds_what_is_alive = finds_what_is_alive, .own = &visit};
        const auto forward = +[](Address* slot, abi::ScanContext* own, uint32_t flags) {
            (*static_cast<const Visit*>(own->own))(*slot, flags);
        };
        call(abi::Call::ScanRoots, forward, generation, kOldest, &context);
    }

    // `visit` gets the slot of a sync block's object, and clears it to free the block.
    template <class Visit> void for_each_sync_block(const Visit& visit) const {
        abi::ScanContext context;
        const auto forward =
            +[](Address* slot, Address*, abi::ScanContext*, const Visit* own) { (*own)(*slot); };
        call(abi::Call::ScanSyncBlocks, forward, &context, &visit);
    }

    template <class Visit> void for_each_context(const Visit& visit) const {
        const auto forward =
            +[](abi::AllocationContext* context, const Visit* own) { (*own)(*context); };
        call(abi::Call::ForEachContext, forward, &visit);
    }

private:
    template <class Result, class... Arguments>
    static Result invoke(void* object, size_t slot, Arguments... arguments) {
        return (*static_cast<Result (***)(void*, Arguments...)>(object))[slot](object,
                                                                               arguments...);
    }

    void* interface_;
    clr::Version version_;
};

// While it lives, the thread holds up no collection, and must touch no object.
class Preemptive {
public:
    explicit Preemptive(const Runtime& runtime)
        : runtime_(&runtime),
          was_cooperative_(runtime.call<bool>(abi::Call::LeaveCooperativeMode)) {}
    Preemptive(const Preemptive&) = delete;
    Preemptive& operator=(const Preemptive&) = delete;
    ~Preemptive() {
        if (was_cooperative_) {
            runtime_->call(abi::Call::EnterCooperativeMode);
        }
    }

private:
    const Runtime* runtime_;
    bool was_cooperative_;
};

} // namespace clrscope::gc
