#include "process/stacks.h"
#include "reports/dump/dump_parts.h"
#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using namespace process;

constexpr size_t kStacksShown = 4;
constexpr size_t kLinesShown = 24;

void write_evidence(const DumpView& view, const findings::Diagnosis& diagnosis) {
    for (const Party task : first_of(diagnosis.tasks, view.most(kStacksShown))) {
        view.out->print("{}\n", printable(label_of_party(view.process(), task)));
        write_logical_stack(view, logical_stack_of(view.process(), task), kLinesShown);
    }
    Threads threads;
    for (const uint32_t id : diagnosis.threads) {
        threads.push_back(view.process().thread(id));
    }
    write_merged_stacks(view, threads, view.most(kStacksShown), kLinesShown);
    // Its own trace tells more than the stack if it has been thrown again since.
    if (threads.size() == 1 && threads[0]->is_throwing) {
        const Exception& thrown = threads[0]->exceptions[0];
        if (!thrown.inner.empty() ||
            (!thrown.trace.empty() && !has_frame(threads[0]->frames, thrown.trace[0].name))) {
            write_exception(view, thrown, 0);
            view.out->write("\n");
        }
    }
    if (const Fault* fault = fault_of(view.process(), diagnosis)) {
        write_registers(view, *fault);
    }
}

// Each chain of awaits by its innermost method of the program.
void write_pending(const DumpView& view) {
    const Process& process = view.process();
    std::map<uint32_t, std::pair<Address, size_t>> by_place;
    for (const PendingTask& task : process.pending.tasks) {
        if (task.state != PendingTask::Running && own_frame_of(process, task) != nullptr) {
            ++by_place.try_emplace(task.place, task.address, 0).first->second.second;
        }
    }
    std::vector<std::pair<size_t, std::string>> rows;
    for (const auto& [place, tasks] : by_place) {
        const LogicalStack stack = logical_stack_of(process, tasks.first);
        const std::string own = label_of_party(process, tasks.first);
        if (const Frame* frame = newest_calling_frame(stack.frames);
            frame != nullptr && place_of(*frame) == own) {
            const std::string awaited = awaited_text(process, stack);
            rows.emplace_back(
                tasks.second,
                fmt::format("{}: {}", own, awaited.empty() ? "a task that runs" : awaited));
        }
    }
    std::ranges::stable_sort(rows, std::greater(), &decltype(rows)::value_type::first);
    const size_t most = view.most(10);
    view.out->write(
        rows.empty() ? ""
                     : "These async methods of the program or its packages wait, and for what:\n");
    for (const auto& [count, text] : first_of(rows, most)) {
        write_paragraph(*view.out, fmt::format("{:>5}  ", count), text);
    }
    write_left_out(view, rows.size(), most, "place");
    view.out->write(rows.empty() ? "" : "\n");
    if (const auto& requests = process.pending.requests; !requests.empty()) {
        const auto age = requests[0].age;
        view.out->print("{} in flight{}.\n\n", counted(requests.size(), "request"),
                        age ? ", the oldest for " + format_time(*age) : "");
    }
}

void write_overview(const DumpView& view) {
    const Process& process = view.process();
    write_paragraph(
        *view.out, "",
        fmt::format("{}: no crash, deadlock, stuck await, starved thread pool, blocked finalizer, "
                    "blocked GC or lack of memory.",
                    process.gaps.empty() ? "Nothing was found"
                                         : "In what could be read, nothing was found"));
    std::map<std::string, std::vector<uint32_t>> places;
    for (const Thread& thread : process.threads) {
        if (std::ranges::any_of(thread.frames, is_of_program)) {
            const std::string awaited =
                awaited_text(process, logical_stack_of(process, thread.os_id));
            places[(thread.is_blocked ? "blocked" : "running") + in_own_frame(thread.frames) +
                   (thread.is_blocked && !awaited.empty() ? ", waiting for: " + awaited : "")]
                .push_back(thread.os_id);
        }
    }
    std::vector<std::pair<std::string, std::vector<uint32_t>>> rows(places.begin(), places.end());
    std::ranges::stable_sort(rows, std::greater(),
                             [](const auto& row) { return row.second.size(); });
    const bool are_whole = std::ranges::all_of(process.threads, &Thread::is_whole);
    view.out->print("\nOf {}, {} in the code of the program or its packages{}\n",
                    counted(process.threads.size(), "thread"),
                    !rows.empty() ? "these are"
                    : are_whole   ? "none is"
                                  : "none is known to be",
                    rows.empty() ? "." : ":");
    const size_t most = view.most(10);
    for (const auto& [place, threads] : first_of(rows, most)) {
        write_paragraph(*view.out, fmt::format("{:>5}  ", threads.size()),
                        threads.size() == 1 ? label_of(process, threads[0]) + " is " + place
                                            : place);
    }
    write_left_out(view, rows.size(), most, "place");
    view.out->write("\n");
    write_pending(view);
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
    if (std::ranges::count(view.process().gaps, "windows-dump", &heap::Gap::kind) != 0) {
        view.out->print(
            "{}Next: clrscope dump threads|modules {}\n",
            found.empty() ? "It has no exception. Hangs are not looked for on Linux.\n\n" : "",
            printable(target));
        return;
    }
    if (found.empty()) {
        write_overview(view);
    }
    view.out->print(
        "Next: clrscope dump frames|threads|locks|async|requests|exceptions|threadpool {}\n",
        printable(target));
}

} // namespace clrscope::reports
