#include "inspect/dump/tasks.h"

#include "clr/method_body.h"
#include "inspect/dump/methods.h"
#include "process/stacks.h"
#include "support/text.h"
#include "symbols/il_calls.h"

namespace clrscope::inspect {
namespace {

using process::Frame;

constexpr unsigned kDeepestWrapping = 8;
constexpr int64_t kRunning = -1;

// A state machine is a struct in its box, or an object in a debug build and for an iterator.
class Machine {
public:
    explicit Machine(const Object& box)
        : holder_(box["StateMachine"] ? box["StateMachine"] : box),
          prefix_(box["StateMachine"] ? "" : "StateMachine.") {}

    int64_t state() const {
        return holder_.has(prefix_ + "<>1__state") ? holder_.number(prefix_ + "<>1__state")
                                                   : kRunning;
    }

    Object field(const std::string& name) const { return holder_[prefix_ + name]; }

    // The others have been cleared.
    Object in_awaiter() const {
        for (const heap::Field& field : holder_.fields()) {
            if (const Object object =
                    field.name.starts_with(prefix_ + "<>u__") ? holder_[field.name] : Object()) {
                return object;
            }
        }
        return {};
    }

    Address method_table(Dac& dac) const {
        if (prefix_.empty()) {
            return holder_.method_table();
        }
        // A box that a debugger follows is derived from the usual one.
        for (Address table = holder_.method_table(), depth = 0; depth < 2; ++depth) {
            for (const auto& field : own_fields(dac, table, false)) {
                if (dac.field_name(field) == "StateMachine") {
                    return field.type;
                }
            }
            const auto type =
                dac.get<clr::dac::MethodTableData>(clr::dac::kGetMethodTableData, table);
            table = type ? type->parent : 0;
        }
        return 0;
    }

private:
    Object holder_;
    std::string prefix_;
};

uint32_t offset_of_await(Bytes stored, int64_t state) {
    clr::MethodBody body;
    const auto offset = body.read(stored) ? symbols::find_await(body.code, state) : std::nullopt;
    return offset.value_or(symbols::kNoIlOffset);
}

void add_continuations(const Object& object, unsigned depth, std::vector<Object>& out) {
    if (!object || depth > kDeepestWrapping) {
        return;
    }
    if (object.is(kTaskType) || Tasks::is_box(object.type())) {
        out.push_back(object);
        return;
    }
    for (const Object& item : object["_items"].items()) {
        add_continuations(item, depth + 1, out);
    }
    // Of the class library's continuations, and of a delegate.
    const bool is_wrapper = object.is("System.Delegate") ||
                            object.type().starts_with("System.Threading.") ||
                            object.type().starts_with("System.Runtime.CompilerServices.");
    for (const auto* field : {"m_action", "m_task", "_continuation", "_target"}) {
        if (is_wrapper && object[field]) {
            return add_continuations(object[field], depth + 1, out);
        }
    }
}

} // namespace

bool Tasks::is_box(std::string_view type) {
    return type.starts_with("System.Runtime.CompilerServices.") &&
           contains(type, "StateMachineBox<") && type.ends_with('>');
}

bool Tasks::is_pending(const Object& task) {
    constexpr uint64_t kEnded = 0x1600000;
    // An iterator that has yielded has a state below that of one that runs.
    if (is_box(task.type()) && Machine(task).state() < kRunning) {
        return false;
    }
    // A pooled box is no task. Back in its pool it is blank.
    return task.is(kTaskType) ? (task.pointer("m_stateFlags") & kEnded) == 0
                              : task.number("_valueTaskSource._completed") == 0 &&
                                    (task["_valueTaskSource._continuation"] || awaited(task));
}

std::vector<Object> Tasks::continuations(const Object& task) {
    std::vector<Object> all;
    add_continuations(task["m_continuationObject"], 0, all);
    add_continuations(task["_valueTaskSource._continuationState"], 0, all);
    if (is_box(task.type())) {
        add_continuations(Machine(task).field("<>v__promiseOfValueOrEnd._continuationState"), 0,
                          all);
    }
    return all;
}

Object Tasks::awaited(const Object& box) {
    return Machine(box).in_awaiter();
}

Frame Tasks::frame_of(const Object& task) {
    Frame frame;
    if (is_box(task.type())) {
        const Machine machine(task);
        const auto [entry, is_new] = frames_.try_emplace(
            {task["StateMachine"] ? task["StateMachine"].method_table() : task.method_table(),
             machine.state()});
        if (Dac& dac = inspector_->dac; is_new) {
            entry->second = method_of_type(dac, machine.method_table(dac), "MoveNext");
            entry->second.il_offset =
                offset_of_await(declared_il(dac, entry->second), machine.state());
        }
        frame = entry->second;
    }
    if (frame.name.empty()) {
        frame.name = fmt::format("[{}]", task["m_action"] ? "task: " + name_of_work(task)
                                                          : std::string(task.type()));
    }
    return frame;
}

std::string Tasks::name_of_work(const Object& item) {
    if (is_box(item.type())) {
        const Frame frame = frame_of(item);
        return frame.kind == process::FrameKind::Managed ? frame.name : std::string(item.type());
    }
    if (item.is("System.Delegate")) {
        return is_box(item["_target"].type()) ? name_of_work(item["_target"])
                                              : inspector_->code.name_of_delegate(item);
    }
    for (const auto* field : {"m_action", "_callback", "_timerCallback"}) {
        if (item[field].is("System.Delegate")) {
            return name_of_work(item[field]);
        }
    }
    return std::string(item.type());
}

std::string Tasks::name_of_waiter(const Object& task) {
    std::vector<Object> next = continuations(task);
    for (unsigned depth = 0; !next.empty() && depth < kDeepestWrapping; ++depth) {
        if (const Frame frame = frame_of(next[0]); process::is_of_program(frame)) {
            return frame.name;
        }
        next = continuations(next[0]);
    }
    return "[no method of the program]";
}

} // namespace clrscope::inspect
