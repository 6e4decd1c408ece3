#include "process/stacks.h"
#include "reports/dump/dump_parts.h"
#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using namespace process;

Json lock_json(const Process& process, const Lock& lock) {
    return {
        {"kind", name_of(lock.kind)},
        {"address", format_address(lock.object.address)},
        {"type", lock.object.type.empty() ? Json() : Json(lock.object.type)},
        {"name", lock.name.empty() ? Json() : Json(lock.name)},
        {"thin", lock.kind == LockKind::ThinMonitor},
        {"owners", array_of(lock.owners,
                            [&](const Owner& owner) {
                                return Json{{"thread", thread_json(process, owner.thread)},
                                            {"mode", owner.mode == WaitKind::None
                                                         ? Json()
                                                         : Json(name_of(owner.mode))},
                                            {"depth", owner.depth},
                                            {"ended", owner.has_ended}};
                            })},
        {"waiter_count", lock.waiter_count},
        {"waiters", array_of(lock.waiters,
                             [&](uint32_t waiter) {
                                 return Json{{"thread", thread_json(process, waiter)},
                                             {"mode", name_of(process.thread(waiter)->wait.kind)}};
                             })},
        {"async_waiters", array_of(lock.async_waiters,
                                   [](const Tally& each) {
                                       return Json{{"method", each.name}, {"count", each.count}};
                                   })},
        {"inferred_holders",
         array_of(lock.holders.parties,
                  [&](Party each) { return Json(label_of_party(process, each)); })},
        {"free", lock.kind == LockKind::Semaphore ? Json(lock.free_count) : Json()}};
}

std::string mode_text(const Lock& lock, WaitKind mode) {
    return lock.kind == LockKind::ReaderWriter ? fmt::format(" to {}", name_of(mode)) : "";
}

void write_lock(const DumpView& view, const Lock& lock) {
    const Process& process = view.process();
    write_paragraph(*view.out, "",
                    label_of(lock) + (lock.kind == LockKind::ThinMonitor ? ", thin" : ""));
    for (const Owner& owner : lock.owners) {
        const Thread* thread = process.thread(owner.thread);
        write_paragraph(*view.out, "  ",
                        fmt::format("owned{}{} by {}", mode_text(lock, owner.mode),
                                    owner.depth > 1 ? fmt::format(" {} times", owner.depth) : "",
                                    thread != nullptr ? label_of(process, owner.thread) + ", now" +
                                                            in_own_frame(thread->frames)
                                    : owner.has_ended ? "a thread that has ended"
                                                      : "a thread that is not known"));
    }
    if (lock.kind == LockKind::Semaphore) {
        view.out->print("  {} free; a semaphore does not record who took it\n", lock.free_count);
        for (const Party holder : first_of(lock.holders.parties, view.most(10))) {
            write_paragraph(*view.out, "  ",
                            "held (inferred) by " + label_of_party(process, holder));
        }
    }
    std::map<std::string, std::vector<uint32_t>> places;
    uint64_t named = lock.waiters.size();
    for (const uint32_t waiter : lock.waiters) {
        const Thread& thread = *process.thread(waiter);
        places[mode_text(lock, thread.wait.kind) + in_own_frame(thread.frames)].push_back(waiter);
    }
    for (const auto& [place, threads] : places) {
        write_paragraph(
            *view.out, "  ",
            fmt::format("waited for{} by {}", place, list_of_threads(process, threads)));
    }
    for (const Tally& each : lock.async_waiters) {
        write_paragraph(*view.out, "  ",
                        fmt::format("awaited in {} by {}", each.name, counted(each.count, "task")));
        named += each.count;
    }
    if (lock.waiter_count > named) {
        view.out->print("  waited for by {} that could not be found\n",
                        counted(lock.waiter_count - named, "thread"));
    }
    view.out->write("\n");
}

} // namespace

void write_locks(const DumpView& view) {
    const std::vector<Lock>& locks = view.process().locks;
    const size_t most = view.most(50);
    if (view.json) {
        end_dump_json(view, {{"locks", array_of(first_of(locks, most), [&](const Lock& lock) {
                                  return lock_json(view.process(), lock);
                              })}});
        return;
    }
    begin_dump_text(view);
    for (const Lock& lock : first_of(locks, most)) {
        write_lock(view, lock);
    }
    write_left_out(view, locks.size(), most, "lock");
    if (locks.empty()) {
        write_none(view, "lock is held or waited for");
    }
}

} // namespace clrscope::reports
