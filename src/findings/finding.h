#pragma once

#include "profile/analysis.h"

namespace clrscope::findings {

struct Finding {
    std::string kind;
    std::string message;
};

// What the reader must know beside the figures: first what is wrong with the program, then what
// is wrong with the measurement.
std::vector<Finding> find_all(const profile::Analysis& analysis);

// The rules, each in a file of its own.
void find_throttling(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_runtime_overhead(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_measurement_gaps(const profile::Analysis& analysis, std::vector<Finding>& out);
void find_missing_symbols(const profile::Analysis& analysis, std::vector<Finding>& out);

} // namespace clrscope::findings
