#include "capture/attach.h"
#include "capture/link.h"
#include "inspect/live_image.h"
#include "support/text.h"

#include <sys/socket.h>

namespace clrscope::inspect {
namespace {

constexpr Nanos kGreetingLimit = 3 * kSecond;
// Longer than the agent tries to suspend the runtime. Another snapshot may come first.
constexpr Nanos kForkLimit = 60 * kSecond;
// Should clrscope be stopped or hang, the agent ends the copy after this long.
constexpr Nanos kShortestLifetime = 60 * kSecond;
constexpr Nanos kLifetimePerByte = 20;

class ForkedImage final : public Image {
public:
    ForkedImage(Fd socket, MemoryWatch& watch) : link_(std::move(socket)), watch_(&watch) {}
    ForkedImage(const ForkedImage&) = delete;
    ForkedImage& operator=(const ForkedImage&) = delete;
    ~ForkedImage() override { watch_->guard_copy(nullptr); }

    void fork(Nanos lifetime) {
        ByteReader hello = expect(wire::Type::Hello, kGreetingLimit);
        if (hello.text() != wire::kGreeting || hello.varint() != wire::kVersion ||
            (hello.varint() & wire::kFreeze) == 0) {
            throw CannotFork("the agent in it is of another version of clrscope");
        }
        watch_->guard_copy([this] {
            was_ended_ = true;
            shutdown(link_.socket().get(), SHUT_RDWR);
        });
        link_.send_freeze(lifetime);
        origin.pause = expect(wire::Type::Frozen, kForkLimit).varint();
        origin.source = heap::Source::Fork;
        memory = std::make_shared<FileMemory>(link_.take_descriptor());
    }

    void check_still_there() const override {
        if (!memory->get<uint8_t>(runtime_base)) {
            reject_loss();
        }
    }

private:
    [[noreturn]] void reject_loss() const {
        throw CannotFork(was_ended_ ? "memory ran short while its copy was being read"
                                    : "its copy ended before it had been read");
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
            if (!capture::wait_readable(link_.socket(), deadline)) {
                throw CannotFork("the agent in it does not answer");
            }
            link_.receive();
        }
    }

    capture::Link link_;
    MemoryWatch* watch_;
    std::atomic<bool> was_ended_{false};
};

Fd connect(const capture::Target& target) {
    if (target.state == 'T' || target.state == 't') {
        throw CannotFork("it is stopped already");
    }
    try {
        return capture::connect_to_agent(target);
    } catch (const Error& error) {
        // The advice that follows is for recordings.
        const std::string_view text = error.what();
        throw CannotFork(std::string(text.substr(0, text.find(". "))));
    }
}

} // namespace

std::unique_ptr<Image> fork_process(const capture::Target& target, MemoryWatch& watch) {
    const ForkCost cost = cost_of_fork(target);
    if (const uint64_t room = watch.room(); room < cost.least_room) {
        throw CannotFork(fmt::format("only {} of memory is left to it, and a fork needs {}",
                                     format_bytes(room), format_bytes(cost.least_room)));
    }
    auto image = std::make_unique<ForkedImage>(connect(target), watch);
    image->fork(kShortestLifetime + cost.resident * kLifetimePerByte);
    return image;
}

} // namespace clrscope::inspect
