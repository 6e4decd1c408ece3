#pragma once

// The layout of a .clrscope file, which docs/recording-format.md describes. It is a released
// format: add chunk kinds, record kinds, and fields at the end of a record.

#include "formats/field_coding.h"
#include "profile/profile.h"

namespace clrscope::formats::recording {

// The line ends and the high byte show a transfer in text mode.
constexpr std::string_view kMagic{"\x89"
                                  "CLRSCOPE\r\n\x1A\n\0",
                                  14};
// Changes only when an older reader could not follow.
constexpr uint16_t kVersion = 1;

constexpr uint32_t kLargestChunk = 256U << 20U;
// More than a year, or 30 PB, in one row.
constexpr uint64_t kLargestWeight = uint64_t{1} << 55U;

enum class ChunkKind : uint16_t { Tables = 1, Samples = 2, Timeline = 3 };

struct ChunkHeader {
    uint32_t header_checksum; // CRC-32 of the rest of the header
    uint32_t body_checksum;   // CRC-32 of the stored bytes
    ChunkKind kind;
    uint16_t version;
    uint32_t stored_size;
    uint64_t plain_size;
    uint64_t first_time;
    uint64_t last_time;
};
static_assert(sizeof(ChunkHeader) == 40);

// A Tables chunk is a run of records: a kind, a size and fields.
enum class RecordKind : uint8_t {
    Settings = 1,
    Process = 2,
    Totals = 3,
    Thread = 4,
    Module = 5,
    File = 6,
    Function = 7,
    Location = 8,
    Stacks = 9,
    Inlining = 10,
    End = 11,
    Tracking = 12,
    Text = 13,
    Hooking = 14,
    Inventory = 15,
    Request = 16,
    Contexts = 17,
    Following = 18,
    Labels = 19,
    Code = 20,
    Scope = 21,
    StackScopes = 22,
};

// A Timeline chunk is a run of records too, with the change of time after each kind.
enum class TimelineKind : uint8_t {
    Allocation = 1,
    Fate = 2,
    Collection = 3,
    Resident = 4,
    Event = 5,
    Wait = 6,
    Throw = 7,
    Pool = 8,
    CallTimes = 9,
    Counter = 10,
    Operation = 11,
    Queued = 12,
    TestRun = 13,
};

} // namespace clrscope::formats::recording
