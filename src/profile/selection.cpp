#include "profile/selection.h"

#include "os/parallel.h"
#include "profile/process_names.h"
#include "profile/request_choice.h"
#include "profile/scopes.h"
#include "support/error.h"
#include "support/text.h"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <set>

namespace clrscope::profile {
namespace {

constexpr size_t kMostNamesListed = 20;

std::string choose_metric(const Profile& profile, const std::string& wanted) {
    const auto& recorded = profile.settings.metrics;
    if (wanted.empty() && !recorded.empty()) {
        return recorded.front();
    }
    if (profile.import && recorded.empty()) {
        fail("this trace has no samples, allocations, GCs, waits or exceptions. `clrscope events` "
             "lists what it has.");
    }
    if (profile.import && std::ranges::count(recorded, wanted) == 0) {
        fail("this file has no metric '{}'; it has: {}.{}", wanted, fmt::join(recorded, ", "),
             profile.import.format != "etl" ? ""
             : wanted == kWallMetric        ? " Collect with `PerfView /ThreadTime`."
                                     : " The events for it were not collected, or did not occur.");
    }
    if (std::ranges::count(recorded, wanted) == 0) {
        const Metric* known = find_metric(wanted);
        fail("this recording has no metric '{}'; it has: {}.{}", wanted, fmt::join(recorded, ", "),
             known != nullptr ? fmt::format(" Record again with {}.", known->flag) : "");
    }
    return wanted;
}

void choose_processes(const Profile& profile, const std::string& pattern, Selection& selection) {
    std::set<std::string> names;
    std::set<std::string> managed;
    profile.processes.for_each([&](ProcessId id, const Process& process) {
        const std::string name =
            fmt::format("{} ({})", program_name(process.arguments), process.pid);
        names.insert(name);
        if (!process.runtime.empty()) {
            managed.insert(name);
        }
        if (pattern.empty() && is_sdk_tool(process.arguments)) {
            selection.tools_left_out.push_back(id);
        } else if (pattern.empty() || matches_process(pattern, process.pid, process.arguments)) {
            selection.processes.push_back(id);
        }
    });
    if (selection.processes.empty()) {
        selection.processes.swap(selection.tools_left_out);
    }
    if (selection.processes.empty() && !pattern.empty()) {
        fail("no process matches '{}'. The recording has: {}.", pattern,
             some_of(managed.empty() || names.size() <= kMostNamesListed ? names : managed));
    }
}

Table<ThreadId, uint8_t> choose_threads(const Profile& profile, const std::string& pattern,
                                        const std::vector<ProcessId>& processes) {
    Table<ThreadId, uint8_t> chosen(profile.threads.size());
    std::set<std::string> names;
    bool any = false;
    profile.threads.for_each([&](ThreadId id, const Thread& thread) {
        if (!std::ranges::binary_search(processes, thread.process)) {
            return;
        }
        names.insert(thread.name);
        if (pattern.empty() || pattern == std::to_string(thread.tid) ||
            matches_glob(pattern, thread.name)) {
            chosen[id] = 1;
            any = true;
        }
    });
    if (!any && !pattern.empty()) {
        fail("no thread matches '{}'. Threads with samples: {}.", pattern, some_of(names));
    }
    return chosen;
}

// The part of a Weight that samples of time have. Millions are added, so it is kept small.
struct Sum {
    uint64_t total = 0;
    uint64_t blocked = 0;
    uint64_t samples = 0;

    void add(const Sum& other) {
        total += other.total;
        blocked += other.blocked;
        samples += other.samples;
    }
    Weight weight() const { return {total, blocked, samples}; }
};

// A blocked sample counts with the part of it that lies in the range.
Sum part_within(const Sample& sample, Nanos from, Nanos to) {
    if (!sample.blocked) {
        return sample.time >= from && sample.time < to ? Sum{sample.weight, 0, sample.count}
                                                       : Sum{};
    }
    const Nanos start = elapsed(sample.weight, sample.time);
    if (start >= from && sample.time <= to) {
        return {sample.weight, sample.weight, sample.count};
    }
    const Nanos part = elapsed(std::max(start, from), std::min(sample.time, to));
    const double share =
        part == 0 ? 0 : static_cast<double>(part) / static_cast<double>(sample.weight);
    return {part, part, static_cast<uint64_t>(std::ceil(share * sample.count))};
}

// Gives each stack that has a sample its place. Returns for each stack the place of its samples,
// which is zero if they are of other requests.
Table<StackId, uint32_t> add_sampled_stacks(const Profile& profile, const SampleBlocks& blocks,
                                            Selection& selection) {
    std::vector<std::atomic<bool>> is_sampled(profile.stacks.size());
    os::in_parallel(blocks.size(), [&](size_t block, size_t) {
        for (const Sample& sample : blocks[block]) {
            // Writing each time would pass the line from one processor's cache to the next.
            if (auto& flag = is_sampled[index_of(sample.stack)];
                !flag.load(std::memory_order_relaxed)) {
                flag.store(true, std::memory_order_relaxed);
            }
        }
    });
    Table<StackId, uint32_t> places(profile.stacks.size());
    profile.stacks.for_each([&](StackId id, const Stack&) {
        if (const Context context = profile.context_of(id);
            is_sampled[index_of(id)] && selection.takes(context)) {
            places[id] = selection.by_stack.add(selection.shown(id, context));
        }
    });
    return places;
}

void add_samples(const Profile& profile, Selection& selection) {
    struct Sums {
        std::vector<Sum> by_stack; // by its place
        Table<ThreadId, Sum> by_thread;
    };
    const auto blocks = profile.samples.find(selection.metric);
    if (blocks == profile.samples.end()) {
        return;
    }
    const auto place_of = add_sampled_stacks(profile, blocks->second, selection);
    size_t samples = 0;
    for (const auto& block : blocks->second) {
        samples += block.size();
    }
    const size_t places = selection.by_stack.place_count();
    // Each part has sums of its own, and those must take less room than its samples.
    std::vector<Sums> parts(std::clamp<size_t>(samples / places / 4, 1, os::lane_count()));
    const auto add_block = [&](size_t block, Sums& sums) {
        const Nanos from = selection.from;
        const Nanos to = selection.to;
        for (const Sample& sample : blocks->second[block]) {
            const uint32_t place = place_of[sample.stack];
            // Threads take turns at random, so a branch on them would mostly be guessed wrong.
            const uint64_t passes =
                uint64_t{selection.threads[sample.thread]} * std::min(place, 1U);
            const Sum own = !sample.blocked && sample.time >= from && sample.time < to
                                ? Sum{sample.weight, 0, sample.count}
                                : part_within(sample, from, to);
            const Sum part{own.total * passes, own.blocked * passes, own.samples * passes};
            sums.by_stack[place].add(part);
            sums.by_thread[sample.thread].add(part);
        }
    };
    os::in_parallel(parts.size(), [&](size_t part, size_t) {
        parts[part] = {std::vector<Sum>(places), Table<ThreadId, Sum>(profile.threads.size())};
        for (size_t block = part; block < blocks->second.size(); block += parts.size()) {
            add_block(block, parts[part]);
        }
    });
    for (const Sums& sums : parts) {
        for (size_t place = 1; place < places; ++place) {
            selection.by_stack.at(place) += sums.by_stack[place].weight();
        }
        sums.by_thread.for_each([&](ThreadId id, const Sum& sum) {
            selection.by_thread[id] += sum.weight();
            selection.weight += sum.weight();
        });
    }
}

template <class Visit>
void visit_if_taken(const Profile& profile, const Selection& selection, Selected each,
                    const Visit& visit) {
    each.context = profile.context_of(each.stack);
    each.stack = selection.shown(each.stack, each.context);
    if (selection.takes(each.context)) {
        visit(each);
    }
}

template <class Visit>
void for_each_row(const Profile& profile, const Selection& selection, const Visit& visit) {
    for (const Allocation& allocation : profile.allocations) {
        if (selection.counts(allocation)) {
            visit_if_taken(
                profile, selection,
                {allocation.time, allocation.thread, allocation.stack, weight_of(allocation), {}},
                visit);
        }
    }
    for (const Throw& each : profile.throws) {
        if (selection.metric == kExceptionsMetric && selection.takes(each.thread, each.time)) {
            visit_if_taken(
                profile, selection,
                {each.time, each.thread, each.stack, Weight{each.count, 0, each.count}, {}}, visit);
        }
    }
}

} // namespace

std::string some_of(const std::set<std::string>& names) {
    const auto end =
        std::next(names.begin(), static_cast<long>(std::min(names.size(), kMostNamesListed)));
    return fmt::format("{}{}", fmt::join(names.begin(), end, ", "),
                       end != names.end() ? ", …" : "");
}

// Each was picked with the chance size / bytes, and apart from the others.
Weight weight_of(const Allocation& allocation) {
    const auto bytes = static_cast<double>(allocation.bytes);
    const auto size = static_cast<double>(allocation.size);
    return {allocation.bytes, 0, allocation.count, allocation.count * bytes / size,
            bytes * (bytes - size)};
}

bool Selection::counts(const Allocation& allocation) const {
    if (!takes(allocation.thread, allocation.time)) {
        return false;
    }
    if (metric == kAllocMetric) {
        return allocation.counted;
    }
    return metric == (allocation.is_native() ? kNativeMetric : kLiveMetric) &&
           allocation.is_live_at(to);
}

Selection select_threads(const Profile& profile, const Filter& filter) {
    if (profile.import.only_stacks && filter.limits_time()) {
        fail("this file has stacks without times. Leave out --from and --to.");
    }
    Selection selection;
    selection.whole_processes = filter.thread.empty() && !filter.limits_time();
    choose_processes(profile, filter.process, selection);
    selection.threads = choose_threads(profile, filter.thread, selection.processes);
    selection.from = filter.from;
    selection.to = filter.to;
    return selection;
}

Selection select(const Profile& profile, const Filter& filter) {
    std::string metric =
        choose_metric(profile, filter.stall != 0 ? std::string(kStallsMetric) : filter.metric);
    Selection selection = select_threads(profile, filter);
    selection.metric = std::move(metric);
    selection.is_logical = !filter.is_physical;
    choose_requests(profile, filter, selection);
    choose_scopes(profile, filter, selection);
    selection.by_stack = StackValues<Weight>(profile.stacks.size());
    selection.by_thread = Table<ThreadId, Weight>(profile.threads.size());
    const auto add = [&](const Selected& each) {
        selection.by_stack.at(selection.by_stack.add(each.stack)) += each.weight;
        selection.by_thread[each.thread] += each.weight;
        selection.weight += each.weight;
    };
    for_each_row(profile, selection, add);
    add_samples(profile, selection);
    return selection;
}

void for_each_selected(const Profile& profile, const Selection& selection,
                       const SelectedVisitor& visit) {
    for_each_row(profile, selection, visit);
    for_each_sample(profile, selection.metric, [&](const Sample& sample) {
        const Sum part = part_within(sample, selection.from, selection.to);
        if (selection.threads[sample.thread] != 0 && part.total != 0) {
            visit_if_taken(profile, selection,
                           {std::min(sample.time, selection.to),
                            sample.thread,
                            sample.stack,
                            part.weight(),
                            {}},
                           visit);
        }
    });
}

ProcessTotals totals_of(const Profile& profile, const Selection& selection) {
    ProcessTotals sum;
    for (const ProcessId id : selection.processes) {
        const ProcessTotals& own = profile.processes[id].totals;
        sum.end = std::max(sum.end, own.end);
        for (const auto counter :
             {&ProcessTotals::kernel_cpu, &ProcessTotals::agent_cpu, &ProcessTotals::lost_samples,
              &ProcessTotals::lost_cpu, &ProcessTotals::skipped_threads, &ProcessTotals::tick_cpu,
              &ProcessTotals::kernel_tick_cpu, &ProcessTotals::small_stack_threads,
              &ProcessTotals::taken_signals, &ProcessTotals::taken_signal_cpu}) {
            sum.*counter += own.*counter;
        }
        // Processes that share a control group each report all of its throttling.
        if (own.throttled_time > sum.throttled_time) {
            sum.limit_periods = own.limit_periods;
            sum.throttled_periods = own.throttled_periods;
            sum.throttled_time = own.throttled_time;
        }
    }
    return sum;
}

} // namespace clrscope::profile
