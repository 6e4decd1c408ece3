#include "agent/linux/malloc_totals.h"

#include "base/short_text.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace clrscope::agent {
namespace {

// What mallinfo returns with `unsigned`, and mallinfo2 of glibc 2.33 with `size_t`.
template <class Count> struct Counts {
    Count arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};

// Not every C library has these.
template <class Function> Function* find_function(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

// The sums of all arenas come last.
uint64_t last_size(std::string_view report, std::string_view element) {
    constexpr std::string_view kSize = "size=\"";
    const size_t at = report.find(kSize, report.rfind(element));
    return at != std::string_view::npos ? leading_number(report.data() + at + kSize.size()) : 0;
}

// They have all their digits, but count the free end of each arena as in use.
MallocTotals rough_totals() {
    char* text = nullptr;
    size_t size = 0;
    FILE* stream = open_memstream(&text, &size);
    if (stream == nullptr) {
        return {};
    }
    find_function<int(int, FILE*)>("malloc_info")(0, stream);
    const std::string_view report = fclose(stream) == 0 ? std::string_view(text, size) : "";
    const MallocTotals totals{last_size(report, "<system type=\"current\"") -
                                  last_size(report, "<total type=\"fast\"") -
                                  last_size(report, "<total type=\"rest\""),
                              last_size(report, "<total type=\"mmap\"")};
    std::free(text);
    return totals;
}

// The number nearest to `rough` that has these low bits.
uint64_t widened(unsigned low, uint64_t rough) {
    constexpr uint64_t kWrap = uint64_t{1} << 32U;
    return low + (std::max<uint64_t>(rough + kWrap / 2, low) - low) / kWrap * kWrap;
}

} // namespace

MallocTotals malloc_totals() {
    if (auto* wide = find_function<Counts<size_t>()>("mallinfo2")) {
        const auto counts = wide();
        return {counts.uordblks, counts.hblkhd};
    }
    const auto counts = find_function<Counts<unsigned>()>("mallinfo")();
    const MallocTotals rough = rough_totals();
    return {widened(counts.uordblks, rough.in_arenas), widened(counts.hblkhd, rough.mapped)};
}

} // namespace clrscope::agent
