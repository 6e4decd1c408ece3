#pragma once

#include "base/system.h"
#include "os/process.h"

namespace clrscope::jobs {

struct Check {
    enum Verdict : uint8_t { Works, Limited, Fails };

    std::string name;
    Verdict verdict = Works;
    std::string detail = {}; // a sentence
    std::string fix = {};    // likewise
};

// The name of the check for an attach.
constexpr const char* kAttachCheck = kIsWindows ? "record" : "record, watch";

// The first of each is whether anything can be recorded. Neither changes or loads anything in a
// process.
std::vector<Check> check_host();
std::vector<Check> check_process(const os::Process& target);
// Records a program whose shares of CPU time are known.
std::vector<Check> run_self_test();

Check check_tracing();
Check check_high_rates(const os::Process& process);

} // namespace clrscope::jobs
