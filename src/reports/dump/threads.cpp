#include "process/stacks.h"
#include "reports/dump/dump_parts.h"
#include "reports/wording.h"

#include <fmt/format.h>

#include <set>

namespace clrscope::reports {
namespace {

using namespace process;

const Lock* lock_wanted_by(const Process& process, const Thread& thread) {
    const auto found = std::ranges::find_if(process.locks, [&](const Lock& lock) {
        return lock.object.address == thread.wait.object &&
               std::ranges::count(lock.waiters, thread.os_id) != 0;
    });
    return found == process.locks.end() ? nullptr : &*found;
}

std::string wait_text(const Process& process, const Thread& thread) {
    const Lock* lock = lock_wanted_by(process, thread);
    if (lock == nullptr) {
        return "";
    }
    std::vector<uint32_t> owners;
    for (const Owner& owner : lock->owners) {
        if (owner.thread != 0) {
            owners.push_back(owner.thread);
        }
    }
    return fmt::format("waiting for {}{}", label_of(*lock),
                       owners.empty() ? "" : ", owned by " + list_of_threads(process, owners));
}

void write_group_head(const DumpView& view, const Threads& group) {
    constexpr size_t kNamed = 8;
    std::vector<std::string> names;
    std::set<std::string> states;
    for (const Thread* thread : group) {
        if (names.size() < kNamed) {
            names.push_back(thread_text(*thread));
        }
        for (std::string& state : states_of(view.process(), *thread)) {
            states.insert(std::move(state));
        }
    }
    write_paragraph(*view.out, group.size() > 1 ? counted(group.size(), "thread") + ": " : "",
                    fmt::format("{}{}", fmt::join(names, ", "),
                                group.size() > kNamed
                                    ? fmt::format(" and {} more", group.size() - kNamed)
                                    : ""));
    for (const std::string& state : states | std::views::take(kNamed)) {
        write_paragraph(*view.out, "  ", state);
    }
}

Json whole_thread_json(const Process& process, const Thread& thread, size_t group) {
    Json json = thread_json(process, thread.os_id);
    json.update({{"finalizer", thread.is_finalizer},
                 {"pool_worker", thread.is_pool_worker},
                 {"blocked", thread.is_blocked},
                 {"cooperative", thread.is_cooperative},
                 {"wait", thread.wait.kind == WaitKind::None
                              ? Json()
                              : Json{{"kind", name_of(thread.wait.kind)},
                                     {"object", thread.wait.object != 0
                                                    ? Json(format_address(thread.wait.object))
                                                    : Json()}}},
                 {"group", group},
                 {"truncated", !thread.is_whole},
                 {"frames", frames_json(process, thread.frames)}});
    return json;
}

} // namespace

std::vector<Threads> ranked_stacks(const Threads& threads) {
    auto groups = merge_stacks(threads);
    // The runtime's own threads come last.
    std::ranges::stable_partition(
        groups, [](const Threads& group) { return newest_own_frame(group[0]->frames) != nullptr; });
    std::ranges::stable_partition(groups, [](const Threads& group) {
        return std::ranges::any_of(group[0]->frames, is_of_program);
    });
    return groups;
}

std::vector<std::string> states_of(const Process& process, const Thread& thread) {
    std::vector states{wait_text(process, thread)};
    if (thread.is_throwing) {
        states.push_back("throwing " + findings::summary_of(thread.exceptions[0]));
    }
    std::erase(states, "");
    return states;
}

void write_merged_stacks(const DumpView& view, const Threads& threads, size_t most_stacks,
                         size_t most_lines) {
    const auto groups = ranked_stacks(threads);
    for (const Threads& group : first_of(groups, most_stacks)) {
        write_group_head(view, group);
        write_stack(view, group[0]->frames, 4, most_lines);
        view.out->write("\n");
    }
    write_left_out(view, groups.size(), most_stacks, "stack");
}

void write_threads(const DumpView& view, const Threads& threads) {
    constexpr size_t kStacksShown = 200;
    if (!view.json) {
        begin_dump_text(view);
        view.out->print("{}, with {}. The newest frame is first.\n\n",
                        counted(threads.size(), "thread"),
                        counted(merge_stacks(threads).size(), "different stack"));
        write_merged_stacks(view, threads, view.most(kStacksShown), SIZE_MAX);
        return;
    }
    Json all = Json::array();
    const auto groups = merge_stacks(threads);
    for (size_t group = 0; group < std::min(groups.size(), view.most(0)); ++group) {
        for (const Thread* thread : groups[group]) {
            all.push_back(whole_thread_json(view.process(), *thread, group));
        }
    }
    end_dump_json(view, {{"threads", std::move(all)}});
}

void write_stack_objects(const DumpView& view, const Threads& threads) {
    const size_t most = view.most(50);
    if (view.json) {
        end_dump_json(view, {{"threads", array_of(threads, [&](const Thread* thread) {
                                  Json json = thread_json(view.process(), thread->os_id);
                                  json["objects"] = array_of(
                                      first_of(thread->objects, most), [](const StackObject& each) {
                                          Json object = thing_json(each.object);
                                          object["slot"] = each.slot != 0
                                                               ? Json(format_address(each.slot))
                                                               : Json();
                                          object["root"] = each.is_root;
                                          return object;
                                      });
                                  return json;
                              })}});
        return;
    }
    begin_dump_text(view);
    for (const Thread* thread : threads) {
        if (thread->objects.empty() && threads.size() > 1) {
            continue;
        }
        view.out->print("{}\n", printable(thread_text(*thread) + in_own_frame(thread->frames)));
        TextTable table(*view.out, "<<<", {"  Slot", "Root", "Object"});
        for (const StackObject& each : first_of(thread->objects, most)) {
            table.add({"  " + (each.slot != 0 ? format_address(each.slot) : "register"),
                       each.is_root ? "yes" : "no", thing_text(each.object)});
        }
        table.finish();
        write_left_out(view, thread->objects.size(), most, "object");
        view.out->write("\n");
    }
    view.out->write("An object that is no root may be left over from an earlier call.\n");
}

} // namespace clrscope::reports
