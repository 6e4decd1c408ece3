#pragma once

#include "agent/resolver.h"
#include "agent/suspensions.h"
#include "clr/managed_layout.h"

namespace clrscope::agent {

// Reads fields of the class library's objects by name, from the session's thread and while the
// program runs. It writes nothing and runs no managed code. A field of null reads as zero.
class ManagedObjects {
public:
    struct Static {
        std::string_view type; // with its namespace, unless it is nested
        std::string_view field;

        clr::Token method_token = 0;
        clr::Token field_token = 0;
    };

    ManagedObjects(clr::ProfilerInfo runtime, Resolver& resolver, const Suspensions& suspensions)
        : runtime_(runtime), resolver_(&resolver), suspensions_(&suspensions) {}

    // Around a group of reads. They count only if no object has moved and every field was there.
    bool begin();
    bool is_valid() const { return complete_ && suspensions_->calm() == calm_; }

    // Zero while it is not loaded. Other modules need an UnloadHold.
    clr::ModuleId core_library();
    clr::ModuleId module_named(std::string_view file);

    // A field that has been renamed between versions is given as "old|new".
    Address reference(clr::ModuleId module, Static& where);
    Address reference(Address object, std::string_view field) {
        return value<Address>(object, field);
    }
    // `skip` leads into a field that is a struct.
    template <class T> T value(Address object, std::string_view field, size_t skip = 0) {
        const size_t offset = object != 0 ? offset_of(object, field) : 0;
        return offset != 0 ? read<T>(object + offset + skip) : T{};
    }
    uint32_t length(Address array) {
        return array != 0 ? read<uint32_t>(array + clr::layout::kLength) : 0;
    }
    // Those that are not null, of an array of references.
    template <class Visit> void for_each_item(Address array, const Visit& visit) {
        const uint32_t count = std::min(length(array), kMostItems);
        for (uint32_t index = 0; index < count && is_valid(); ++index) {
            if (const auto item =
                    read<Address>(array + clr::layout::kItems + index * sizeof array)) {
                visit(item);
            }
        }
    }
    Address weak_target(Address weak_reference);
    ShortText<255> text(Address string);

private:
    static constexpr uint32_t kMostItems = 65'536;

    template <class T> T read(Address address) {
        const auto value = resolver_->memory().get<T>(address);
        complete_ = complete_ && value;
        return value.value_or(T{});
    }
    size_t offset_of(Address object, std::string_view field);
    size_t find_offset(clr::ClassId type, std::string_view field);
    void find_tokens(clr::ModuleId module, Static& where);
    Assemblies& assemblies() { return resolver_->managed().assemblies(); }

    clr::ProfilerInfo runtime_;
    Resolver* resolver_;
    const Suspensions* suspensions_;
    std::optional<uint64_t> calm_;
    bool complete_ = false;
    clr::ModuleId core_library_ = 0;
    Vec<clr::ModuleId> modules_;
    Vec<clr::FieldOffset> fields_;
    KeyMap<size_t> offsets_; // by class and name
};

} // namespace clrscope::agent
