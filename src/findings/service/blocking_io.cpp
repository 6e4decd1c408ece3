#include "findings/service/service.h"
#include "profile/contention.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

using namespace profile;

// The synchronous operations of one method.
struct BlockingMethod {
    std::vector<const OperationSite*> operations; // the heaviest first
    std::vector<Site> sites;
    Nanos total = 0;
    Nanos on_pool_threads = 0;
    uint64_t requests = 0;
};

// As by `.Result` on the same line.
bool is_waited_for(const OperationSite& operation, std::span<const WaitSite> waits) {
    return std::ranges::any_of(waits, [&](const WaitSite& each) {
        return each.blocker == Blocker::Task && each.site == operation.site.line_alone() &&
               each.total > operation.total / 2;
    });
}

std::string_view cure_for(const Profile& profile, const OperationSite& operation,
                          bool is_under_lock) {
    if (is_under_lock || (operation.kind == IoKind::File &&
                          leaf_of(profile, operation.site).starts_with("flush "))) {
        return "Hand that work to one background task, such as through a Channel.";
    }
    return operation.is_synchronous() ? "Call the async method, and await it."
                                      : "Await it, in place of .Result or .Wait().";
}

// The lock whose owner was often in one of the method's operations as another thread began to wait.
const WaitSite* lock_around(const Analysis& analysis, std::span<const WaitSite> locks,
                            const BlockingMethod& method) {
    const Profile& profile = analysis.profile;
    std::map<std::pair<uint32_t, Nanos>, Nanos> ends; // by thread and start
    for (const OperationSite* operation : method.operations) {
        for (const Operation* row : operation->rows) {
            ends[{profile.threads[row->thread].tid, row->time}] = row->time + row->duration;
        }
    }
    std::map<Site, uint64_t> hits;
    for (const Waited& wait : analysis.waits) {
        const auto after = ends.upper_bound({wait.holder, wait.span.start});
        if (wait.lock != 0 && after != ends.begin() &&
            std::prev(after)->first.first == wait.holder &&
            std::prev(after)->second > wait.span.start) {
            const StackId shown =
                analysis.selection.shown(wait.stack, profile.context_of(wait.stack));
            ++hits[analysis.sites.of(shown).line_alone()];
        }
    }
    const auto found = std::ranges::find_if(locks, [&](const WaitSite& each) {
        return is_lock(each.blocker) && hits[each.site] > each.count / 20;
    });
    return found != locks.end() ? &*found : nullptr;
}

std::map<FunctionId, BlockingMethod> blocking_methods(const Service& service,
                                                      std::span<const WaitSite> waits) {
    const Profile& profile = service.profile;
    std::map<FunctionId, BlockingMethod> methods;
    for (const OperationSite& each : service.operations) {
        const bool blocks_on_task = each.requests != 0 && is_waited_for(each, waits);
        if (each.role == IoRole::Call && (each.is_synchronous() || blocks_on_task) &&
            own_category(profile, profile.functions[each.site.function]) == Category::User) {
            BlockingMethod& method = methods[each.site.function];
            method.operations.push_back(&each);
            method.sites.push_back(each.site);
            method.total += each.total;
            method.on_pool_threads += blocks_on_task ? each.total : each.on_pool_threads;
            method.requests = std::max(method.requests, each.requests);
        }
    }
    return methods;
}

} // namespace

void find_blocking_io(const Service& service, std::vector<Finding>& out) {
    constexpr double kLeastShare = 0.25;
    constexpr uint64_t kFewestRequests = 5;
    // A read from the page cache is quicker than a change of threads.
    constexpr Nanos kLeastInRequest = kMillisecond / 10;
    constexpr Nanos kLeastWithoutRequests = kSecond;
    const Profile& profile = service.profile;
    const std::vector<WaitSite> waits =
        service.operations.empty() ? std::vector<WaitSite>() : wait_sites(service.analysis);
    for (auto& [function, method] : blocking_methods(service, waits)) {
        const WaitSite* lock = lock_around(service.analysis, waits, method);
        const Nanos waited = lock != nullptr ? lock->total : 0;
        if (lock != nullptr) {
            method.sites.push_back(lock->site);
        }
        const Service::Loss loss = service.loss_at(method.sites);
        const bool is_on_pool = method.on_pool_threads > method.total / 2;
        const bool slows_requests = is_on_pool && method.requests >= kFewestRequests &&
                                    loss.share() >= kLeastShare &&
                                    loss.everywhere >= method.requests * kLeastInRequest;
        if (!slows_requests &&
            waited < std::max(kLeastWithoutRequests, service.analysis.process_time() / 10)) {
            continue;
        }
        const OperationSite& first = *method.operations[0];
        out.push_back(at_site(
            profile, first.site,
            {"blocking-io",
             fmt::format("Synchronous I/O{}{}: {} blocks for {} on average, in {}.{}{} {}",
                         is_on_pool ? " on a thread pool thread" : "",
                         lock != nullptr ? " under a lock" : "", service.text_of(first),
                         format_time(first.total / first.count), place_of(profile, first.site),
                         lock != nullptr
                             ? fmt::format(" Other threads waited {} for the lock in {}.",
                                           format_time(waited), place_of(profile, lock->site))
                             : "",
                         loss.endpoint != nullptr ? " That is " + loss.text() + "." : "",
                         cure_for(profile, first, lock != nullptr)),
             std::max(loss.everywhere, waited)}));
    }
}

} // namespace clrscope::findings
