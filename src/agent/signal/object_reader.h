#pragma once

#include "agent/signal/context_source.h"
#include "base/processor.h"
#include "clr/managed_layout.h"

namespace clrscope::agent {

// Reads objects through a window. What cannot be read, or is of another class, is null or zero.
class ObjectReader {
public:
    ObjectReader(ContextSource& source, const HeapWindow& window, ContextSource::TypeStarts& types)
        : source_(&source), window_(window), types_(&types) {}

    // Before each reading.
    void forget() {
        window_.forget();
        heap_start_ = source_->heap_start.load();
        heap_size_ = source_->heap_end.load() - heap_start_;
    }

    HeapWindow& window() { return window_; }
    ContextSource& source() const { return *source_; }
    // A class was met that the session's thread has to learn.
    bool has_met_new_class() const { return has_met_new_class_; }
    // Likewise one of a task, since this was last asked.
    bool take_new_task() { return std::exchange(has_met_new_task_, false); }

    bool is_in_heap(Address address) const {
        return address - heap_start_ < heap_size_ && address % sizeof(Address) == 0;
    }

    Address type_of(Address object) { return is_in_heap(object) ? window_.get(object) : 0; }
    const Shape& shape_of(Address object) { return shape_of_type(type_of(object)); }

    const Shape& shape_of_type(Address type) {
        constexpr size_t kDeepestClass = 12;
        Shapes& shapes = source_->shapes;
        if (!may_be_type(type)) {
            return shapes.plain(Role::None);
        }
        if (const Shape* known = shapes.find(type)) {
            return *known;
        }
        Role role = Role::None;
        for (Address base = type, depth = 0; may_be_type(base) && depth < kDeepestClass &&
                                             (role = shapes.role_of_class(base)) == Role::None;
             ++depth) {
            base = window_.get(base + offsetof(clr::layout::MethodTable, parent));
        }
        shapes.suppose(type, role);
        has_met_new_class_ = true;
        has_met_new_task_ = has_met_new_task_ || role == Role::Task;
        return shapes.plain(role);
    }

    template <class T = Address> T at(Address object, size_t offset) {
        return object != 0 && offset != 0 ? window_.get<T>(object + offset) : T{};
    }
    template <class T = Address> T field(Address object, Field which) {
        return at<T>(object, source_->shapes.offset(which));
    }
    // Zero for no object.
    Address place_of(Address object, Field which) const {
        return object != 0 ? object + source_->shapes.offset(which) : 0;
    }
    Address as(Role role, Address object) { return shape_of(object).role == role ? object : 0; }

    bool is_array(Address object) {
        return (start_of(type_of(object)).flags & clr::layout::MethodTable::kHasItems) != 0;
    }

    // What the offsets of a box's state machine count from.
    Address machine_of(Address box, const Shape& shape) {
        return shape.machine != 0 ? at(box, shape.machine) : box;
    }

    // Of its class alone, without items.
    size_t size_of(Address object) { return start_of(type_of(object)).base_size; }

    // It lasts until the next read. Literals lie outside the heap.
    std::u16string_view text(Address string, size_t longest) {
        const size_t length = std::min<size_t>(at<uint32_t>(string, clr::layout::kLength), longest);
        const uint8_t* bytes = length != 0 && string % sizeof(Address) == 0
                                   ? window_.find(string + clr::layout::kCharacters, 2 * length)
                                   : nullptr;
        return {reinterpret_cast<const char16_t*>(bytes), bytes != nullptr ? length : 0};
    }

private:
    const ContextSource::TypeStart& start_of(Address type) {
        ContextSource::TypeStart& known = (*types_)[mix_bits(type) % types_->size()];
        if (known.type != type || known.edition != source_->shapes.edition() ||
            known.base_size == 0) {
            known = {type, source_->shapes.edition(), window_.get<uint32_t>(type),
                     at<uint32_t>(type, offsetof(clr::layout::MethodTable, base_size))};
        }
        return known;
    }

    bool may_be_type(Address word) const {
        return word % sizeof(Address) == 0 && word >> 32U != 0 && word >> kAddressBits == 0 &&
               !is_in_heap(word);
    }

    ContextSource* source_;
    HeapWindow window_;
    ContextSource::TypeStarts* types_;
    Address heap_start_ = 0;
    uint64_t heap_size_ = 0;
    bool has_met_new_class_ = false;
    bool has_met_new_task_ = false;
};

// The next task above one, or else zero and in `end` why there is none.
Address awaiter_of(ObjectReader& objects, Address object, const Shape& shape, uint16_t& end);

} // namespace clrscope::agent
