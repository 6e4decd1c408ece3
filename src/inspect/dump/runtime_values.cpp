#include "inspect/dump/runtime_values.h"
#include "clr/names.h"
#include "symbols/reflection_names.h"

namespace clrscope::inspect {

std::string plain_arguments(const symbols::RawType& type) {
    std::string text;
    for (const symbols::RawArgument& argument : type.arguments) {
        if (!argument.type.names.empty()) {
            const std::string& name = argument.type.names.back();
            const std::string plain = name.substr(clr::namespace_size(name));
            text += plain.substr(0, plain.find('`')) + " ";
        }
        text += plain_arguments(argument.type);
    }
    return text;
}

heap::ValueSource::Found RuntimeValues::object_at(Address address) {
    const Object object = objects_->at(address);
    return object ? Found{&object.layout(), object.length()} : Found();
}

const heap::Enumeration* RuntimeValues::enumeration(Address method_table) {
    const auto [entry, is_new] = enumerations_.try_emplace(method_table);
    if (is_new) {
        entry->second = read_enumeration(objects_->dac(), method_table);
    }
    return &entry->second;
}

const heap::Type* RuntimeValues::box_of_struct(Address method_table) {
    Object::Class* type =
        is_struct(objects_->dac(), method_table) ? objects_->class_of(method_table) : nullptr;
    return type != nullptr ? &objects_->with_fields(*type) : nullptr;
}

// The runtime tells a variable's type only by its name.
const heap::Type* RuntimeValues::box_of_struct(const std::vector<std::string>& names,
                                               const std::string& arguments) {
    Dac& dac = objects_->dac();
    for (const Address table :
         structs_.empty() ? find_method_tables(dac) : std::vector<Address>()) {
        if (auto type = is_struct(dac, table)
                            ? symbols::parse_reflection_name(dac.reflection_name(table))
                            : std::nullopt;
            type && !type->names.empty()) {
            const std::string last = type->names.back();
            structs_.emplace(last, std::pair(std::move(*type), table));
        }
    }
    const std::pair<symbols::RawType, Address>* found = nullptr;
    for (auto [at, end] = structs_.equal_range(names.empty() ? "" : names.back()); at != end;
         ++at) {
        const symbols::RawType& type = at->second.first;
        if ((names.size() == 1 || type.names == names) && plain_arguments(type) == arguments) {
            if (found != nullptr && csharp_name(found->first, symbols::Spelt::Qualified) !=
                                        csharp_name(type, symbols::Spelt::Qualified)) {
                return nullptr;
            }
            found = &at->second;
        }
    }
    return found != nullptr ? box_of_struct(found->second) : nullptr;
}

} // namespace clrscope::inspect
