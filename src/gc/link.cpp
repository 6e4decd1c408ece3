#include "gc/link.h"

#include "base/short_text.h"
#include "base/system_calls.h"
#include "base/unix_socket.h"
#include "gc/memory.h"

#include <poll.h>
#include <sys/mman.h>

#include <cerrno>

namespace clrscope::gc {
namespace {

constinit ShortText<sizeof(sockaddr_un)> socket_name;
constinit wire::gc::Counts unshared_counts{};
constinit wire::gc::Counts* shared_counts = nullptr;
constinit std::atomic<pid_t> reporting_thread = 0;

std::span<uint8_t> bytes_in(Message& message) {
    return {reinterpret_cast<uint8_t*>(&message), sizeof message};
}

void wait_for_close(const Fd& socket) {
    constexpr int kPatience = 120'000; // milliseconds
    pollfd watched{socket.get(), POLLIN, 0};
    while (poll(&watched, 1, kPatience) < 0 && errno == EINTR) {
    }
}

} // namespace

void introduce() {
    if (shared_counts != nullptr) {
        return;
    }
    shared_counts = &unshared_counts;
    const char* name = secure_getenv(wire::gc::kSocketVariable);
    socket_name.append(name != nullptr ? name : "");
    const Fd page = make_memory_file("clrscope-gc");
    void* mapped =
        page && ftruncate(page.get(), kSmallestPage) == 0
            ? mmap(nullptr, kSmallestPage, PROT_READ | PROT_WRITE, MAP_SHARED, page.get(), 0)
            : MAP_FAILED;
    if (mapped != MAP_FAILED) {
        shared_counts = static_cast<wire::gc::Counts*>(mapped);
        Message started;
        send_with_descriptor(connect_unix(socket_name.view()).get(), bytes_in(started), page.get());
    }
}

wire::gc::Counts& counts() {
    return shared_counts != nullptr ? *shared_counts : unshared_counts;
}

bool tell(Message& message) {
    message.thread = static_cast<uint32_t>(ask_own_tid());
    message.time = monotonic_now();
    const Fd socket = connect_unix(socket_name.view());
    if (!socket || send(socket.get(), &message, sizeof message, MSG_NOSIGNAL) != sizeof message) {
        return false;
    }
    wait_for_close(socket);
    return true;
}

void report_and_abort(Message message) {
    pid_t first = 0;
    if (!reporting_thread.compare_exchange_strong(first, ask_own_tid())) {
        wait_if_reporting();
    } else if (!tell(message)) {
        constexpr std::string_view kText =
            "clrscope: the GC has found a memory bug, but gc-run has ended and cannot describe it. "
            "Keep gc-run running for as long as this process.\n";
        static_cast<void>(!write(STDERR_FILENO, kText.data(), kText.size()));
    }
    std::abort();
}

bool is_reporting() {
    return reporting_thread != 0;
}

void wait_if_reporting() {
    while (is_reporting() && reporting_thread != ask_own_tid()) {
        pause();
    }
}

} // namespace clrscope::gc
