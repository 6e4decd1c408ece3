#pragma once

// The layout of a .clrscope file, which docs/recording-format.md describes. It is a released
// format: add chunk kinds, record kinds, and fields at the end of a record.

#include "base/bytes.h"
#include "profile/profile.h"

#include <array>

namespace clrscope::formats::recording {

// The line ends and the high byte show a transfer in text mode.
constexpr std::string_view kMagic{"\x89"
                                  "CLRSCOPE\r\n\x1A\n\0",
                                  14};
// Changes only when an older reader could not follow.
constexpr uint16_t kVersion = 1;

constexpr uint32_t kLargestChunk = 256U << 20U;

enum class ChunkKind : uint16_t { Tables = 1, Samples = 2 };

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
};

uint32_t checksum_of(Bytes bytes);
uint32_t checksum_of(const ChunkHeader& header);

// The fields of each row in their stored order, for the writer and the reader alike.
template <class Row, class Visit> void fields_of(Row& row, const Visit& visit) {
    using Plain = std::remove_const_t<Row>;
    if constexpr (std::is_same_v<Plain, profile::Settings>) {
        visit(row.unix_start, row.rate, row.launched, row.metrics);
    } else if constexpr (std::is_same_v<Plain, profile::Process>) {
        visit(row.pid, row.arguments, row.runtime, row.start, row.cpu_before_start, row.cpu_source,
              row.cpu_period, row.rate_shortfall);
    } else if constexpr (std::is_same_v<Plain, profile::ProcessTotals>) {
        visit(row.end, row.kernel_cpu, row.agent_cpu, row.lost_samples, row.lost_cpu,
              row.skipped_threads, row.limit_periods, row.throttled_periods, row.throttled_time);
    } else if constexpr (std::is_same_v<Plain, profile::Thread>) {
        visit(row.process, row.tid, row.name);
    } else if constexpr (std::is_same_v<Plain, profile::Module>) {
        visit(row.kind, row.path, row.id, row.pdb_path);
    } else if constexpr (std::is_same_v<Plain, profile::SourceFile>) {
        visit(row.path, row.checksum);
    } else if constexpr (std::is_same_v<Plain, profile::Function>) {
        visit(row.name, row.kind, row.module);
    } else if constexpr (std::is_same_v<Plain, profile::Frame>) {
        visit(row.function, row.token, row.il_offset, row.file, row.line);
    } else if constexpr (std::is_same_v<Plain, profile::Location>) {
        visit(row.frames, row.offset);
    } else {
        static_assert(std::is_same_v<Plain, profile::Inlining>);
        visit(row.caller, row.callee, row.certain);
    }
}

} // namespace clrscope::formats::recording
