#include "findings/dump/dump_findings.h"

namespace clrscope::findings {

Diagnoses diagnose(const process::Process& process, bool is_looked_at_again) {
    Diagnoses found;
    find_crash(process, found);
    find_memory_shortage(process, found);
    find_deadlocks(process, found);
    find_held_up_collection(process, is_looked_at_again, found);
    find_starved_pool(process, found);
    find_stuck_finalizer(process, found);
    return found;
}

void keep_lasting(Diagnoses& found, const Diagnoses& earlier) {
    std::erase_if(found, [&](const Diagnosis& now) {
        return now.may_pass && std::ranges::none_of(earlier, [&](const Diagnosis& before) {
                   return before.kind == now.kind && before.progress == now.progress &&
                          std::ranges::find_first_of(now.threads, before.threads) !=
                              now.threads.end();
               });
    });
}

} // namespace clrscope::findings
