#pragma once

// The part of the model that is about outgoing operations.

#include "base/clock.h"
#include "profile/ids.h"

#include <array>
#include <string_view>

namespace clrscope::profile {

enum class IoKind : uint8_t { Sql = 0, Http = 1, Redis = 2, File = 3 };
// An operation's stack ends in a frame such as "[sql] SELECT 1".
constexpr std::array<std::string_view, 4> kIoKindNames{"sql", "http", "redis", "file"};

// In place of a text.
constexpr std::string_view kOpenText = "(wait for a connection)";
constexpr std::string_view kBatchText = "(batch)";
constexpr std::string_view kOtherText = "(others)";

enum class IoRole : uint8_t {
    Call = 0,
    Open = 1, // of a connection to a database
    Hold = 2, // the time from then until it was closed, which is no time in an operation
};

// One operation, or like ones on a file that followed each other within 2 ms.
struct Operation {
    Nanos time = 0; // of its start
    ThreadId thread{};
    StackId stack = StackId::Empty;
    Nanos duration = 0;
    IoKind kind = IoKind::Sql;
    IoRole role = IoRole::Call;
    uint32_t count = 1;
    uint32_t failures = 0;
    bool is_unfinished = false; // it had not ended with the recording
    bool is_blocking = false;   // it ended within the call that began it
    uint32_t pool = 0;          // tells a process's pools of database connections apart
    uint32_t connections = 0;   // that were made for it
    // Parts of its duration.
    Nanos queue = 0; // waiting for a connection that others have
    Nanos dns = 0;
    Nanos connect = 0;
    Nanos tls = 0;
    Nanos reading = 0; // from its first result until its reader was closed

    bool operator==(const Operation&) const = default;
};

// A sample of the thread pool's queues had work of this request.
struct QueuedWork {
    Nanos time = 0;
    ProcessId process{};
    RequestId request = RequestId::None;
    Nanos weight = 0;

    bool operator==(const QueuedWork&) const = default;
};

// Why the operations of a client library are missing.
enum class IoGap : uint8_t { NoMainSlot = 0, NotSupported = 1, Busy = 2 };

} // namespace clrscope::profile
