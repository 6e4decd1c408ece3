#pragma once

#include "agent/feature.h"
#include "agent/features/open_notes.h"

namespace clrscope::agent {

// Every throw, and where it is caught. Those of one thread, stack, type and message add up in one
// note. In a storm of different messages only these are sampled, so the counts stay exact.
class Exceptions final : public Feature {
public:
    Exceptions(const FeatureContext& context, bool with_messages)
        : runtime_(context.runtime), notes_(context.notes), with_messages_(with_messages) {}

    void add_needs(Needs& needs) const override { needs.callbacks(clr::kMonitorExceptions); }

    void on_callback(const Callback& callback) override {
        if (callback.slot == clr::callback::kExceptionThrown && callback.arguments[0] != 0) {
            on_throw(callback.arguments[0]);
        } else if (callback.slot == clr::callback::kExceptionCatcherEnter &&
                   callback.arguments[1] != 0) {
            on_catch(callback.arguments[0], callback.arguments[1]);
        }
    }

    void on_batch(Nanos now) override {
        const Nanos earned = elapsed(refilled_, now) / kTimePerMessage;
        refilled_ += earned * kTimePerMessage;
        if (now >= firsts_due_) {
            firsts_due_ = now + kSecond;
            firsts_left_ = kFirstsASecond;
        }
        messages_left_ +=
            std::min(static_cast<int64_t>(earned), kMessagesAtOnce - messages_left_.load());
    }

    void before_drain() override { open_.close(); }

private:
    static constexpr Nanos kTimePerMessage = kMillisecond;
    static constexpr size_t kLongestMessage = 1000;
    static constexpr size_t kCountAt = 0;
    static constexpr size_t kSerialAt = 1;

    static constexpr int64_t kMessagesAtOnce = 10'000;
    static constexpr int64_t kFirstsASecond = 50;

    struct InFlight {
        int tid;
        clr::ClassId type;
        uint64_t serial; // of its note
    };
    // The newest last. A throw in a filter or a finally block ends before the one around it.
    struct Flights {
        Mutex mutex;
        std::array<InFlight, 8> items;
    };

    void on_throw(Address object) {
        const clr::ClassId type = runtime_.class_of(object);
        const Bytes message = with_messages_ ? message_of(object) : Bytes{};
        uint64_t serial = 0;
        bool is_new_code = false;
        bool is_first = false;
        notes_->with_stack(Notes::Frames::Program, [&](const StackWalk& walk) {
            // Until the session's thread has learnt the rules, each throw copies its stack. Better
            // to lose stacks than counts.
            is_new_code = !walk.is_finished();
            is_first = is_first_from(type, walk);
            serial = count(type, message, !walk || notes_->is_crowded() ? nullptr : &walk);
        });
        if (serial == 0) {
            notes_->count_loss(wire::Loss::Events, 0);
        }
        // An exception that ends the process is nearly always the first of its kind.
        if (is_first) {
            notes_->send_at_once();
        }
        if (is_new_code) {
            notes_->hurry();
        }
        Flights& flights = own_flights();
        const Lock lock(flights.mutex);
        std::ranges::rotate(flights.items, flights.items.begin() + 1);
        flights.items.back() = {own_tid(), type, serial};
    }

    // Now and then it says so for a stack that it has forgotten, or fails to within a burst.
    bool is_first_from(clr::ClassId type, const StackWalk& walk) {
        uint64_t hash = mix_bits(type);
        for (const Address frame : walk.frames()) {
            hash = mix_bits(hash ^ frame);
        }
        return seen_[hash % seen_.size()].exchange(hash, std::memory_order_relaxed) != hash &&
               firsts_left_.fetch_sub(1, std::memory_order_relaxed) > 0;
    }

    void on_catch(clr::FunctionId function, Address object) {
        const clr::ClassId type = runtime_.class_of(object);
        std::array<uint64_t, 2> numbers{1, 0};
        {
            Flights& flights = own_flights();
            const Lock lock(flights.mutex);
            const auto found = std::find_if(
                flights.items.rbegin(), flights.items.rend(),
                [&](const InFlight& each) { return each.tid == own_tid() && each.type == type; });
            if (found == flights.items.rend()) {
                return;
            }
            numbers[kSerialAt] = found->serial;
            std::rotate(found, found + 1, flights.items.rend());
            flights.items.front() = {};
        }
        if (numbers[kSerialAt] != 0 && function != 0) {
            open_.count(
                OpenNotes::Key().add(numbers[kSerialAt]).add(function),
                [](uint64_t* open) { ++open[kCountAt]; },
                [&] {
                    return notes_->try_add(
                        {wire::Type::Caught, {numbers}, {function, Subject::Function}}, nullptr);
                });
        }
    }

    // Returns the serial of the note, or zero.
    uint64_t count(clr::ClassId type, Bytes message, const StackWalk* walk) {
        const bool sampled = walk == nullptr || messages_left_.load(std::memory_order_relaxed) <= 0;
        OpenNotes::Key key = walk != nullptr ? OpenNotes::Key(*walk) : OpenNotes::Key();
        key.add(type).add(sampled ? 1 : 0);
        for (const uint8_t byte : sampled ? Bytes{} : message) {
            key.add(byte);
        }
        uint64_t serial = 0;
        const auto merge = [&](uint64_t* numbers) {
            ++numbers[kCountAt];
            serial = numbers[kSerialAt];
        };
        const auto add = [&] {
            serial = ++serial_;
            messages_left_ -= sampled ? 0 : 1;
            const std::array<uint64_t, 3> numbers{1, serial, sampled && with_messages_ ? 1U : 0U};
            return notes_->try_add({wire::Type::Thrown, {numbers, message}, {type, Subject::Class}},
                                   walk);
        };
        return open_.count(key, merge, add) ? serial : 0;
    }

    // No object moves during this callback.
    Bytes message_of(Address exception) const {
        namespace layout = clr::layout;
        const Address text = *pointer_to<Address>(exception + layout::kExceptionMessage);
        const uint64_t size = text != 0 ? runtime_.object_size(text) : 0;
        const size_t length =
            size >= layout::kEmptyStringSize ? *pointer_to<uint32_t>(text + layout::kLength) : 0;
        return size == layout::kEmptyStringSize + 2 * length
                   ? Bytes(pointer_to<uint8_t>(text + layout::kCharacters),
                           2 * std::min(length, kLongestMessage))
                   : Bytes{};
    }

    Flights& own_flights() { return flights_[static_cast<size_t>(own_tid()) % flights_.size()]; }

    clr::ProfilerInfo runtime_;
    Notes* notes_;
    bool with_messages_;
    OpenNotes open_;
    std::atomic<uint64_t> serial_{0};
    std::atomic<int64_t> messages_left_{kMessagesAtOnce};
    Nanos refilled_ = monotonic_now();
    std::array<std::atomic<uint64_t>, 4096> seen_{}; // hashes of types with stacks
    std::atomic<int64_t> firsts_left_{kFirstsASecond};
    Nanos firsts_due_ = 0;
    std::array<Flights, 251> flights_{}; // by thread
};

} // namespace clrscope::agent
