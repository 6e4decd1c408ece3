#include "clr/bcl/waiting.h"
#include "inspect/dump/tasks.h"
#include "process/stacks.h"

#include "clr/names.h"
#include <absl/time/time.h>

namespace clrscope::inspect {
namespace {

// Since 1970. A core has no clock, and its file's date changes with every copy.
std::optional<Nanos> time_of_dump(Inspector& inspector) {
    if (inspector.known.process.origin.source != heap::Source::Core) {
        return inspector.known.start_of_reading;
    }
    std::optional<Nanos> latest;
    inspector.for_each(
        [](const Object::Class& type) { return type.is(bcl::kDateHeader); },
        [&](const Object& manager) {
            absl::Time time;
            if (absl::ParseTime("%a, %d %b %Y %H:%M:%S GMT",
                                manager[bcl::kDateHeaderText[0]][bcl::kDateHeaderText[1]].text(),
                                &time, nullptr)) {
                // It is cut to a second, and is up to another old.
                latest = std::max(latest.value_or(0),
                                  static_cast<Nanos>(absl::ToUnixNanos(time)) + kSecond);
            }
        });
    return latest;
}

// Since 1970. ASP.NET Core notes it only in an Activity, or while something listens.
std::optional<Nanos> start_of(Inspector& inspector, const Object& connection) {
    constexpr uint64_t kTicksMask = (uint64_t{1} << 62U) - 1;
    constexpr uint64_t kTicksTo1970 = 621'355'968'000'000'000;
    constexpr Nanos kTick = 100;
    const auto host = std::ranges::find_if(connection.fields(), [](const heap::Field& field) {
        return field.name.ends_with(bcl::kHostContextSuffix);
    });
    const Object activity =
        host != connection.fields().end()
            ? connection[host->name][Field::HostActivityFeature][Field::FeatureActivity]
            : Object();
    const auto start = std::ranges::find_if(activity.fields(), [](const heap::Field& field) {
        return field.name.starts_with(bcl::kActivityStart);
    });
    const uint64_t ticks =
        start != activity.fields().end()
            ? inspector.dac.word_at(activity.address() + start->offset) & kTicksMask
            : 0;
    return ticks > kTicksTo1970 ? std::optional((ticks - kTicksTo1970) * kTick) : std::nullopt;
}

Object connection_of(Inspector& inspector, const Object& box) {
    if (!bcl::is_runtime_task(box.type())) {
        return Tasks::local(box, clr::kThisField);
    }
    // The runtime keeps a method's locals without their names.
    for (const Object& each : Tasks::suspensions_of(box)) {
        for (Address at = each.address(); at < each.address() + each.size(); at += sizeof at) {
            if (const Object connection = inspector.objects.in(at);
                connection.is(Role::Connection)) {
                return connection;
            }
        }
    }
    return {};
}

// By connection.
std::map<Address, process::Party> workers_of(Inspector& inspector,
                                             const std::vector<Object>& boxes) {
    std::map<Address, process::Party> workers;
    Tasks tasks(inspector);
    for (const Object& box : boxes) {
        if (const Object connection = process::has_frame(tasks.frames_of(box), bcl::kRequestLoop)
                                          ? connection_of(inspector, box)
                                          : Object()) {
            workers.emplace(connection.address(), box.address());
        }
    }
    for (const process::Thread& thread : inspector.known.process.threads) {
        if (process::has_frame(thread.frames, bcl::kRequestLoop)) {
            for (const Object& each : live_objects_of(inspector, thread.os_id)) {
                const Object own =
                    bcl::is_box(each.type()) ? Tasks::local(each, clr::kThisField) : each;
                if (own.is(Role::Connection)) {
                    workers[own.address()] = thread.os_id;
                }
            }
        }
    }
    return workers;
}

} // namespace

std::vector<process::Request> read_requests(Inspector& inspector,
                                            const std::vector<Object>& boxes) {
    std::vector<process::Request> requests;
    const auto workers = workers_of(inspector, boxes);
    const auto now = workers.empty() ? std::nullopt : time_of_dump(inspector);
    for (const auto& [address, party] : workers) {
        const Object connection = inspector.objects.at(address);
        const int64_t status = connection.number(bcl::kRequestStatus);
        if (status < bcl::kAppStarted || status >= bcl::kResponseCompleted) {
            continue;
        }
        const Address method = connection.pointer(bcl::kRequestMethod);
        const auto start = start_of(inspector, connection);
        requests.push_back(
            {method < bcl::kHttpMethods.size() ? std::string(bcl::kHttpMethods[method])
                                               : connection[Field::ConnectionMethod].text(),
             connection[bcl::kRequestPathBase].value_text() +
                 connection[bcl::kRequestPath].value_text(),
             now && start ? std::optional(elapsed(*start, *now)) : std::nullopt, party});
    }
    std::ranges::stable_sort(requests, std::greater(), &process::Request::age);
    return requests;
}

} // namespace clrscope::inspect
