#include "process/stacks.h"
#include "reports/dump/dump_parts.h"
#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using namespace process;

constexpr size_t kStacksShown = 4;
constexpr size_t kLinesShown = 24;

void write_evidence(const DumpView& view, const findings::Diagnosis& diagnosis) {
    Threads threads;
    for (const uint32_t id : diagnosis.threads) {
        threads.push_back(view.process().thread(id));
    }
    write_merged_stacks(view, threads, view.most(kStacksShown), kLinesShown);
    if (threads.size() == 1 && threads[0]->is_throwing &&
        !threads[0]->exceptions[0].inner.empty()) {
        write_exception(view, threads[0]->exceptions[0], 0);
        view.out->write("\n");
    }
}

void write_overview(const DumpView& view) {
    const Process& process = view.process();
    write_paragraph(*view.out, "",
                    fmt::format("{}: no crash, deadlock, starved thread pool, blocked finalizer, "
                                "blocked GC or lack of memory.",
                                process.gaps.empty() ? "Nothing was found"
                                                     : "In what could be read, nothing was found"));
    std::map<std::string, std::vector<uint32_t>> places;
    for (const Thread& thread : process.threads) {
        if (std::ranges::any_of(thread.frames, is_of_program)) {
            places[(thread.is_blocked ? "blocked" : "running") + in_own_frame(thread.frames)]
                .push_back(thread.os_id);
        }
    }
    std::vector<std::pair<std::string, std::vector<uint32_t>>> rows(places.begin(), places.end());
    std::ranges::stable_sort(rows, std::greater(),
                             [](const auto& row) { return row.second.size(); });
    view.out->print("\nOf {}, {} in the program's own code{}\n",
                    counted(process.threads.size(), "thread"),
                    rows.empty() ? "none is" : "these are", rows.empty() ? "." : ":");
    const size_t most = view.most(10);
    for (const auto& [place, threads] : first_of(rows, most)) {
        write_paragraph(*view.out, fmt::format("{:>5}  ", threads.size()),
                        threads.size() == 1 ? place + ": " + label_of(process, threads[0]) : place);
    }
    write_left_out(view, rows.size(), most, "place");
    view.out->write("\n");
}

} // namespace

void write_diagnoses(const DumpView& view, const findings::Diagnoses& found,
                     const std::string& target) {
    if (view.json) {
        end_dump_json(view, Json::object(), found);
        return;
    }
    begin_dump_text(view);
    for (const findings::Diagnosis& diagnosis : found) {
        write_paragraph(*view.out, "! ", diagnosis.message);
        view.out->write("\n");
    }
    for (const findings::Diagnosis& diagnosis : found) {
        write_evidence(view, diagnosis);
    }
    if (found.empty()) {
        write_overview(view);
    }
    view.out->print("Next: clrscope dump threads|locks|async|exceptions|threadpool {}\n",
                    printable(target));
}

} // namespace clrscope::reports
