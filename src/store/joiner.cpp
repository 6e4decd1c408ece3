#include "store/joiner.h"

#include <ranges>

namespace clrscope::store {
namespace {

using namespace profile;

// A new session of the agent follows the old one within this.
constexpr Nanos kLongestSeam = kSecond;

// The new ids of a table's rows, found as they are first wanted.
template <class Id> class Renumbering {
public:
    explicit Renumbering(size_t size) : ids_(size, kUnknown) {}

    bool knows(Id id) const { return ids_[id] != kUnknown; }
    template <class Find> Id of(Id id, const Find& find) {
        return knows(id) ? ids_[id] : ids_[id] = find();
    }

private:
    static constexpr Id kUnknown{UINT32_MAX};

    Table<Id, Id> ids_;
};

// Calls `visit(time)` for every time in it, with a reference.
template <class Visit> void for_each_time(Profile& profile, const Visit& visit) {
    for (Process& process : profile.processes) {
        visit(process.start);
        visit(process.totals.end);
    }
    for (Request& request : profile.requests) {
        if (request.is_timed) {
            visit(request.start);
        }
    }
    for (auto& [metric, blocks] : profile.samples) {
        for (Sample& sample : blocks | std::views::join) {
            visit(sample.time);
        }
    }
    for_each_timeline(profile, [&](auto& rows) {
        std::ranges::for_each(rows, [&](auto& row) { visit(row.time); });
    });
}

} // namespace

class Joiner::Part {
public:
    Part(Joiner& joiner, const Profile& from)
        : joiner_(&joiner), builder_(&joiner.builder_), from_(&from), to_(&builder_->profile()),
          origin_(from.settings.unix_start), threads_(from.threads.size()),
          functions_(from.functions.size()), locations_(from.locations.size()),
          stacks_(from.stacks.size()), requests_(from.requests.size()) {
        for (Process process : from.processes) {
            process.start += origin_;
            process.totals.end = std::max(process.totals.end + origin_, process.start);
            processes_.add(joiner.join(process));
        }
    }

    void copy() {
        for (const auto& [metric, blocks] : from_->samples) {
            SampleBlocks& target = to_->samples[metric];
            for (const Sample& sample : blocks | std::views::join) {
                builder_->add(target, moved(sample));
            }
        }
        const auto append = [&](auto... rows) {
            (std::ranges::transform(from_->*rows, std::back_inserter(to_->*rows),
                                    [&](const auto& row) { return moved(row); }),
             ...);
        };
        append(&Profile::allocations, &Profile::collections, &Profile::events, &Profile::waits,
               &Profile::throws, &Profile::pool_states, &Profile::counters, &Profile::operations,
               &Profile::queued_work);
        from_->requests.for_each([&](RequestId id, const Request& row) {
            if (row.is_timed) {
                request(id);
            }
        });
        for (const Inlining& each : from_->inlinings) {
            if (functions_.knows(each.caller)) {
                joiner_->inlinings_.insert(
                    {function(each.caller), function(each.callee), each.certain});
            }
        }
    }

private:
    template <class Row> Row moved(Row row) {
        row.time += origin_;
        if constexpr (requires { row.thread; }) {
            row.thread = thread(row.thread);
        } else {
            row.process = processes_[row.process];
        }
        if constexpr (requires { row.stack; }) {
            row.stack = stack(row.stack);
        }
        move_rest(row);
        return row;
    }

    static void move_rest(const auto&) {}
    // The first of a part lists all regions, and not what has changed.
    void move_rest(Collection& row) {
        const ProcessId process = to_->threads[row.thread].process;
        RegionMap& known = joiner_->regions_[process];
        if (collected_.insert(process).second) {
            std::vector<Region> gone;
            for (const auto& [start, region] : known.regions()) {
                gone.push_back({start, 0, 0, region.generation});
            }
            row.changed_regions.insert(row.changed_regions.begin(), gone.begin(), gone.end());
        }
        known.advance(row);
    }
    void move_rest(Event& row) { move_texts(row.name, row.detail); }
    void move_rest(Counter& row) { move_texts(row.name, row.unit); }
    void move_rest(QueuedWork& row) { row.request = request(row.request); }
    void move_rest(Throw& row) {
        move_texts(row.message);
        row.catcher = stack(row.catcher);
    }
    void move_texts(auto&... ids) { ((ids = builder_->text(from_->texts[ids])), ...); }

    ThreadId thread(ThreadId id) {
        return threads_.of(id, [&] {
            Thread row = from_->threads[id];
            row.process = processes_[row.process];
            const auto [place, is_new] =
                joiner_->threads_.try_emplace({row.process, row.tid, row.name});
            return is_new ? place->second = to_->threads.add(row) : place->second;
        });
    }

    FunctionId function(FunctionId id) {
        return functions_.of(id, [&] {
            Function row = from_->functions[id];
            row.module = builder_->module(from_->modules[row.module]);
            return builder_->function(row);
        });
    }

    LocationId location(LocationId id) {
        return locations_.of(id, [&] {
            Location row = from_->locations[id];
            // Each part numbers its code in its own way.
            row.code = CodeId::None;
            row.code_offset = 0;
            for (Frame& frame : row.frames) {
                frame.function = function(frame.function);
                frame.file = builder_->file(from_->files[frame.file].path,
                                            from_->files[frame.file].checksum);
            }
            return builder_->location(row);
        });
    }

    RequestId request(RequestId id) {
        return id == RequestId::None ? id : requests_.of(id, [&] {
            Request row = from_->requests[id];
            row.process = processes_[row.process];
            row.start += row.is_timed ? origin_ : 0;
            move_texts(row.endpoint);
            return to_->requests.add(row);
        });
    }

    ScopeId scope(ScopeId id) {
        if (id == ScopeId::None) {
            return id;
        }
        const auto [place, is_new] = joiner_->scopes_.try_emplace(from_->scopes[id]);
        return is_new ? place->second = to_->scopes.add(place->first) : place->second;
    }

    // Without its context.
    StackId plain(StackId id) {
        unknown_.clear();
        for (; id != StackId::Empty && !stacks_.knows(id); id = from_->stacks[id].parent) {
            unknown_.push_back(id);
        }
        StackId known = stacks_.of(id, [] { return StackId::Empty; });
        for (const StackId each : unknown_ | std::views::reverse) {
            known = stacks_.of(each, [&] {
                return builder_->under(known, location(from_->stacks[each].location));
            });
        }
        return known;
    }

    StackId stack(StackId id) {
        const Context context = from_->context_of(id);
        if (context == Context{}) {
            return plain(id);
        }
        const auto [place, is_new] = variants_.try_emplace(id);
        if (is_new) {
            const Context own{plain(context.logical), request(context.request), context.span,
                              scope(context.scope)};
            place->second = to_->add_variant(to_->stacks[plain(id)], own);
        }
        return place->second;
    }

    Joiner* joiner_;
    formats::ProfileBuilder* builder_;
    const Profile* from_;
    Profile* to_;
    Nanos origin_;
    Table<ProcessId, ProcessId> processes_;
    Renumbering<ThreadId> threads_;
    Renumbering<FunctionId> functions_;
    Renumbering<LocationId> locations_;
    Renumbering<StackId> stacks_;
    Renumbering<RequestId> requests_;
    absl::flat_hash_map<StackId, StackId> variants_;
    std::set<ProcessId> collected_;
    std::vector<StackId> unknown_;
};

// After a break a process gets a new row, so that rates are of the time that was recorded.
ProcessId Joiner::join(const Process& process) {
    auto& rows = builder_.profile().processes;
    const auto [place, is_new] = processes_.try_emplace(process.labels);
    if (is_new || process.labels.empty() ||
        process.start > rows[place->second].totals.end + kLongestSeam) {
        return place->second = rows.add(process);
    }
    Process& whole = rows[place->second];
    const Process before = std::exchange(whole, process);
    whole.start = std::min(whole.start, before.start);
    whole.totals.end = std::max(whole.totals.end, before.totals.end);
    whole.cpu_before_start = before.cpu_before_start;
    for_each_counter(whole, before, [](uint64_t& sum, uint64_t more) { sum += more; });
    return place->second;
}

void Joiner::add(const Profile& part) {
    Profile& whole = builder_.profile();
    Settings& settings = whole.settings;
    if (whole.processes.size() == 0) {
        settings = part.settings;
    } else if (settings.metrics != part.settings.metrics && whole.import.remarks.empty()) {
        builder_.remark(
            {"different-settings",
             "Not all of this was watched with the same flags, so a metric may cover only "
             "a part of it. Narrow it with --since or --label."});
    }
    for (const std::string& metric : part.settings.metrics) {
        if (std::ranges::count(settings.metrics, metric) == 0) {
            settings.metrics.push_back(metric);
        }
    }
    settings.has_awaiters = settings.has_awaiters || part.settings.has_awaiters;
    settings.has_requests = settings.has_requests || part.settings.has_requests;
    settings.has_wall_contexts = settings.has_wall_contexts && part.settings.has_wall_contexts;
    whole.recorder_cpu += part.recorder_cpu;
    Part(*this, part).copy();
}

void Joiner::clip() {
    Profile& whole = builder_.profile();
    Table<ThreadId, Nanos> first_seen(whole.threads.size(), kNever);
    for_each_sample(whole, kWallMetric, [&](const Sample& sample) {
        first_seen[sample.thread] =
            std::min(first_seen[sample.thread], elapsed(sample.weight, sample.time));
    });
    for (Wait& wait : whole.waits) {
        const Nanos start = first_seen[wait.thread] != kNever
                                ? first_seen[wait.thread]
                                : whole.processes[whole.threads[wait.thread].process].start;
        const Nanos early = elapsed(wait.time, start);
        wait.time += early;
        wait.duration = elapsed(early, wait.duration);
    }
    for (Request& request : whole.requests) {
        if (request.is_timed && request.start < whole.processes[request.process].start) {
            request.is_timed = false;
            request.start = request.duration = 0;
        }
    }
}

Profile Joiner::finish() {
    Profile& whole = builder_.profile();
    Nanos origin = UINT64_MAX;
    for_each_time(whole, [&](Nanos time) { origin = std::min(origin, time); });
    for_each_sample(whole, kWallMetric, [&](const Sample& sample) {
        origin = std::min(origin, elapsed(sample.blocked ? sample.weight : 0, sample.time));
    });
    for_each_time(whole, [&](Nanos& time) { time -= origin; });
    whole.settings.unix_start = origin;
    whole.inlinings.assign(inlinings_.begin(), inlinings_.end());
    return std::move(whole);
}

} // namespace clrscope::store
