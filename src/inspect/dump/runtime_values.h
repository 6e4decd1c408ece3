#pragma once

#include "heap/place.h"
#include "inspect/dump/code.h"
#include "symbols/csharp_names.h"

namespace clrscope::inspect {

// As `box_of_struct` takes them.
std::string plain_arguments(const symbols::RawType& type);

// Reads values where they are, without a walk of the heap.
class RuntimeValues final : public heap::ValueSource {
public:
    RuntimeValues(Objects& objects, Code& code) : objects_(&objects), code_(&code) {}

    Found object_at(Address address) override;
    std::optional<Address> reference_in(Address slot) override {
        return memory().get<Address>(slot);
    }
    std::optional<Address> target_of_handle(Address handle) override {
        return reference_in(handle);
    }
    Memory& memory() override { return objects_->dac().memory(); }
    const heap::Enumeration* enumeration(Address method_table) override;
    std::string method_at(Address code) override { return code_->name_of_method_at(code); }
    std::string type_at(Address handle) override {
        return name_of_type_handle(objects_->dac(), handle);
    }

    // The layout of its box. Null if no such struct is loaded.
    const heap::Type* box_of_struct(Address method_table);
    // `names` are as metadata has them, and may lack the outer ones. `arguments` are the plain
    // names of all types among its type arguments, in their order, as in "List Int32 ".
    const heap::Type* box_of_struct(const std::vector<std::string>& names,
                                    const std::string& arguments);

private:
    Objects* objects_;
    Code* code_;
    std::map<Address, heap::Enumeration> enumerations_;
    std::multimap<std::string, std::pair<symbols::RawType, Address>> structs_; // by their last name
};

} // namespace clrscope::inspect
