#pragma once

#include "base/clock.h"

#include <algorithm>

namespace clrscope::inspect {

// How much CPU time clrscope may take beside a process that is at work: what others leave unused,
// and at least a sixteenth of all.
class CpuAllowance {
public:
    // Each is a total since some fixed time.
    struct Usage {
        Nanos time = 0;
        Nanos own = 0;
        Nanos target = 0;
        Nanos all = 0;
    };
    // The kernel tells the usage of CPUs in steps of 10 ms.
    static constexpr Nanos kReviewPeriod = 100 * kMillisecond;

    CpuAllowance(double cpus, const Usage& start)
        : cpus_(cpus), share_(cpus), reviewed_(start), time_(start.time), own_(start.own) {}

    bool is_review_due(Nanos now) const { return now >= reviewed_.time + kReviewPeriod; }

    void review(const Usage& now) {
        const auto rate = [&](Nanos Usage::* total) {
            return static_cast<double>(static_cast<int64_t>(now.*total - reviewed_.*total)) /
                   static_cast<double>(now.time - reviewed_.time);
        };
        const double others = std::max(rate(&Usage::all) - rate(&Usage::own), 0.0);
        share_ = rate(&Usage::target) < kIdle
                     ? cpus_
                     : std::max(cpus_ - kHiddenDemand * others, kLeastShare * cpus_);
        reviewed_ = now;
    }

    // How long to pause now.
    Nanos pause(Nanos now, Nanos own) {
        const double earned = share_ * to_seconds(now - time_) - to_seconds(own - own_);
        credit_ = share_ < cpus_ ? std::min(credit_ + earned, kMostCredit) : kMostCredit;
        time_ = now;
        own_ = own;
        return static_cast<Nanos>(std::max(-credit_ / share_, 0.0) * static_cast<double>(kSecond));
    }

private:
    static constexpr double kIdle = 0.05;
    static constexpr double kLeastShare = 1.0 / 16;
    // Others may want more than they get while clrscope runs.
    static constexpr double kHiddenDemand = 1.5;
    static constexpr double kMostCredit = 0.02;

    double cpus_;
    double share_; // in CPUs
    Usage reviewed_;
    Nanos time_;
    Nanos own_;
    double credit_ = kMostCredit; // in seconds of CPU time
};

} // namespace clrscope::inspect
