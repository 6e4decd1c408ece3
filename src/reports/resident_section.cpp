#include "profile/collections.h"
#include "reports/sections.h"
#include "reports/wording.h"

namespace clrscope::reports {

void write_resident(const profile::Analysis& analysis, formats::Output& out) {
    using namespace profile;
    for (const auto& [process, accounts] : selected_residents(analysis)) {
        const Resident& first = *accounts.front();
        const Resident& last = *accounts.back();
        const Resident& peak = **std::ranges::max_element(accounts, {}, &Resident::total);
        const auto row = [&](uint64_t now, uint64_t before, std::string_view label) {
            out.print("{:>7} {:>8} {:>9}  {}\n", format_share(now, last.total()), format_bytes(now),
                      (now < before ? "-" : "+") +
                          format_bytes(std::max(now, before) - std::min(now, before)),
                      label);
        };
        out.print("\n{:>16} {:>9}  Resident memory of process {} at {}, and the change since {}\n",
                  "bytes", "change", analysis.profile.processes[process].pid,
                  format_time(last.time), format_time(first.time));
        // The heap may have been divided since the first account, so its parts have no change.
        const auto heap_of = [](const Resident& account) {
            return account.part(ResidentPart::ManagedUsed) +
                   account.part(ResidentPart::ManagedFree) +
                   account.part(ResidentPart::ManagedUndivided);
        };
        row(heap_of(last), heap_of(first),
            last.part(ResidentPart::ManagedUndivided) == 0
                ? "managed heap, of which"
                : "managed heap; no GC ran that would show how much of it is used");
        for (size_t index = 0; index < kResidentParts; ++index) {
            const auto part = static_cast<ResidentPart>(index);
            const std::string_view label = kResidentPartNames[index].label;
            if (part > ResidentPart::ManagedUndivided) {
                row(last.part(part), first.part(part), label);
            } else if (part != ResidentPart::ManagedUndivided && last.part(part) != 0) {
                out.print("{:28}{:>8}  {}\n", "", format_bytes(last.part(part)), label);
            }
        }
        row(last.total(), first.total(),
            fmt::format("in all; the most was {}, at {}{}", format_bytes(peak.total()),
                        format_time(peak.time),
                        last.swapped != 0
                            ? "; " + format_bytes(last.swapped) + " more is swapped out"
                            : ""));
        out.print("{:28}{}\n", "",
                  last.limit == 0
                      ? "Its container sets no limit on memory."
                      : fmt::format("Its container uses {} of {}, which leaves {}.",
                                    format_bytes(last.charged), format_bytes(last.limit),
                                    format_bytes(elapsed(last.charged, last.limit))));
    }
}

} // namespace clrscope::reports
