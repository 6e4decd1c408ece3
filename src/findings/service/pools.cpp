#include "findings/service/service.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::findings {
namespace {

using namespace profile;

// Taking a free connection takes microseconds, even on a busy machine.
constexpr Nanos kLongWait = 50 * kMillisecond;
constexpr Nanos kLeastWaited = 500 * kMillisecond;
// A connection that is still held so long after its request has ended will not be given back.
constexpr Nanos kLeakAge = kSecond;
constexpr size_t kMostHolders = 3;

struct PoolUse {
    struct Holder {
        uint64_t leaked = 0;
        uint64_t count = 0;
        Nanos time = 0;

        std::pair<uint64_t, Nanos> rank() const { return {leaked, time}; }
    };

    std::map<Site, Nanos> waiters;
    std::map<Site, Holder> holders;
    uint64_t waits = 0;
    uint64_t failures = 0;
    uint64_t taken = 0;
    uint64_t leaked = 0;
    Nanos waited = 0;
    Nanos longest = 0;
    bool has_selected_leak = false;
};

bool is_leaked(const Profile& profile, const Operation& hold) {
    const Request& request = profile.requests[profile.context_of(hold.stack).request];
    return hold.is_unfinished && request.is_timed &&
           hold.time + hold.duration > request.start + request.duration + kLeakAge;
}

std::map<std::pair<ProcessId, uint32_t>, PoolUse> pools_of(const Service& service) {
    const Profile& profile = service.profile;
    const Selection& selection = service.analysis.selection;
    std::map<std::pair<ProcessId, uint32_t>, PoolUse> pools;
    for (const Operation& row : profile.operations) {
        if (row.role == IoRole::Call || selection.threads[row.thread] == 0 ||
            row.time >= selection.to || row.time + row.duration < selection.from) {
            continue;
        }
        PoolUse& pool = pools[{profile.threads[row.thread].process, row.pool}];
        const Site& site = service.analysis.sites.of(logical_stack(profile, row.stack));
        if (row.role == IoRole::Hold) {
            PoolUse::Holder& holder = pool.holders[site.line_alone()];
            const uint64_t leaked = is_leaked(profile, row) ? 1 : 0;
            holder = {holder.leaked + leaked, holder.count + 1, holder.time + row.duration};
            pool.leaked += leaked;
            pool.has_selected_leak |= leaked != 0 && selection.takes(profile.context_of(row.stack));
            continue;
        }
        pool.taken += row.failures == 0 && !row.is_unfinished ? 1 : 0;
        // The first connections also wait for the client to start up.
        if (row.queue >= kLongWait && row.connections == 0 &&
            selection.takes(profile.context_of(row.stack))) {
            pool.waiters[site] += row.queue;
            pool.waited += row.queue;
            pool.longest = std::max(pool.longest, row.queue);
            pool.failures += row.failures;
            ++pool.waits;
        }
    }
    return pools;
}

std::string holders_text(const Profile& profile, const PoolUse& pool) {
    std::vector<std::string> parts;
    for (const auto& [site, holder] : ranked(pool.holders, &PoolUse::Holder::rank)) {
        if (parts.size() < kMostHolders && (holder.leaked != 0) == (pool.leaked != 0)) {
            parts.push_back(
                pool.leaked != 0
                    ? fmt::format("{} in {}", format_count(holder.leaked), place_of(profile, site))
                    : fmt::format("{} in {}, for {} each", counted(holder.count, "time"),
                                  place_of(profile, site),
                                  format_time(holder.time / holder.count)));
        }
    }
    if (pool.leaked != 0) {
        return fmt::format(
            "Connections were taken and not given back, although their requests have ended: "
            "{}. Dispose of them on every path, with `using`.",
            fmt::join(parts, "; "));
    }
    if (pool.taken == 0 || parts.empty()) {
        return "Its connections were taken before the recording began, and have not been given "
               "back. Dispose of "
               "each on every path, with `using`. A recording from the start of the process names "
               "the lines that took them.";
    }
    return fmt::format(
        "Connections were held {}. Hold them for less long, or raise the pool's maximum size.",
        fmt::join(parts, "; "));
}

void add_database_pool(const Service& service, const PoolUse& pool, std::vector<Finding>& out) {
    constexpr uint64_t kFewestLeaked = 2;
    constexpr double kLeastShare = 0.1;
    const Profile& profile = service.profile;
    const auto waiters = ranked(pool.waiters, std::identity{});
    const Service::Loss loss =
        waiters.empty() ? Service::Loss{} : service.loss_at(waiters[0].first);
    const auto holders = ranked(pool.holders, &PoolUse::Holder::rank);
    if (pool.waited >= kLeastWaited &&
        (loss.endpoint == nullptr || loss.share() >= kLeastShare || pool.failures != 0)) {
        out.push_back(
            at_site(profile, waiters[0].first,
                    {"pool-exhausted",
                     fmt::format("A pool of database connections is exhausted: {} waited for one, "
                                 "for up to {}{}, most of all in {}.{} {}",
                                 counted(pool.waits, "call"), format_time(pool.longest),
                                 pool.failures == 0
                                     ? ""
                                     : fmt::format(", and {} failed", format_count(pool.failures)),
                                 place_of(profile, waiters[0].first),
                                 loss.endpoint == nullptr ? "" : " That is " + loss.text() + ".",
                                 holders_text(profile, pool)),
                     pool.waited}));
    } else if (pool.leaked >= kFewestLeaked && pool.has_selected_leak) {
        out.push_back(at_site(
            profile, holders[0].first,
            {"pool-exhausted",
             "A pool of database connections is running out. " + holders_text(profile, pool),
             kLeastWaited}));
    }
}

} // namespace

void find_exhausted_pools(const Service& service, std::vector<Finding>& out) {
    for (const auto& [key, pool] : pools_of(service)) {
        add_database_pool(service, pool, out);
    }
    for (const OperationSite& each : service.operations) {
        if (each.kind == IoKind::Http && each.queue >= std::max(kLeastWaited, each.total / 2) &&
            each.queue / each.count >= kLongWait / 5 && each.connections < each.count / 2) {
            out.push_back(
                at_site(service.profile, each.site,
                        {"pool-exhausted",
                         fmt::format("A pool of HTTP connections is exhausted: {} spends {} of its "
                                     "time waiting for one, in {}. "
                                     "Raise MaxConnectionsPerServer, and dispose of each response.",
                                     service.text_of(each), format_share(each.queue, each.total),
                                     place_of(service.profile, each.site)),
                         each.queue}));
        }
    }
}

void find_connection_churn(const Service& service, std::vector<Finding>& out) {
    // A pool that fills up makes a connection for each of its first calls.
    constexpr uint64_t kFewest = 20;
    for (const OperationSite& each : service.operations) {
        const auto made_late = std::ranges::count_if(
            std::span(each.rows).last(each.rows.size() / 2),
            [](const Operation* row) { return row->connections != 0 && row->failures == 0; });
        if (each.connections < kFewest ||
            static_cast<size_t>(made_late) < each.rows.size() * 2 / 5) {
            continue;
        }
        const Nanos time = each.dns + each.connect + each.tls;
        const bool is_http = each.kind == IoKind::Http;
        out.push_back(at_site(
            service.profile, each.site,
            {"connection-churn",
             fmt::format(
                 "A new connection is made for {} of {} {}, in {}. Each takes {}, and leaves a "
                 "socket behind. {}",
                 format_count(each.connections), format_count(each.count),
                 is_http ? "calls of " + service.text_of(each)
                         : "times that the database is opened",
                 place_of(service.profile, each.site), format_time(time / each.connections),
                 is_http
                     ? "Share one HttpClient or gRPC channel, or use IHttpClientFactory. If you do "
                       "already, the server closes each connection."
                     : "Turn pooling on, and share one data source and one connection string."),
             time}));
    }
}

} // namespace clrscope::findings
