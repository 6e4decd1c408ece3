#pragma once

#include "agent/resolver.h"
#include "agent/suspensions.h"
#include "clr/bcl/classes.h"
#include "clr/managed_layout.h"

namespace clrscope::agent {

namespace bcl = clr::bcl;

// Reads fields of the class library's objects by name, from the session's thread and while the
// program runs. It writes nothing and runs no managed code.
class ManagedObjects {
public:
    // It has the interface of runtime::Object, so that the walks in clr/bcl serve both. A field of
    // null reads as zero. Names must be constants, since they are remembered by their address.
    struct Object {
        ManagedObjects* all;
        Address address;

        explicit operator bool() const { return address != 0; }
        Object operator[](std::string_view field) const { return {all, value<Address>(field)}; }
        // For a field that not every release has.
        Object if_present(std::string_view field) const {
            return has(field) ? (*this)[field] : Object{all, 0};
        }
        bool has(std::string_view field) const {
            return *this && all->offset_of(address, field, false) != 0;
        }
        // `skip` leads into a field that is a struct.
        template <class T> T value(std::string_view field, size_t skip = 0) const {
            const size_t offset = *this ? all->offset_of(address, field, true) : 0;
            return offset != 0 ? all->read<T>(address + offset + skip) : T{};
        }
        uint32_t length() const {
            return *this ? all->read<uint32_t>(address + clr::layout::kLength) : 0;
        }
        // Those that are not null, of an array of references.
        void for_each_item(const auto& visit) const {
            const uint32_t count = std::min(length(), kMostItems);
            for (uint32_t index = 0; index < count && all->is_valid(); ++index) {
                if (const Object item =
                        all->in(address + clr::layout::kItems + index * sizeof address)) {
                    visit(item);
                }
            }
        }
        Object weak_target() const;
        ShortText<255> text() const;
    };

    ManagedObjects(clr::ProfilerInfo runtime, Resolver& resolver, const Suspensions& suspensions)
        : runtime_(runtime), resolver_(&resolver), suspensions_(&suspensions) {}

    // Around a group of reads. They count only if no object has moved and every field was there.
    bool begin();
    bool is_valid() const { return complete_ && suspensions_->running_epoch() == epoch_; }

    // Null unless the place can be read, and points to an object.
    Object if_object_in(Address place);

    // Zero while it is not loaded. It needs an UnloadHold.
    clr::ModuleId module_named(std::string_view file);
    Object static_field(const bcl::Static& where, clr::ModuleId module);
    // Of the core library.
    Object static_field(const bcl::Static& where);

private:
    static constexpr uint32_t kMostItems = 65'536;

    struct StaticTokens {
        clr::Token field = 0;
        clr::Token method = 0; // any of its class
    };

    template <class T> T read(Address address) {
        const auto value = resolver_->memory().get<T>(address);
        complete_ = complete_ && value;
        return value.value_or(T{});
    }
    Object in(Address slot) { return {this, slot != 0 ? read<Address>(slot) : 0}; }
    size_t offset_of(Address object, std::string_view field, bool is_required);
    StaticTokens find_tokens(clr::ModuleId module, const bcl::Static& where);
    Assemblies& assemblies() { return resolver_->managed().assemblies(); }

    clr::ProfilerInfo runtime_;
    Resolver* resolver_;
    const Suspensions* suspensions_;
    std::optional<uint64_t> epoch_;
    bool complete_ = false;
    clr::ModuleId core_library_ = 0;
    Vec<clr::ModuleId> modules_;
    KeyMap<StaticTokens> statics_; // by the address of their description
    KeyMap<size_t> offsets_;       // by class and name
};

} // namespace clrscope::agent
