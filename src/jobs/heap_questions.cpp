#include "jobs/heap_questions.h"

#include "heap/choice.h"
#include "heap/heap_values.h"
#include "os/line_input.h"
#include "reports/heap_parts.h"

namespace clrscope::jobs {
namespace {

using reports::Json;

Json answer_to(const reports::HeapView& view, heap::HeapValues& values, const Json& question) {
    Json answer;
    const reports::HeapView own{view.analysis, view.out, true, UINT32_MAX, &answer};
    if (question.contains("objects")) {
        const std::string type = question.at("objects");
        reports::write_heap_objects(own,
                                    question.value("may_be_absent", false)
                                        ? heap::types_named(view.heap().types, type)
                                        : heap::choose_types(view.heap(), type),
                                    true);
    } else if (question.contains("value")) {
        answer = reports::value_tree_json(
            view.heap(),
            choose_value(*view.analysis, values, question.at("value"), question.value("path", "")),
            question.value("items", size_t{0}));
    } else {
        fail(R"(a question has "objects" or "value".)");
    }
    return answer;
}

} // namespace

void answer_heap_questions(const reports::HeapView& view) {
    const auto send = [&](const Json& json) {
        view.out->write(json.dump(-1, ' ', true, Json::error_handler_t::replace));
        view.out->write("\n");
        view.out->flush();
    };
    Json about;
    reports::end_heap_json({view.analysis, view.out, true, 0, &about},
                           {{"has_values", view.heap().values != nullptr}});
    send(about);
    heap::HeapValues values(view.heap());
    for (os::LineInput input; input.is_open();) {
        for (const std::string& line : input.read_some()) {
            Json answer;
            try {
                answer = answer_to(view, values, Json::parse(line));
            } catch (const Error& error) {
                answer = {{"error", error.what()}};
            } catch (const Json::exception& error) {
                answer = {{"error", error.what()}};
            }
            send(answer);
        }
    }
}

} // namespace clrscope::jobs
