#include "clr/bcl/clients.h"
#include "findings/finding.h"
#include "profile/endpoints.h"
#include "support/text.h"

namespace clrscope::findings {
namespace {

std::string missing_without_probes(const std::string& library) {
    using clr::bcl::Client;
    const auto is = [&](Client client) {
        return clr::bcl::kClientLibraries[profile::index_of(client)] == library + ".dll";
    };
    if (is(Client::Redis)) {
        return fmt::format("The operations of {} are not recorded", library);
    }
    return fmt::format(
        is(Client::Npgsql) || is(Client::SqlClient)
            ? fmt::runtime("The statements of {} are recorded. Its commits and its waits for a "
                           "connection are missing unless EF Core announced them")
            : fmt::runtime("The operations of {} are missing unless EF Core announced them"),
        library);
}

std::string why_unrecorded(const profile::UnrecordedClient& client) {
    using profile::IoGap;
    if (client.why == IoGap::NoMainSlot) {
        return missing_without_probes(client.library) +
               ", because clrscope does not have the process's main profiler slot. If an APM agent "
               "has it, start the process without that. Otherwise record again.";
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
