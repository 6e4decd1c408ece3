#pragma once

// IGCHandleManager and IGCHandleStore. The order of the methods is that of their slots.

#include "gc/handles.h"

namespace clrscope::gc {

class HandleStore final {
public:
    explicit HandleStore(Handles& handles) : handles_(&handles) {}

    virtual void uproot() {}
    virtual bool contains(Handle* handle) { return handles_->holds(handle); }
    virtual Handle* create(Address object, int kind) { return create_with_extra(object, kind, 0); }
    virtual Handle* create_for_heap(Address object, int kind, int) { return create(object, kind); }
    virtual Handle* create_with_extra(Address object, int kind, Address extra) {
        return handles_->create(object, static_cast<HandleKind>(kind), extra);
    }
    virtual Handle* create_dependent(Address target, Address dependent) {
        return handles_->create(target, HandleKind::Dependent, dependent);
    }

private:
    Handles* handles_;
};

class HandleManager final {
public:
    explicit HandleManager(Handles& handles) : handles_(&handles), store_(handles) {}

    virtual bool initialize() { return true; }
    virtual void shut_down() {}
    virtual HandleStore* global_store() { return &store_; }
    // The runtime has one domain, and so one store.
    virtual HandleStore* create_store() { return nullptr; }
    virtual void destroy_store(HandleStore*) {}
    virtual Handle* create_global(Address object, int kind) { return store_.create(object, kind); }
    virtual Handle* duplicate(Handle* handle) {
        return handles_->create(handle->object, handle->kind, handle->extra);
    }
    virtual void destroy_of_kind(Handle* handle, int) { handles_->destroy(*handle); }
    virtual void destroy(Handle* handle) { handles_->destroy(*handle); }
    virtual void set_extra(Handle* handle, int, Address extra) { set_dependent(handle, extra); }
    virtual Address extra(Handle* handle) { return handle->extra; }
    virtual void store(Handle* handle, Address object) {
        std::atomic_ref(handle->object).store(object, std::memory_order_release);
        Handles::touch(*handle);
    }
    virtual bool store_if_null(Handle* handle, Address object) {
        return compare_and_store(handle, object, 0) == 0;
    }
    virtual void set_dependent(Handle* handle, Address object) {
        std::atomic_ref(handle->extra).store(object, std::memory_order_release);
        Handles::touch(*handle);
    }
    virtual Address dependent(Handle* handle) { return handle->extra; }
    virtual Address compare_and_store(Handle* handle, Address object, Address expected) {
        std::atomic_ref(handle->object).compare_exchange_strong(expected, object);
        Handles::touch(*handle);
        return expected;
    }
    virtual int kind(Handle* handle) { return static_cast<int>(handle->kind); }
    virtual void for_each_counted(void (*visit)(Address*, Address*, Address, Address),
                                  Address first, Address second) {
        handles_->for_each(false, [&](Handle& handle) {
            if (handle.kind == HandleKind::Counted) {
                visit(&handle.object, &handle.extra, first, second);
            }
        });
    }

private:
    Handles* handles_;
    HandleStore store_;
};

} // namespace clrscope::gc
