#include "process/stacks.h"
#include "reports/dump/dump_parts.h"
#include "reports/variables.h"
#include "reports/wording.h"

namespace clrscope::reports {
namespace {

using namespace process;

auto frames_of(const DumpView& view, const Thread& thread) {
    return view.dump->variables | std::views::filter([&](const FrameVariables& each) {
               return each.thread == thread.os_id;
           });
}

const Fault* fault_on(const Process& process, const Thread& thread) {
    return process.fault && process.cause.thread == thread.os_id ? &*process.fault : nullptr;
}

Json thread_variables_json(const DumpView& view, const Thread& thread) {
    const Process& process = view.process();
    Json json = thread_json(process, thread.os_id);
    json["registers"] = registers_json(fault_on(process, thread));
    Json& frames = json["frames"] = Json::array();
    for (const FrameVariables& each : frames_of(view, thread)) {
        Json frame = frame_json(process, thread.frames[each.frame]);
        frame["arguments"] = frame["locals"] = Json::array();
        for (const auto& [value, role, number] : each.variables) {
            Json variable = variable_json(value);
            variable["temporary"] = role == FrameVariable::Temporary;
            frame[role == FrameVariable::Argument ? "arguments" : "locals"].push_back(variable);
        }
        frames.push_back(std::move(frame));
    }
    return json;
}

// Of the class library, and of what the compiler has made up, only what has a value is of interest.
void write_frame(const DumpView& view, const Frame& frame, const FrameVariables& own) {
    using Form = heap::Variable::Form;
    view.out->print("  {}\n", printable(frame_text(view.process(), frame)));
    TextTable table(*view.out, "<<");
    for (const auto& [value, role, number] : own.variables) {
        const bool is_wanted = role != FrameVariable::Temporary && is_of_program(frame);
        // Without a PDB, no local has a name.
        const Form least =
            role != FrameVariable::Temporary || frame.line == 0 ? Form::Scalar : Form::Object;
        const bool is_state_machine =
            role == FrameVariable::Temporary && contains(value.type, ".<");
        if (is_wanted || (value.form >= least && !is_state_machine) ||
            (value.form == Form::Null && role == FrameVariable::Argument)) {
            add_variable_rows(table, value, 6);
        }
    }
    table.finish();
}

} // namespace

void write_variables(const DumpView& view, const Threads& threads) {
    const Process& process = view.process();
    if (view.json) {
        return end_dump_json(view, {{"threads", array_of(threads, [&](const Thread* thread) {
                                         return thread_variables_json(view, *thread);
                                     })}});
    }
    begin_dump_text(view);
    Threads ranked = threads;
    std::ranges::stable_partition(ranked, [](const Thread* thread) {
        return std::ranges::any_of(thread->frames, is_of_program);
    });
    for (const Thread* thread : ranked) {
        view.out->print("{}\n", printable(thread_text(*thread)));
        for (const std::string& state : states_of(process, *thread)) {
            write_paragraph(*view.out, "  ", state);
        }
        size_t shown = 0;
        for (const FrameVariables& each : frames_of(view, *thread)) {
            write_frame(view, thread->frames[each.frame], each);
            ++shown;
        }
        const auto all = static_cast<size_t>(
            std::ranges::count(thread->frames, FrameKind::Managed, &Frame::kind));
        view.out->write(all == 0 ? "  It runs no managed code.\n" : "");
        write_left_out(view, all, shown, "frame");
        view.out->write("\n");
        if (const Fault* fault = fault_on(process, *thread)) {
            write_registers(view, *fault);
        }
        if (thread->is_throwing && !thread->exceptions[0].trace.empty() &&
            !has_frame(thread->frames, thread->exceptions[0].trace[0].name)) {
            write_paragraph(
                *view.out, "",
                fmt::format(
                    "The exception was thrown{}, caught, and thrown again, so that frame is gone. "
                    "`clrscope run --dump-on exception:{}` takes a dump at the first throw.",
                    in_own_frame(thread->exceptions[0].trace), thread->exceptions[0].object.type));
        }
    }
}

} // namespace clrscope::reports
