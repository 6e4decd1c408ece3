#include "inspect/dump/tasks.h"

#include "clr/bcl/collections.h"
#include "clr/method_body.h"
#include "clr/names.h"
#include "inspect/dump/methods.h"
#include "process/stacks.h"
#include "symbols/il_calls.h"

#include <fmt/format.h>

namespace clrscope::inspect {
namespace {

using process::Frame;

constexpr unsigned kDeepestWrapping = 8;
constexpr int64_t kRunning = -1;

// A state machine is a struct in its box, or an object in a debug build and for an iterator.
class Machine {
public:
    explicit Machine(const Object& box)
        : holder_(box[bcl::kBoxMachine] ? box[bcl::kBoxMachine] : box),
          prefix_(box[bcl::kBoxMachine] ? "" : bcl::kBoxMachine) {}

    int64_t state() const {
        const std::string name = field_path(prefix_, clr::kStateField);
        return holder_.has(name) ? holder_.number(name) : kRunning;
    }

    Object field(const std::string& name) const { return holder_[field_path(prefix_, name)]; }

    std::vector<std::pair<std::string, Object>> references() const {
        std::vector<std::pair<std::string, Object>> all;
        for (const heap::Field& field : holder_.fields()) {
            if (const Object object =
                    field.name.starts_with(prefix_) ? holder_[field.name] : Object()) {
                all.emplace_back(field.name.substr(prefix_.empty() ? 0 : prefix_.size() + 1),
                                 object);
            }
        }
        return all;
    }

    // The others have been cleared.
    Object in_awaiter() const {
        for (const heap::Field& field : holder_.fields()) {
            if (const Object object =
                    field.name.starts_with(field_path(prefix_, clr::kAwaiterPrefix))
                        ? holder_[field.name]
                        : Object()) {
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
                if (dac.field_name(field) == bcl::kBoxMachine) {
                    return field.type;
                }
            }
            table = dac.base_of(table);
        }
        return 0;
    }

private:
    Object holder_;
    std::string_view prefix_;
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
    if (object.is(Role::Task) || bcl::is_box(object.type())) {
        out.push_back(object);
        return;
    }
    for (const Object& item : object[bcl::kListItems].items()) {
        add_continuations(item, depth + 1, out);
    }
    // Of the class library's continuations, and of a delegate.
    const bool is_wrapper = object.is(Role::Delegate) ||
                            object.type().starts_with(bcl::kThreading) ||
                            object.type().starts_with(bcl::kCompilerServices);
    for (const Field field : bcl::kWaysToAwaiter) {
        if (is_wrapper && object[field]) {
            return add_continuations(object[field], depth + 1, out);
        }
    }
}

} // namespace

std::vector<Object> Tasks::suspensions_of(const Object& task) {
    constexpr size_t kMost = 1'000'000;
    std::vector<Object> all;
    for (Object each = bcl::is_runtime_task(task.type()) ? task[Field::TaskState] : Object();
         each && all.size() < kMost; each = each[Field::ContinuationNext]) {
        all.push_back(each);
    }
    return all;
}

bool Tasks::is_pending(const Object& task) {
    // An iterator that has yielded has a state below that of one that runs.
    if (bcl::is_box(task.type()) && Machine(task).state() < kRunning) {
        return false;
    }
    // A pooled box is no task. Back in its pool it is blank.
    return task.is(Role::Task)
               ? (task.pointer(field_name(Field::TaskFlags)) & bcl::kTaskEnded) == 0
               : task.number(field_path(bcl::kBoxSource, bcl::kSourceCompleted)) == 0 &&
                     (task[field_path(bcl::kBoxSource, bcl::kSourceContinuation)] || awaited(task));
}

std::vector<Object> Tasks::continuations(const Object& task) {
    std::vector<Object> all;
    add_continuations(task[Field::TaskContinuation], 0, all);
    add_continuations(task[field_path(bcl::kBoxSource, bcl::kSourceAwaiter)], 0, all);
    if (bcl::is_box(task.type())) {
        add_continuations(
            Machine(task).field(field_path(clr::kIteratorPromise, bcl::kSourceAwaiter)), 0, all);
    }
    return all;
}

Object Tasks::awaited(const Object& box) {
    if (!bcl::is_runtime_task(box.type())) {
        return Machine(box).in_awaiter();
    }
    const Object first = box[Field::TaskState];
    return first[bcl::kContinuationTask] ? first[bcl::kContinuationTask]
                                         : first[bcl::kContinuationSource];
}

Object Tasks::local(const Object& box, std::string_view name) {
    return Machine(box).field(std::string(clr::source_field_name(name)));
}

std::vector<std::pair<std::string, Object>> Tasks::locals(const Object& box) {
    return bcl::is_box(box.type()) ? Machine(box).references()
                                   : std::vector<std::pair<std::string, Object>>();
}

bool Tasks::is_suspended(const Object& box) {
    return bcl::is_box(box.type()) ? Machine(box).state() > kRunning
                                   : static_cast<bool>(box[Field::TaskState]);
}

bool Tasks::is_ready(const Object& box) {
    const Object task = awaited(box);
    return is_suspended(box) && task.is(Role::Task) &&
           (task.pointer(field_name(Field::TaskFlags)) & bcl::kTaskEnded) != 0;
}

std::vector<Object> Tasks::pending_methods() const {
    std::vector<Object> all;
    inspector_->for_each(
        [](const Object::Class& type) { return bcl::holds_methods(type.lineage[0]); },
        [&](const Object& box) {
            if (is_pending(box)) {
                all.push_back(box);
            }
        });
    return all;
}

// A box that is a task keeps it in the place of a task's state.
Object Tasks::context_of(const Object& task) const {
    if (!bcl::is_runtime_task(task.type())) {
        return !bcl::is_box(task.type())    ? task[bcl::kTaskExtras][bcl::kExtrasContext]
               : task.has(bcl::kBoxContext) ? task[bcl::kBoxContext]
                                            : task[Field::TaskState];
    }
    for (const Object& each : suspensions_of(task)) {
        if (const size_t offset =
                clr::layout::context_of_continuation(each.pointer(bcl::kContinuationFlags))) {
            return inspector_->objects.in(each.address() + offset);
        }
    }
    return {};
}

Frame Tasks::frame_of_box(const Object& box) {
    const Machine machine(box);
    const auto [entry, is_new] = frames_.try_emplace(
        {box[bcl::kBoxMachine] ? box[bcl::kBoxMachine].method_table() : box.method_table(),
         machine.state()});
    if (Dac& dac = inspector_->dac; is_new) {
        entry->second = method_of_type(dac, machine.method_table(dac), "MoveNext");
        entry->second.il_offset = offset_of_await(
            declared_il(dac, entry->second.module, entry->second.token), machine.state());
    }
    return entry->second;
}

process::Stack Tasks::frames_of(const Object& task) {
    process::Stack frames;
    if (bcl::is_box(task.type())) {
        frames.push_back(frame_of_box(task));
    }
    for (const Object& each : suspensions_of(task)) {
        if (const auto place = inspector_->dac.memory().get<Address>(
                each.pointer(field_name(Field::ContinuationInfo)) +
                clr::layout::kPlaceOfResumption);
            place.value_or(0) != 0) {
            frames.push_back(inspector_->code.frame_at(place.value_or(0)));
        }
    }
    if (frames.empty() || frames[0].name.empty()) {
        frames.resize(1);
        frames[0].name =
            fmt::format("[{}]", task[Field::TaskAction] && !bcl::holds_methods(task.type())
                                    ? "task: " + name_of_work(task)
                                    : std::string(task.type()));
    }
    return frames;
}

std::string Tasks::name_of_work(const Object& item) {
    if (item[Field::WaitingTask]) {
        return name_of_work(item[Field::WaitingTask]);
    }
    if (bcl::holds_methods(item.type())) {
        const Frame frame = frames_of(item).front();
        return frame.kind == process::FrameKind::Managed ? frame.name : std::string(item.type());
    }
    if (item.is(Role::Delegate)) {
        return bcl::holds_methods(item[Field::DelegateTarget].type())
                   ? name_of_work(item[Field::DelegateTarget])
                   : inspector_->code.name_of_delegate(item);
    }
    for (const std::string_view field : bcl::kCallbacksOfWork) {
        if (item[field].is(Role::Delegate)) {
            return name_of_work(item[field]);
        }
    }
    return std::string(item.type());
}

std::string Tasks::name_of_waiter(const Object& task) {
    std::vector<Object> next = continuations(task);
    for (unsigned depth = 0; !next.empty() && depth < kDeepestWrapping; ++depth) {
        const process::Stack frames = frames_of(next[0]);
        if (const auto own = std::ranges::find_if(frames, process::is_of_program);
            own != frames.end()) {
            return own->name;
        }
        next = continuations(next[0]);
    }
    return "[no method of the program]";
}

} // namespace clrscope::inspect
