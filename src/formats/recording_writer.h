#pragma once

#include "formats/recording_fields.h"
#include "formats/recording_layout.h"

#include <memory>

struct ZSTD_CCtx_s;

namespace clrscope::formats {

// Appends to a recording. Rows get their ids in the order in which they are added, and reach the
// file with the next flush.
class RecordingWriter {
public:
    // `path` is for messages.
    RecordingWriter(int fd, std::string path, const profile::Settings& settings);

    profile::ProcessId add(const profile::Process& process);
    profile::ThreadId add(const profile::Thread& thread);
    profile::ModuleId add(const profile::Module& module);
    profile::FileId add(const profile::SourceFile& file);
    profile::FunctionId add(const profile::Function& function);
    profile::LocationId add(const profile::Location& location);
    profile::StackId add(const profile::Stack& stack);
    void add(const profile::Inlining& row) { put(Record::Inlining, row); }
    void add(profile::CodeId id, const profile::Code& row) { put(Record::Code, id, row); }
    void add(std::string_view metric, const profile::Sample& sample);
    // What becomes of an allocation is added as its fates.
    profile::AllocationId add(const profile::Allocation& allocation);
    void add(const profile::Fate& fate);
    void add(const profile::Collection& row) { put(Timeline::Collection, row.time, row); }
    void add(const profile::Resident& row) { put(Timeline::Resident, row.time, row); }
    void add(const profile::Event& row) { put(Timeline::Event, row.time, row); }
    void add(const profile::Wait& row) { put(Timeline::Wait, row.time, row); }
    void add(const profile::Throw& row) { put(Timeline::Throw, row.time, row); }
    void add(const profile::PoolState& row) { put(Timeline::Pool, row.time, row); }
    void add(const profile::CallTimes& row) { put(Timeline::CallTimes, row.time, row); }
    void add(const profile::Counter& row) { put(Timeline::Counter, row.time, row); }
    void add(const profile::Operation& row) { put(Timeline::Operation, row.time, row); }
    void add(const profile::QueuedWork& row) { put(Timeline::Queued, row.time, row); }
    void add(const profile::TestRun& row) { put(Timeline::TestRun, row.time, row); }
    profile::ScopeId add(const profile::Scope& scope);
    profile::TextId add(const std::string& text);
    void add(profile::StackId stack, const profile::Context& context);
    // A new one if `id` is none.
    profile::RequestId put(profile::RequestId id, const profile::Request& request);
    void update(profile::ProcessId id, const profile::ProcessTotals& row) {
        put(Record::Totals, id, row);
    }
    void update(profile::ProcessId id, const profile::Tracking& row) {
        put(Record::Tracking, id, row);
    }
    void update(profile::ProcessId id, const profile::Hooking& row) {
        put(Record::Hooking, id, row);
    }
    void update(profile::ProcessId id, const profile::Inventory& row) {
        put(Record::Inventory, id, row);
    }
    void update(profile::ProcessId id, const profile::Following& row) {
        put(Record::Following, id, row);
    }
    void update(profile::ThreadId id, const profile::Thread& row) { put(Record::Thread, id, row); }

    // Fails if the file cannot take it. What was flushed before stays readable.
    void flush();
    void finish(Nanos recorder_cpu);

private:
    using Record = recording::RecordKind;
    using Timeline = recording::TimelineKind;

    struct PendingSamples {
        ByteWriter rows;
        uint64_t count = 0;
        Nanos previous_time = 0;
        Nanos first_time = UINT64_MAX;
        Nanos last_time = 0;
    };

    template <class... Values> void put(Record kind, const Values&... values) {
        record_.clear();
        (encode(record_, values), ...);
        tables_.fixed(kind);
        tables_.blob(record_.bytes());
        flush_if_large();
    }

    template <class... Values> void put(Timeline kind, Nanos time, const Values&... values) {
        record_.clear();
        (encode(record_, values), ...);
        timeline_.fixed(kind);
        timeline_.zigzag(static_cast<int64_t>(time - std::exchange(timeline_time_, time)));
        timeline_.blob(record_.bytes());
        flush_if_large();
    }

    void check_room(uint32_t count, std::string_view rows) const;
    void flush_if_large();
    void write_chunk(recording::ChunkKind kind, const ByteWriter& body, Nanos first, Nanos last);
    void write(Bytes bytes);

    int fd_;
    std::string path_;
    std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
    ByteWriter tables_;
    ByteWriter record_;
    ByteWriter stacks_;
    ByteWriter contexts_;
    ByteWriter stack_scopes_;
    ByteWriter timeline_;
    Nanos timeline_time_ = 0;
    std::map<std::string, PendingSamples, std::less<>> samples_;
    size_t pending_samples_ = 0;
    std::vector<uint8_t> chunk_;
    struct {
        uint32_t processes = 0;
        uint32_t threads = 0;
        uint32_t modules = 1;
        uint32_t files = 1;
        uint32_t functions = 0;
        uint32_t locations = 0;
        uint32_t stacks = 1;
        uint32_t allocations = 0;
        uint32_t texts = 0;
        uint32_t requests = 1;
        uint32_t scopes = 1;
    } next_;
};

// Writes a whole profile.
void write_recording(int fd, const std::string& path, const profile::Profile& profile);

} // namespace clrscope::formats
