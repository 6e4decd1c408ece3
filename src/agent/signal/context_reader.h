#pragma once

#include "agent/signal/object_reader.h"
#include "unwind/walk.h"

namespace clrscope::agent {

// Until its class has been learnt, a box is known only by being larger than a plain task.
inline bool may_be_box(ObjectReader& objects, Address object, const Shape& shape) {
    constexpr size_t kLargestPlainTask = 72;
    return shape.is_box || (shape.role == Role::Task && !shape.is_learnt &&
                            objects.size_of(object) > kLargestPlainTask);
}

// Reads for whom the calling thread works. It takes no lock and cannot fault, whatever the thread
// was doing. A reading counts only if no object has moved meanwhile.
class ContextReader {
public:
    // `source` may be null.
    explicit ContextReader(ContextSource* source) : source_(source) {
        if (source != nullptr) {
            take_workspace();
        }
    }
    ContextReader(const ContextReader&) = delete;
    ContextReader& operator=(const ContextReader&) = delete;
    ~ContextReader() {
        if (is_on()) {
            leave_workspace();
        }
    }

    bool is_on() const { return workspace_ != nullptr; }

    // All the tasks that the stack mentions, with their awaiters, the current Activity and the
    // scope. Null if that cannot be read now. It lasts as long as this. `layout` is a hash of the
    // calls on the stack and their places, or zero if the same is not likely to come again.
    Context* read(int tid, const unwind::Registers& registers, const unwind::StackView& stack,
                  uint64_t layout = 0);

    // The steps of that, for other readings. None but `begin` may be used unless it is true.
    bool begin();
    // Empties the context, for another reading at the same moment.
    void clear();
    bool is_unmoved() const { return source_->suspensions->unmoved() == unmoved_; }
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): it comes with the workspace
    ObjectReader& objects() { return *objects_; }
    Context& context() { return workspace_->context; }
    // Adds a link for a task, and for all that await it. Returns its index.
    uint16_t follow(Address object);
    // Likewise for a task whose methods the runtime has suspended, with those before it.
    uint16_t follow_suspended(Address task) {
        return add_resumptions(objects().field(task, Field::TaskState), follow(task));
    }
    uint32_t task_id_of(uint16_t link) const { return workspace_->task_ids[link]; }
    Address execution_context_of(int tid);
    // Only an execution context that is certainly alive may be remembered.
    bool add_activity(Address execution_context, bool is_alive = false);
    // The Activity and the scope, as far as they are wanted. False if one cannot be read.
    bool add_locals(Address execution_context, bool is_alive = false);
    // False if the connection serves none, or it cannot be read.
    bool add_request(Address connection);

    // Calls `visit(slot, object, shape)` for the words that may point to an object, from the
    // innermost on, for as long as it returns true. Returns where it has stopped, or zero if it has
    // seen all. `batch` of them are fetched at once.
    template <class Visit>
    Address search(std::span<const uint64_t> registers, const unwind::StackView& stack,
                   size_t batch, const Visit& visit) {
        constexpr size_t kMostWords = 1024;
        constexpr size_t kDeepest = size_t{512} << 10U;
        size_t count = 0;
        size_t seen = 0;
        Address stop = 0;
        const auto flush = [&] {
            objects().window().read_words(std::span(workspace_->words).first(count));
            for (size_t index = 0; index < count && stop == 0; ++index) {
                const auto [object, type] = workspace_->words[index];
                if (!visit(workspace_->slots[index], address_of(object),
                           objects().shape_of_type(type))) {
                    stop = std::max(workspace_->slots[index], stack.low());
                }
            }
            seen += std::exchange(count, 0);
        };
        const auto consider = [&](Address slot, Address word) {
            if (objects().is_in_heap(word)) {
                workspace_->slots[count] = slot;
                workspace_->words[count++] = {pointer_to(word), sizeof(Address)};
            }
            if (count == batch) {
                flush();
            }
        };
        for (const uint64_t word : registers) {
            consider(0, word);
        }
        Address slot = (stack.low() + sizeof(Address) - 1) / sizeof(Address) * sizeof(Address);
        for (Address word = 0; stop == 0 && stack.read(slot, word); slot += sizeof(Address)) {
            if (seen >= kMostWords || slot - stack.low() >= kDeepest) {
                flush();
                return stop != 0 ? stop : slot;
            }
            consider(slot, word);
        }
        flush();
        return stop;
    }

private:
    void take_workspace();
    void leave_workspace();
    uint16_t link_for(Address object, const Shape& shape);
    uint16_t add_resumptions(Address first, uint16_t task);
    Address loop_state_in(Address continuation);
    Address connection_in(Address continuation, Address info);
    uint16_t link_of_dispatch(const unwind::StackView& stack, Address slot, uint16_t task);
    void follow_from(uint16_t index);
    void follow_sighted();
    void search_for_tasks(const unwind::Registers& registers, const unwind::StackView& stack,
                          uint64_t layout);
    Address search_usual(const UsualSlots::Places& places, const unwind::Registers& registers,
                         const unwind::StackView& stack);
    bool sight(const unwind::StackView& stack, Address slot, Address object, const Shape& shape);
    uint8_t request_of(Address connection);
    Address activity_key();
    std::optional<Address> activity_in(Address execution_context, bool is_alive);

    ContextSource* source_;
    ContextSource::Workspace* workspace_ = nullptr;
    std::optional<ObjectReader> objects_;
    std::optional<uint64_t> unmoved_;
    // In this reading: the thread's outermost Activity, and the last connection with its request's
    // number.
    Address outermost_ = 0;
    std::pair<Address, uint8_t> served_{};
};

} // namespace clrscope::agent
