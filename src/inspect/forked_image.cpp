#include "inspect/live_image.h"
#include "os/sockets.h"
#include "support/messages.h"
#include "support/text.h"
#include "target/attach.h"
#include "target/link.h"

namespace clrscope::inspect {
namespace {

constexpr Nanos kGreetingLimit = 3 * kSecond;
// Longer than the agent tries to suspend the runtime. Another snapshot may come first.
constexpr Nanos kForkLimit = 60 * kSecond;

using Flag = std::shared_ptr<std::atomic<bool>>;

// A read keeps the copy's pages from being freed, even once the OOM killer has ended it.
class CopyMemory final : public Memory {
public:
    CopyMemory(Fd file, Flag has_ended)
        : file_(std::move(file)), has_ended_(std::move(has_ended)) {}

    size_t read_some(Address address, std::span<uint8_t> out) override {
        return *has_ended_ ? 0 : file_.read_some(address, out);
    }

private:
    os::FileMemory file_;
    Flag has_ended_;
};

class ForkedImage final : public Image {
public:
    ForkedImage(Fd socket, MemoryWatch& watch) : link_(std::move(socket)), watch_(&watch) {}
    ForkedImage(const ForkedImage&) = delete;
    ForkedImage& operator=(const ForkedImage&) = delete;
    ~ForkedImage() override { watch_->guard_copy(nullptr); }

    // Should clrscope be stopped or hang, the agent ends the copy after `lifetime`, or when the
    // process has taken the memory that it was last allowed.
    void fork(Nanos lifetime, uint64_t cost) {
        ByteReader hello = expect(wire::Type::Hello, kGreetingLimit);
        if (!target::take_greeting(hello)) {
            throw CannotFork("the agent library is of another release than this clrscope");
        }
        link_.send(wire::Type::Freeze, lifetime,
                   elapsed(cost + kMemoryReserve, watch_->room().left()));
        watch_->guard_copy([this, lifetime](uint64_t bytes) {
            if (exists_) {
                link_.send(wire::Type::Freeze, lifetime, bytes);
            }
            if (bytes == 0) {
                *was_ended_ = true;
                os::shut_down(link_.socket());
            }
        });
        origin.pause = expect(wire::Type::Frozen, kForkLimit).varint();
        exists_ = true;
        origin.source = heap::Source::Fork;
        memory = std::make_shared<CopyMemory>(link_.take_descriptor(), was_ended_);
    }

    void check_still_there() const override {
        // A copy that has been told to end reads as zeros. The socket has news only then.
        if (os::wait_readable(link_.socket(), 0) || !memory->get<uint8_t>(runtime_base)) {
            reject_loss();
        }
    }

private:
    [[noreturn]] void reject_loss() const {
        if (link_.is_open() && os::wait_readable(link_.socket(), 0)) {
            link_.receive();
        }
        if (const auto message = link_.next_message();
            message && message->type == wire::Type::Refused) {
            loss_ = ByteReader(message->fields).text();
        }
        throw CannotFork(*was_ended_ ? "memory ran short while its copy was being read" : loss_);
    }

    ByteReader expect(wire::Type type, Nanos limit) {
        const Nanos deadline = monotonic_now() + limit;
        while (true) {
            while (const auto message = link_.next_message()) {
                ByteReader fields(message->fields);
                if (message->type == type) {
                    return fields;
                }
                if (message->type == wire::Type::Refused) {
                    throw CannotFork(std::string(fields.text()));
                }
            }
            if (!link_.is_open()) {
                reject_loss();
            }
            if (!os::wait_readable(link_.socket(), deadline)) {
                throw CannotFork("the agent in it does not answer");
            }
            link_.receive();
        }
    }

    DeferredMessages quiet_; // outlives the copy
    mutable target::Link link_;
    mutable std::string loss_ = "its copy ended before it had been read";
    MemoryWatch* watch_;
    std::atomic<bool> exists_{false};
    Flag was_ended_ = std::make_shared<std::atomic<bool>>(false);
};

Fd connect(const os::Process& target) {
    if (target.state == os::Process::State::Stopped) {
        throw CannotFork("it is stopped already");
    }
    try {
        return target::connect_to_agent(target);
    } catch (const Error& error) {
        // The advice that follows is for recordings.
        const std::string_view text = error.what();
        throw CannotFork(std::string(text.substr(0, text.find(". "))));
    }
}

} // namespace

std::unique_ptr<Image> fork_process(const os::Process& target, MemoryWatch& watch) {
    if (const std::string lack = lack_of_room_to_fork(target, watch.room()); !lack.empty()) {
        throw CannotFork(lack);
    }
    auto image = std::make_unique<ForkedImage>(connect(target), watch);
    image->fork(os::longest_hold(target), cost_of_fork(target));
    return image;
}

} // namespace clrscope::inspect
