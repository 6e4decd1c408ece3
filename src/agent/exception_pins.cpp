#include "agent/exception_pins.h"

#include "agent/own_process.h"
#include "clr/data_descriptor.h"

namespace clrscope::agent {

namespace {

Address word_at(Address place) {
    return *pointer_to<Address>(place);
}

} // namespace

void ExceptionPins::begin(clr::ProfilerInfo runtime) {
    runtime_ = runtime;
    is_needed_ = runtime.traits().filters_lose_moved_exceptions;
    const auto* descriptor = static_cast<const clr::DataDescriptor*>(
        is_needed_ ? exported_around(runtime.address_in_runtime(), clr::DataDescriptor::kExport)
                   : nullptr);
    if (descriptor == nullptr) {
        return;
    }
    const Address thread_store = descriptor->address_of_global("ThreadStore");
    const auto first_link = descriptor->offset_of("ThreadStore", "FirstThreadLink");
    const auto next_link = descriptor->offset_of("Thread", "LinkNext");
    const auto exception_info = descriptor->offset_of("Thread", "ExceptionTracker");
    const auto thrown_handle = descriptor->offset_of("ExceptionInfo", "ThrownObject");
    if (thread_store != 0 && first_link && next_link && exception_info && thrown_handle) {
        layout_ = {thread_store, *first_link, *next_link, *exception_info, *thrown_handle};
    }
}

bool ExceptionPins::turn_on() {
    is_on_ = layout_.has_value();
    return is_on_ || !is_needed_;
}

void ExceptionPins::turn_off() {
    if (is_on_) {
        may_be_in_callback_ = true;
        is_on_ = false;
    }
}

void ExceptionPins::runtime_suspended(OrphanedHandles& handles) {
    if (!layout_ || !for_collection_ || (!is_on_ && !may_be_in_callback_.exchange(false))) {
        return;
    }
    // The thread that suspends the others holds the lock of this list.
    const Layout& layout = *layout_;
    for (Address link = word_at(word_at(layout.thread_store) + layout.first_link); link != 0;
         link = word_at(link)) {
        const Address info = word_at(link - layout.next_link + layout.exception_info);
        const Address handle = info != 0 ? word_at(info + layout.thrown_handle) : 0;
        if (const Address exception = handle != 0 ? word_at(handle) : 0; exception != 0) {
            may_be_in_callback_ = true;
            if (const clr::Handle pin = runtime_.pinning_handle(exception); pin != 0) {
                handles.adopt(pin);
            }
        }
    }
}

} // namespace clrscope::agent
