#include "reports/dump/dump_parts.h"

namespace clrscope::reports {

using namespace process;

void write_exception(const DumpView& view, const Exception& exception, size_t indent) {
    view.out->print("{:{}}{}{}\n", "", indent, printable(thing_text(exception.object)),
                    exception.message.empty() ? "" : ": " + printable(exception.message));
    if (!exception.null.expressions.empty()) {
        view.out->print("{:{}}because {}\n", "", indent + 2,
                        printable(findings::null_text(exception)));
    }
    for (const std::string& line : split(exception.earlier_trace, '\n')) {
        if (const size_t start = line.find_first_not_of(" \r"); start != std::string::npos) {
            view.out->print("{:{}}{}\n", "", indent + 4, printable(line.substr(start)));
        }
    }
    write_stack(view, exception.trace, indent + 4);
    for (const Exception& inner : exception.inner) {
        view.out->print("{:{}}caused by\n", "", indent + 2);
        write_exception(view, inner, indent + 2);
    }
    if (exception.inner_count > exception.inner.size()) {
        view.out->print("{:{}}and by {} more\n", "", indent + 2,
                        format_count(exception.inner_count - exception.inner.size()));
    }
}

Json exception_json(const Process& process, const Exception& exception) {
    return {
        {"address", format_address(exception.object.address)},
        {"type", exception.object.type},
        {"message", exception.message},
        {"null", exception.null.expressions.empty()
                     ? Json()
                     : Json{{"expressions", exception.null.expressions},
                            {"certain", exception.null.is_certain}}},
        {"hresult", format_address(exception.result)},
        {"frames", frames_json(process, exception.trace)},
        {"earlier_trace", exception.earlier_trace.empty() ? Json() : Json(exception.earlier_trace)},
        {"inner_count", exception.inner_count},
        {"inner", array_of(exception.inner, [&](const Exception& inner) {
             return exception_json(process, inner);
         })}};
}

namespace {

void write_as_json(const DumpView& view, size_t most) {
    const Process& process = view.process();
    Json threads = Json::array();
    for (const Thread& thread : process.threads) {
        if (!thread.exceptions.empty()) {
            threads.push_back(thread_json(process, thread.os_id));
            threads.back()["throwing"] = thread.is_throwing;
            threads.back()["exceptions"] = array_of(thread.exceptions, [&](const Exception& each) {
                return exception_json(process, each);
            });
        }
    }
    end_dump_json(
        view, {{"threads", std::move(threads)},
               {"exceptions",
                array_of(first_of(process.exceptions, most), [&](const ExceptionGroup& group) {
                    Json json = exception_json(process, group.first);
                    json.update({{"count", group.count},
                                 {"reachable", group.reachable},
                                 {"message_count", group.message_count},
                                 {"messages", array_of(group.messages, [](const Tally& each) {
                                      return Json{{"message", each.name}, {"count", each.count}};
                                  })}});
                    return json;
                })}});
}

} // namespace

void write_dump_exceptions(const DumpView& view) {
    const Process& process = view.process();
    const size_t most = view.most(20);
    if (view.json) {
        write_as_json(view, most);
        return;
    }
    begin_dump_text(view);
    for (const Thread& thread : process.threads) {
        for (const Exception& exception : thread.exceptions) {
            const bool is_newest = &exception == thread.exceptions.data();
            view.out->print("{} {}\n", printable(thread_text(thread)),
                            !is_newest           ? "was handling"
                            : thread.is_throwing ? "is throwing or handling"
                                                 : "last threw");
            write_exception(view, exception, 2);
            view.out->write("\n");
        }
    }
    for (const ExceptionGroup& group : first_of(process.exceptions, most)) {
        view.out->print("{} in the heap, {} alive{}\n", format_count(group.count),
                        format_count(group.reachable), group.count > 1 ? ", such as" : "");
        write_exception(view, group.first, 2);
        if (group.message_count > 1) {
            view.out->print("  {}, most often:\n",
                            counted(group.message_count, "different message"));
            for (const Tally& each : group.messages) {
                view.out->print("  {:>7}  {}\n", format_count(each.count), printable(each.name));
            }
        }
        view.out->write("\n");
    }
    write_left_out(view, process.exceptions.size(), most, "kind");
    if (process.exceptions.empty()) {
        write_none(view, "exception is in the heap");
    }
}

} // namespace clrscope::reports
