#pragma once

#include "os/process.h"

namespace clrscope::jobs {

struct Check {
    enum Verdict : uint8_t { Works, Limited, Fails };

    std::string name;
    Verdict verdict = Works;
    std::string detail = {}; // a sentence
    std::string fix = {};    // likewise
};

// The first of each is whether anything can be recorded. Neither changes or loads anything in a
// process.
std::vector<Check> check_host();
std::vector<Check> check_process(const os::Process& target);

Check check_tracing();
Check check_high_rates(const os::Process& process);

} // namespace clrscope::jobs
