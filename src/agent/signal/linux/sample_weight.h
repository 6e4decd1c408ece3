#pragma once

// Which of a thread's signals give a sample, and what it weighs. All run on that thread.

#include "agent/signal/sampler.h"

namespace clrscope::agent {

// Both return the CPU time that a sample taken now stands for, or zero if none is due.
Nanos on_tick(const Sampler& sampler, SampledThread& thread);
// `is_last` if the event has used up its credit.
Nanos on_perf_signal(const Sampler& sampler, SampledThread& thread, bool is_last);

// Corrects that time by the thread's exact clock, which reads `cpu`. Zero drops the sample.
Nanos weigh_sample(Sampler& sampler, SampledThread& thread, bool is_perf, Nanos period, Nanos cpu);

// Whether a perf event for this thread alone would have cost more than those of all threads may.
bool is_perf_event_too_costly(const SwitchCount& from, const SwitchCount& to);
// Pauses or resumes the thread's perf event, by what it costs.
void review_perf_event(Sampler& sampler, SampledThread& thread, Nanos cpu, Nanos now);

} // namespace clrscope::agent
