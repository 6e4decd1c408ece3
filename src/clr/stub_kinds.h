#pragma once

// Private: the machine code of the stubs that the runtime generates, which no interface names.

#include "base/memory.h"
#include "base/processor.h"

#include <charconv>

namespace clrscope::clr {

namespace detail {

struct StubShape {
    std::string_view kind;
    std::string_view start; // in hexadecimal, with ".." for any byte
    uint8_t size;           // at most
    uint8_t alignment = 1;
};

// One that ends like another stub comes before that.
constexpr auto kStubShapesX64 = std::to_array<StubShape>({
    {"call counting", "488b05........66ff08", 24},
    {"method entry", "ff25........4c8b15", 20},
    {"method entry", "4c8b15........ff25", 13},
    {"interface dispatch", "48b8................483907", 40},
    {"interface dispatch", "488b075249ba", 110},
    {"interface dispatch", "9048b8................50", 24},
    {"virtual call", "488b07488b40..ff", 16},
    {"virtual call", "488b07488b80........ff", 18},
    {"write barrier", "488937", 240, 16},
    {"unboxing", "4883c708", 16},
    {"delegate call", "4c8bdf", 48, 4},
    {"delegate call", "4989fb", 48, 4},
    {"generic lookup", "488b47..488b", 48},
    {"generic lookup", "488b87........488b", 56},
    {"ReadyToRun helper", "4889fe48bf", 18},
    {"ReadyToRun helper", "48bf................e9", 15},
    {"ReadyToRun helper", "48be................e9", 15},
    {"ReadyToRun helper", "48b8................c3", 11},
    {"jump", "48b8................ffe0", 12},
});

constexpr auto kStubShapesArm64 = std::to_array<StubShape>({
    {"method entry", "..00..5860011fd6..00..58..00..5860011fd6", 24, 4},
    {"method entry", "..00..58..00..5840011fd6", 12, 4},
});

inline bool has_shape(Bytes code, std::string_view shape) {
    for (size_t index = 0; index < shape.size() / 2; ++index) {
        uint8_t byte = 0;
        const char* digits = shape.data() + 2 * index;
        if (index == code.size() ||
            (std::from_chars(digits, digits + 2, byte, 16).ptr != digits && byte != code[index])) {
            return false;
        }
    }
    return true;
}

} // namespace detail

constexpr std::string_view kPrecompiledStub = "ReadyToRun import";

// Of the stub that holds this address.
inline std::string_view stub_kind(Memory& memory, Address address) {
    constexpr size_t kBefore = 240;
    std::array<uint8_t, kBefore + 32> bytes{};
    Address low = address - kBefore;
    size_t size = memory.read_some(low, bytes);
    if (size == 0) {
        low = address / kSmallestPage * kSmallestPage;
        size = memory.read_some(low, bytes);
    }
    using Shapes = std::span<const detail::StubShape>;
    for (const auto& shape : kIsArm64 ? Shapes(detail::kStubShapesArm64) : detail::kStubShapesX64) {
        for (Address start = std::max(low, address + 1 - shape.size);
             start <= address && start - low < size; ++start) {
            if (start % shape.alignment == 0 &&
                detail::has_shape(Bytes(bytes).first(size).subspan(start - low), shape.start)) {
                return shape.kind;
            }
        }
    }
    return "other";
}

} // namespace clrscope::clr
