#include "profile/operations.h"

#include "clr/bcl/clients.h"
#include "support/text.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

namespace clrscope::profile {
namespace {

// What its frames tell of an operation.
enum class Calling : uint8_t { AsRecorded, Blocking, NotBlocking };

class CallingWays {
public:
    explicit CallingWays(const Profile& profile) : profile_(&profile) {}

    bool is_blocking(const Operation& row) {
        const auto [place, is_new] =
            known_.try_emplace(profile_->stacks[logical_stack(*profile_, row.stack)].parent);
        if (is_new) {
            place->second = way_of(place->first);
        }
        return place->second == Calling::AsRecorded ? row.is_blocking
                                                    : place->second == Calling::Blocking;
    }

private:
    Calling way_of(StackId stack) const {
        namespace bcl = clr::bcl;
        // An async call also ends before it returns, if the answer comes quickly.
        bool follows_user = false;
        bool is_async_call = false;
        for (const Frame& frame : frames_of(*profile_, stack)) {
            const Function& function = profile_->functions[frame.function];
            const std::string_view name = function.name;
            if (function.kind == FunctionKind::Managed) {
                const bool is_user = own_category(*profile_, function) == Category::User;
                if (std::exchange(follows_user, is_user) && !is_user) {
                    is_async_call = name.ends_with("Async") || contains(name, "Async<") ||
                                    contains(name, "Async(");
                }
            }
            if (std::ranges::count(bcl::kBlockingCalls, name.substr(0, name.find_first_of("<("))) !=
                0) {
                return Calling::Blocking;
            }
            if (name.starts_with(bcl::kAsyncFileWork) ||
                name.starts_with(bcl::kInProcessDatabase)) {
                return Calling::NotBlocking;
            }
        }
        return is_async_call ? Calling::NotBlocking : Calling::AsRecorded;
    }

    const Profile* profile_;
    absl::flat_hash_map<StackId, Calling> known_;
};

// As the metric has it: with its part in the selected range.
Nanos part_in(const Selection& selection, const Operation& row) {
    return Span{row.time, row.time + row.duration}.within({selection.from, selection.to}).length();
}

void add_rows(const Analysis& analysis, CallingWays& ways, OperationSite& own) {
    const Profile& profile = analysis.profile;
    std::vector<Nanos> durations;
    absl::flat_hash_map<RequestId, uint64_t> by_request;
    for (const Operation* row : own.rows) {
        const Nanos time = part_in(analysis.selection, *row);
        durations.push_back(row->duration / row->count);
        if (durations.back() >= own.longest) {
            own.longest = durations.back();
            own.stack = logical_stack(profile, row->stack);
        }
        own.total += time;
        own.count += row->count;
        own.failures += row->failures;
        own.unfinished += row->is_unfinished ? 1 : 0;
        own.connections += row->connections;
        own.queue += row->queue;
        own.dns += row->dns;
        own.connect += row->connect;
        own.tls += row->tls;
        own.reading += row->reading;
        if (ways.is_blocking(*row)) {
            own.blocking += row->count;
            own.blocking_time += time;
            own.on_pool_threads += profile.threads[row->thread].name == kPoolThread ? time : 0;
        }
        if (const RequestId request = profile.context_of(row->stack).request;
            profile.requests[request].is_timed) {
            by_request[request] += row->count;
            own.in_requests += row->count;
        }
    }
    std::ranges::sort(durations);
    own.median = durations[durations.size() / 2];
    own.p90 = durations[(durations.size() - 1) * 9 / 10];
    std::vector<uint64_t> counts;
    for (const auto& [request, count] : by_request) {
        counts.push_back(count);
    }
    std::ranges::sort(counts);
    own.requests = counts.size();
    own.median_per_request = counts.empty() ? 0 : counts[counts.size() / 2];
}

// An awaiter has no line until the agent has learnt its class. Where its method makes that
// operation at only one line, it is that one.
void join_unknown_lines(std::map<Site, OperationSite>& by_site) {
    std::map<std::pair<FunctionId, FunctionId>, std::vector<Site>> by_method;
    for (const auto& [site, own] : by_site) {
        by_method[{site.function, site.leaf}].push_back(site);
    }
    for (const auto& [key, sites] : by_method) {
        if (sites.size() == 2 && sites[0].line == 0 && sites[1].line != 0) {
            auto& rows = by_site[sites[1]].rows;
            const auto unknown = by_site.extract(sites[0]);
            rows.insert(rows.begin(), unknown.mapped().rows.begin(), unknown.mapped().rows.end());
        }
    }
}

// The recorder keeps the first few dozen words at one place of a path, before it knows that they
// are names of things.
void join_path_templates(Profile& profile) {
    constexpr size_t kFewestNames = 12;
    const std::string prefix = fmt::format("[{}] ", kIoKindNames[index_of(IoKind::Http)]);
    std::map<std::string, std::vector<FunctionId>> by_template;
    profile.functions.for_each([&](FunctionId id, const Function& function) {
        const std::string& name = function.name;
        const size_t host = name.starts_with(prefix) ? name.find("://") : std::string::npos;
        for (size_t slash = host != std::string::npos ? name.find('/', host + 3) : host;
             slash != std::string::npos;) {
            const size_t end = name.find('/', slash + 1);
            by_template[name.substr(0, slash) + "/{id}" + name.substr(std::min(end, name.size()))]
                .push_back(id);
            slash = end;
        }
    });
    std::map<FunctionId, FunctionId> joined;
    for (const auto& [name, ids] : by_template) {
        const auto own = std::ranges::find_if(
            ids, [&](FunctionId id) { return profile.functions[id].name == name; });
        for (size_t index = 0; own != ids.end() && ids.size() > kFewestNames && index < ids.size();
             ++index) {
            joined.try_emplace(ids[index], *own);
        }
    }
    for (Location& location : profile.locations) {
        if (const auto found = joined.find(location.frames[0].function); found != joined.end()) {
            location.frames[0].function = found->second;
        }
    }
}

} // namespace

void add_operation_samples(Profile& profile) {
    if (profile.operations.empty()) {
        return;
    }
    join_path_templates(profile);
    std::vector<Sample> samples;
    for (const Operation& row : profile.operations) {
        if (row.role != IoRole::Hold) {
            samples.push_back(
                {row.time + row.duration, row.duration, row.stack, row.thread, row.count, true});
        }
    }
    if (!samples.empty()) {
        profile.samples[std::string(kIoMetric)] = {std::move(samples)};
    }
}

std::vector<OperationSite> operation_sites(const Analysis& analysis) {
    const Profile& profile = analysis.profile;
    std::map<Site, OperationSite> by_site;
    for (const Operation& row : profile.operations) {
        if (row.role != IoRole::Hold && analysis.selection.threads[row.thread] != 0 &&
            part_in(analysis.selection, row) != 0 &&
            analysis.selection.takes(profile.context_of(row.stack))) {
            const Site& site = analysis.sites.of(logical_stack(profile, row.stack));
            by_site.try_emplace(site, OperationSite{site, row.kind, row.role})
                .first->second.rows.push_back(&row);
        }
    }
    join_unknown_lines(by_site);
    CallingWays ways(profile);
    std::vector<OperationSite> sites;
    for (auto& [site, own] : by_site) {
        add_rows(analysis, ways, own);
        sites.push_back(std::move(own));
    }
    std::ranges::stable_sort(sites, std::greater{}, &OperationSite::total);
    return sites;
}

std::string short_operation_text(std::string_view text, size_t most) {
    constexpr size_t kShortList = 24;
    constexpr std::string_view kSelect = "select ";
    const std::string lower = text.size() > most ? to_lower(text) : "";
    std::string shorter;
    size_t done = 0;
    for (size_t select = lower.find(kSelect); select != std::string::npos;
         select = lower.find(kSelect, select + 1)) {
        const size_t list = select + kSelect.size();
        const size_t from = lower.find(" from ", list);
        if (from < lower.find(kSelect, list) && from > select + kShortList) {
            shorter.append(text.substr(done, list - done)).append("…");
            done = from;
        }
    }
    return printable(shorter.append(text.substr(done)), most);
}

} // namespace clrscope::profile
