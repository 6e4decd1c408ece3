#include "clr/bcl/clients.h"
#include "findings/finding.h"
#include "profile/endpoints.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

std::string why_unrecorded(const profile::UnrecordedClient& client) {
    using profile::IoGap;
    if (client.why == IoGap::NoMainSlot) {
        const bool has_events =
            clr::bcl::kClientLibraries[profile::index_of(clr::bcl::Client::Npgsql)].starts_with(
                client.library);
        return fmt::format(
            "{} not recorded, because clrscope does not have the process's main profiler "
            "slot. If an APM agent has it, start the process without that. Otherwise "
            "record again.",
            has_events
                ? "Npgsql's statements are recorded. Its commits and its waits for a connection are"
                : "The operations of " + client.library + " are");
    }
    return fmt::format(
        "The operations of {} are not recorded, or not all of them: {}", client.library,
        client.why == IoGap::Busy
            ? "the process was compiling or unloading code without a pause. Record again."
            : "clrscope does not know this library, or this version of it. `--awaits` "
              "shows the time spent awaiting it.");
}

} // namespace

void find_io_gaps(const profile::Analysis& analysis, std::vector<Finding>& out) {
    const profile::Following following = following_of(analysis);
    for (const profile::UnrecordedClient& client : following.unrecorded) {
        out.push_back({"unrecorded-io", why_unrecorded(client)});
    }
    if (following.lost_operations != 0) {
        out.push_back(
            {"lost-operations", fmt::format("{} could not be kept, so the counts are too low.",
                                            counted(following.lost_operations, "operation"))});
    }
}

} // namespace clrscope::findings
