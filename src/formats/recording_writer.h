#pragma once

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
    void add(const profile::Inlining& inlining);
    void add(std::string_view metric, const profile::Sample& sample);
    // What becomes of an allocation is added as its fates.
    profile::AllocationId add(const profile::Allocation& allocation);
    void add(const profile::Fate& fate);
    void add(const profile::Collection& collection);
    void add(const profile::Resident& resident);
    profile::TextId add(const std::string& text);
    void add(const profile::Event& event);
    void add(const profile::Wait& wait);
    void add(const profile::Throw& thrown);
    void add(const profile::PoolState& state);
    void add(const profile::CallTimes& times);
    void add(const profile::Counter& counter);
    void add(profile::StackId stack, const profile::Context& context);
    // A new one if `id` is none.
    profile::RequestId put(profile::RequestId id, const profile::Request& request);
    void update(profile::ProcessId id, const profile::Following& following);
    void update(profile::ProcessId id, const profile::Hooking& hooking);
    void update(profile::ProcessId id, const profile::Inventory& inventory);
    void update(profile::ProcessId id, const profile::Tracking& tracking);
    void update(profile::ProcessId id, const profile::ProcessTotals& totals);
    void update(profile::ThreadId id, const profile::Thread& thread);

    // Fails if the file cannot take it. What was flushed before stays readable.
    void flush();
    void finish(Nanos recorder_cpu);

private:
    struct PendingSamples {
        ByteWriter rows;
        uint64_t count = 0;
        Nanos previous_time = 0;
        Nanos first_time = UINT64_MAX;
        Nanos last_time = 0;
    };

    template <class... Values> void put(recording::RecordKind kind, const Values&... values);
    template <class... Values>
    void put(recording::TimelineKind kind, Nanos time, const Values&... values);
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
    } next_;
};

// Writes a whole profile.
void write_recording(int fd, const std::string& path, const profile::Profile& profile);

} // namespace clrscope::formats
