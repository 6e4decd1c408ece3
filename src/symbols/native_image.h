#pragma once

#include "base/bytes.h"
#include "base/fd.h"

#include <optional>
#include <string>
#include <vector>

namespace clrscope::symbols {

// A library as the loader would lay it out at address zero, with the bounds of its functions and
// what they refer to. It needs no symbols.
class NativeImage {
public:
    struct Function {
        Address start = 0;
        Address end = 0;
    };
    struct Reference {
        enum Kind : uint8_t { Call, Jump, Pointer };
        Address from = 0; // the start of a function
        Address to = 0;   // likewise, but a Pointer can be to data too
        Kind kind = Call;
    };

    // Nothing if it is no library for this processor, or has no table of its functions.
    static std::optional<NativeImage> read(const Fd& file);

    const std::vector<Function>& functions() const { return functions_; }
    bool starts_function(Address address) const;
    // Of the words that the loader relocates: the address of the first, and the one after the last.
    std::pair<Address, Address> data() const { return data_; }
    // Zero outside the image.
    uint64_t word_at(Address address) const;
    // Empty unless a C string of printable ASCII is there.
    std::string_view text_at(Address address) const;
    bool has_bytes_at(Address address, std::string_view bytes) const;

    // In the order of the code.
    std::vector<Reference> references(const Function& function) const;
    // Null if the address is in none.
    const Function* function_at(Address address) const;

private:
    bool read_functions(Address table);
    void add_x64(const Function& function, std::vector<Reference>& out) const;
    void add_arm64(const Function& function, std::vector<Reference>& out) const;
    void add(Reference reference, std::vector<Reference>& out) const;

    std::string bytes_;
    std::vector<Function> functions_; // in order
    std::vector<bool> is_start_;
    std::pair<Address, Address> data_{UINT64_MAX, 0};
};

} // namespace clrscope::symbols
