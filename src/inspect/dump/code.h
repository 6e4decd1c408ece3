#pragma once

#include "clr/bcl/reflection.h"
#include "runtime/objects.h"
#include "unwind/rules.h"

namespace clrscope::inspect {

using namespace runtime;

// What the code at an address is, and how to get to its caller.
class Code {
public:
    // `libraries` are by address.
    Code(Dac& dac, const std::vector<process::Module>& libraries)
        : dac_(&dac), libraries_(&libraries) {}

    const process::Module* library_at(Address address) const;
    bool is_in_runtime(Address address) const;
    std::optional<abi::CodeHeaderData> body_at(Address address);

    // A native one is not named yet.
    const process::Frame& frame_at(Address address);
    process::Frame frame_of_method(Address method);
    // The same for where a call goes, which may be the stub in front of a method.
    process::Frame frame_of_target(Address address);
    // Empty if no managed method is there.
    std::string name_of_method_at(Address address);
    // The method of a delegate, or its type if that is not found.
    std::string name_of_delegate(const Object& delegate);

    // `address` is inside the instruction. Unknown if no table describes it.
    unwind::Rule rule_at(Address address, bool is_interrupted);
    // Of managed code, or of a library of Windows.
    std::optional<unwind::ManagedBody> tables_at(Address address);

private:
    const clr::PeImage* image_at(Address address);
    const clr::PeImage* unpacked_image_at(Address address);
    unwind::Rule managed_rule_at(Address address, bool is_interrupted);

    Dac* dac_;
    const std::vector<process::Module>* libraries_;
    std::vector<clr::PeImage> images_;
    std::map<Address, process::Frame> frames_;
    std::map<std::pair<Address, bool>, unwind::Rule> rules_;
};

} // namespace clrscope::inspect
