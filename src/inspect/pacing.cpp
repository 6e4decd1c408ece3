#include "inspect/pacing.h"

#include "support/progress_line.h"

#include <thread>

namespace clrscope::inspect {

Pacing::Pacing(const os::Process& target, std::function<bool()> is_urgent)
    : target_(&target), is_urgent_(std::move(is_urgent)), allowance_(pool_.size(), usage()) {
    pace_long_steps([this] { pause(); });
}

Pacing::~Pacing() {
    pace_long_steps(nullptr);
}

CpuAllowance::Usage Pacing::usage() const {
    return {monotonic_now(), read_clock(CLOCK_PROCESS_CPUTIME_ID), os::cpu_time_of(*target_),
            pool_.used()};
}

void Pacing::pause() {
    while (true) {
        if (allowance_.is_review_due(monotonic_now())) {
            allowance_.review(usage());
        }
        const Nanos wait = allowance_.pause(monotonic_now(), read_clock(CLOCK_PROCESS_CPUTIME_ID));
        if (wait == 0 || (is_urgent_ && is_urgent_())) {
            return;
        }
        std::this_thread::sleep_for(
            std::chrono::nanoseconds(std::min(wait, CpuAllowance::kReviewPeriod)));
    }
}

} // namespace clrscope::inspect
