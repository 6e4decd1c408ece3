#pragma once

#include "base/key_map.h"
#include "base/memory.h"
#include "clr/bcl/classes.h"

#include <array>
#include <atomic>

namespace clrscope::agent {

namespace bcl = clr::bcl;
using bcl::Field;
using bcl::kNamedRoles;
using bcl::Role;

// What is known of one class. An offset is zero if there is no such field.
struct Shape {
    Role role = Role::None;
    bool is_learnt = false; // and not only inherited
    bool is_box = false;
    bool is_runtime_task = false;
    // Of a state machine that is an object of its own. The offsets below then count from that.
    uint16_t machine = 0;
    uint16_t state = 0;
    uint16_t connection = 0; // of the method that serves a connection's requests
    uint16_t loop = 0;       // of a worker of Parallel.ForEachAsync: its state
    uint16_t consumer = 0;   // of an iterator
    std::array<uint16_t, 8> awaiters{};
    // Always in the object itself: of a pooled box what awaits it, and of the others their array.
    uint16_t own = 0;

    bool is_job() const { return role == Role::LoopState || role == Role::FileJob; }
    bool is_continuation() const {
        return role == Role::Continuation || role == Role::TaskWaiter || role == Role::SourceWaiter;
    }
};

// Shapes by method table. The session's thread learns them, and meanwhile any thread may enter
// what a class inherits. Zeroed memory knows nothing.
class Shapes {
public:
    // Null if it has not been met.
    const Shape* find(Address type) const {
        for (size_t step = 0; step < kProbes; ++step) {
            const uint64_t entry = index_[(mix_bits(type) + step) % kPlaces].load();
            if (entry >> kNumberBits == type) {
                return &shapes_[entry % kMostShapes];
            }
        }
        return nullptr;
    }

    Role role_of_class(Address type) const {
        for (size_t role = 1; role < kNamedRoles; ++role) {
            if (classes_[role].load() == type) {
                return static_cast<Role>(role);
            }
        }
        return Role::None;
    }

    // Zero until it has been loaded and found.
    Address class_of(Role role) const { return classes_[static_cast<size_t>(role)].load(); }
    bool knows(Role role) const { return class_of(role) != 0; }
    size_t offset(Field field) const { return fields_[static_cast<size_t>(field)].load(); }
    const Shape& plain(Role role) const { return shapes_[static_cast<size_t>(role)]; }

    // It changes whenever a class gets another shape than it had.
    uint32_t edition() const { return edition_.load(); }

    // Also asks the session's thread to learn it.
    void suppose(Address type, Role role) {
        const uint32_t place = wanted_end_.fetch_add(1);
        std::atomic<uint64_t>* entry = place_for(type);
        uint64_t none = 0;
        if (entry != nullptr) {
            entry->compare_exchange_strong(none, (type << kNumberBits) | static_cast<size_t>(role));
        }
        none = 0;
        // It will be asked for again.
        if (!wanted_[place % wanted_.size()].compare_exchange_strong(none, type) &&
            entry != nullptr) {
            entry->store(0);
        }
    }

    // The rest is for the session's thread.
    template <class Visit> void take_wanted(const Visit& visit) {
        for (std::atomic<Address>& wanted : wanted_) {
            if (wanted.load(std::memory_order_relaxed) != 0) {
                visit(wanted.exchange(0));
            }
        }
    }

    void prepare() {
        for (count_ = 0; count_ < kNamedRoles; ++count_) {
            shapes_[count_].role = static_cast<Role>(count_);
        }
    }
    void set_offset(Field field, uint16_t offset) { fields_[static_cast<size_t>(field)] = offset; }
    // After its offsets.
    void set_class(Role role, Address type) {
        classes_[static_cast<size_t>(role)] = type;
        ++edition_;
    }

    // Returns its number, or that of the plain role if there is no room.
    uint32_t add(const Shape& shape) {
        if (count_ == kMostShapes) {
            return shape.role < Role::PooledBox ? static_cast<uint32_t>(shape.role) : 0;
        }
        shapes_[count_] = shape;
        return count_++;
    }

    void put(Address type, uint32_t number) {
        std::atomic<uint64_t>* entry = place_for(type);
        const uint64_t before = (entry != nullptr ? *entry : index_[mix_bits(type) % kPlaces])
                                    .exchange((type << kNumberBits) | number);
        edition_ += before % kMostShapes != number ? 1 : 0;
    }

    // The address of an unloaded class can be used again.
    void forget_classes() {
        std::ranges::for_each(index_, [](auto& entry) { entry = 0; });
        ++edition_;
    }

private:
    static constexpr unsigned kNumberBits = 15;
    static constexpr size_t kMostShapes = size_t{1} << kNumberBits;
    static constexpr size_t kPlaces = 65'536;
    static constexpr size_t kProbes = 8;

    std::atomic<uint64_t>* place_for(Address type) {
        std::atomic<uint64_t>* free = nullptr;
        for (size_t step = kProbes; step-- != 0;) {
            std::atomic<uint64_t>& entry = index_[(mix_bits(type) + step) % kPlaces];
            const uint64_t value = entry.load();
            free = value == 0 ? &entry : free;
            if (value >> kNumberBits == type) {
                return &entry;
            }
        }
        return free;
    }

    std::array<std::atomic<Address>, kNamedRoles> classes_;
    std::array<std::atomic<uint16_t>, static_cast<size_t>(Field::Count)> fields_;
    std::atomic<uint32_t> edition_;
    std::atomic<uint32_t> wanted_end_;
    std::array<std::atomic<Address>, 1024> wanted_;
    std::array<std::atomic<uint64_t>, kPlaces> index_; // a method table and the number of a shape
    uint32_t count_;
    std::array<Shape, kMostShapes> shapes_;
};

} // namespace clrscope::agent
