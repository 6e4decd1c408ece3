#pragma once

#include "formats/output.h"
#include "profile/analysis.h"

namespace clrscope::reports {

// One period of `top`.
struct TopFrame {
    const profile::Analysis* analysis = nullptr;
    Nanos at = 0;    // since `top` began
    double cpus = 0; // in use, by the kernel's count
    uint64_t resident = 0;
    uint64_t lost = 0;                          // samples and events, in this period
    const profile::Inventory* before = nullptr; // what was on without `top`
    std::vector<std::string> shown;             // the sources and meters whose counters are listed
};

// At most `rows` counters and `rows` methods, and no more than `height` lines in all.
std::vector<std::string> top_lines(const TopFrame& frame, size_t rows, size_t height);
// One line.
void write_top_json(const TopFrame& frame, size_t rows, formats::Output& out);

} // namespace clrscope::reports
