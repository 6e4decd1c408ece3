#include "agent/system/connection.h"

#include "base/sync.h"
#include "base/windows/api.h"

namespace clrscope::agent {

namespace {

OVERLAPPED* overlapped_of(std::array<uint64_t, 4>& room) {
    static_assert(sizeof room == sizeof(OVERLAPPED));
    return reinterpret_cast<OVERLAPPED*>(room.data());
}

} // namespace

Wakeup::Wakeup() : event_(CreateEventW(nullptr, FALSE, FALSE, nullptr)) {}

void Wakeup::send(int number) {
    const SavedError saved;
    SetEvent(LongToHandle(number));
}

Connection::Transfer::Transfer() : event(CreateEventW(nullptr, TRUE, FALSE, nullptr)) {}

Connection::~Connection() {
    if (writing_.is_pending) {
        wait(ForOutput, nullptr, kSecond / 2);
    }
    CancelIoEx(pipe_.handle(), nullptr);
    finish(reading_, true);
    finish(writing_, true);
}

void Connection::begin(Transfer& transfer, std::span<uint8_t> bytes) {
    OVERLAPPED* state = overlapped_of(transfer.overlapped);
    *state = {};
    state->hEvent = transfer.event.handle();
    transfer.is_pending =
        transfer.event && timer_ &&
        ((&transfer == &reading_
              ? ReadFile(pipe_.handle(), bytes.data(), bytes.size(), nullptr, state)
              : WriteFile(pipe_.handle(), bytes.data(), bytes.size(), nullptr, state)) != 0 ||
         GetLastError() == ERROR_IO_PENDING);
    is_broken_ = is_broken_ || !transfer.is_pending;
}

std::optional<size_t> Connection::finish(Transfer& transfer, bool waits) {
    if (!transfer.is_pending) {
        return std::nullopt;
    }
    DWORD count = 0;
    if (GetOverlappedResult(pipe_.handle(), overlapped_of(transfer.overlapped), &count, waits) ==
        0) {
        if (GetLastError() == ERROR_IO_INCOMPLETE) {
            return std::nullopt;
        }
        is_broken_ = true;
        count = 0;
    }
    transfer.is_pending = false;
    return count;
}

std::optional<size_t> Connection::send(Bytes bytes) {
    size_t done = 0;
    for (finish(writing_); !writing_.is_pending && !is_broken_ && done < bytes.size();
         finish(writing_)) {
        const Bytes part = bytes.subspan(done, std::min(bytes.size() - done, out_.size()));
        std::ranges::copy(part, out_.begin());
        begin(writing_, std::span(out_).first(part.size()));
        done += part.size();
    }
    return is_broken_ ? std::nullopt : std::optional(done);
}

void Connection::read_ahead() {
    if (unread_.empty() && !reading_.is_pending && !is_broken_) {
        begin(reading_, in_);
    }
    if (const auto count = finish(reading_)) {
        unread_ = Bytes(in_).first(*count);
    }
}

std::optional<size_t> Connection::receive(std::span<uint8_t> room) {
    read_ahead();
    const size_t count = std::min(room.size(), unread_.size());
    std::copy_n(unread_.begin(), count, room.begin());
    unread_ = unread_.subspan(count);
    return count == 0 && is_broken_ ? std::nullopt : std::optional(count);
}

Readiness Connection::wait(Awaited what, const Wakeup* wakeup, Nanos limit) {
    std::array<HANDLE, 4> handles{};
    DWORD count = 0;
    bool is_ready = false;
    if (wakeup != nullptr) {
        handles[count++] = wakeup->handle();
    }
    if ((what & ForInput) != 0) {
        read_ahead();
        is_ready = !reading_.is_pending;
        handles[count++] = reading_.event.handle();
    }
    if ((what & ForOutput) != 0) {
        is_ready = is_ready || !writing_.is_pending;
        handles[count++] = writing_.event.handle();
    }
    handles[count] = timer_.start(limit);
    const DWORD first =
        WaitForMultipleObjects(count + 1, handles.data(), FALSE, is_ready ? 0 : INFINITE);
    is_broken_ = is_broken_ || first == WAIT_FAILED;
    if ((what & ForInput) != 0) {
        read_ahead();
    }
    return {is_ready || first != count, !unread_.empty() || is_broken_,
            wakeup != nullptr && first == 0};
}

} // namespace clrscope::agent
