// Awaits, async locals and the thread pool.

#include "reports/dump/dump_parts.h"
#include "reports/wording.h"

#include <fmt/format.h>

namespace clrscope::reports {
namespace {

using namespace process;

Json locals_json(const std::vector<AsyncLocal>& locals) {
    return array_of(locals, [](const AsyncLocal& local) {
        return Json{{"name", local.name.empty() ? Json() : Json(local.name)},
                    {"key", thing_json(local.key)},
                    {"value", thing_json(local.value)}};
    });
}

void write_locals(const DumpView& view, const std::string& head,
                  const std::vector<AsyncLocal>& locals) {
    view.out->print("{}\n", printable(head));
    for (const AsyncLocal& local : locals) {
        view.out->print("  {} = {}\n",
                        printable(local.name.empty() ? thing_text(local.key) : local.name),
                        printable(thing_text(local.value)));
    }
}

Json pool_json(const Pool& pool, size_t most) {
    const auto count = [&](uint32_t Pool::Counts::* part) {
        return pool.counts ? Json(*pool.counts.*part) : Json();
    };
    return {{"threads", count(&Pool::Counts::threads)},
            {"working", count(&Pool::Counts::working)},
            {"goal", count(&Pool::Counts::goal)},
            {"minimum", count(&Pool::Counts::least)},
            {"maximum", count(&Pool::Counts::most)},
            {"queued", pool.queued},
            {"work", array_of(first_of(pool.work, most),
                              [](const Tally& each) {
                                  return Json{{"name", each.name}, {"count", each.count}};
                              })},
            {"timers", array_of(first_of(pool.timers, most), [](const Timers& each) {
                 return Json{{"callback", each.callback},
                             {"state", each.state.empty() ? Json() : Json(each.state)},
                             {"count", each.count},
                             {"due", to_seconds(each.due)},
                             {"period", each.period != 0 ? Json(to_seconds(each.period)) : Json()}};
             })}};
}

void write_timers(const DumpView& view, const std::vector<Timers>& timers, size_t most) {
    if (timers.empty()) {
        view.out->write("\nNo timer is set.\n");
        return;
    }
    view.out->write("\n");
    TextTable table(*view.out, ">>><<", {"Timers", "Set for", "Period", "Callback", "State"});
    for (const Timers& each : first_of(timers, most)) {
        table.add({format_count(each.count), format_time(each.due),
                   each.period != 0 ? format_time(each.period) : "once", each.callback,
                   each.state});
    }
    table.finish();
    write_left_out(view, timers.size(), most, "kind");
}

} // namespace

void write_awaits(const DumpView& view) {
    const Process& process = view.process();
    const size_t most = view.most(50);
    if (view.json) {
        end_dump_json(
            view,
            {{"stacks", array_of(first_of(process.awaits, most), [&](const AsyncStack& stack) {
                  return Json{{"count", stack.count},
                              {"tasks", array_of(stack.tasks, format_address)},
                              {"reachable", stack.is_reachable},
                              {"ready", stack.is_ready},
                              {"awaited", stack.awaited.empty() ? Json() : Json(stack.awaited)},
                              {"frames", frames_json(process, stack.frames)},
                              {"blocked_threads", array_of(stack.blocked_threads, [&](uint32_t id) {
                                   return thread_json(process, id);
                               })}};
              })}});
        return;
    }
    begin_dump_text(view);
    if (process.awaits.empty()) {
        return write_none(view, "await is pending");
    }
    view.out->write("Each method is awaited by the one under it.\n\n");
    for (const AsyncStack& stack : first_of(process.awaits, most)) {
        view.out->print(
            "{} pending, {}{:#x}{}\n", format_count(stack.count), stack.count > 1 ? "such as " : "",
            stack.tasks.empty() ? 0 : stack.tasks[0],
            stack.is_reachable ? "" : "; nothing refers to it any more, so it will never go on");
        if (stack.is_ready) {
            view.out->write("    its await has ended, and it waits for the thread pool or for its "
                            "SynchronizationContext\n");
        } else if (!stack.awaited.empty()) {
            view.out->print("    awaiting {}\n", printable(stack.awaited));
        }
        write_stack(view, stack.frames, 4);
        if (!stack.blocked_threads.empty()) {
            write_paragraph(*view.out, "    ",
                            "blocking " + list_of_threads(process, stack.blocked_threads));
        }
        view.out->write("\n");
    }
    write_left_out(view, process.awaits.size(), most, "stack");
}

void write_async_locals(const DumpView& view) {
    const Process& process = view.process();
    const size_t most = view.most(50);
    auto threads = process.threads | std::views::filter([](const Thread& thread) {
                       return !thread.async_locals.empty();
                   });
    if (view.json) {
        Json all = Json::array();
        for (const Thread& thread : threads) {
            all.push_back(thread_json(process, thread.os_id));
            all.back()["locals"] = locals_json(thread.async_locals);
        }
        end_dump_json(
            view,
            {{"threads", std::move(all)},
             {"tasks", array_of(first_of(process.task_locals, most), [](const TaskLocals& task) {
                  return Json{{"address", format_address(task.task)},
                              {"name", task.name},
                              {"locals", locals_json(task.locals)}};
              })}});
        return;
    }
    begin_dump_text(view);
    for (const Thread& thread : threads) {
        write_locals(view, thread_text(thread), thread.async_locals);
    }
    for (const TaskLocals& task : first_of(process.task_locals, most)) {
        write_locals(view, fmt::format("task {:#x} in {}", task.task, task.name), task.locals);
    }
    write_left_out(view, process.task_locals.size(), most, "task");
    if (threads.empty() && process.task_locals.empty()) {
        write_none(view, "thread or pending task has an async local");
    }
}

void write_pool(const DumpView& view) {
    const auto& pool = view.process().pool;
    const size_t most = view.most(30);
    if (!pool) {
        std::ranges::for_each(view.process().gaps, print_note, &heap::Gap::message);
        fail("cannot read the thread pool. Take another dump, with `clrscope dump capture`.");
    }
    if (view.json) {
        end_dump_json(view, pool_json(*pool, most));
        return;
    }
    begin_dump_text(view);
    if (const auto& counts = pool->counts) {
        view.out->print("{}, {} at work. The thread pool's target is {}, between {} and {}.\n",
                        counted(counts->threads, "thread"), counts->working, counts->goal,
                        counts->least, format_count(counts->most));
    } else {
        view.out->write("The thread pool has not been used.\n");
    }
    view.out->write(pool->queued == 0 ? "No work is queued.\n" : "\n");
    if (pool->queued != 0) {
        TextTable table(*view.out, "><", {"Queued", "Work"});
        for (const Tally& each : first_of(pool->work, most)) {
            table.add({format_count(each.count), each.name});
        }
        table.finish();
        write_left_out(view, pool->work.size(), most, "kind");
    }
    write_timers(view, pool->timers, most);
}

} // namespace clrscope::reports
