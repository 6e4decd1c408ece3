#include "formats/recording_writer.h"

#include "os/files.h"
#include "support/error.h"

#include <ranges>
#include <zstd.h>

namespace clrscope::formats {
namespace {

using namespace profile;
using recording::ChunkKind;
using recording::RecordKind;
using recording::TimelineKind;

constexpr int kCompressionLevel = 1;
// Bounds the writer's memory, and what a time filter has to unpack in vain.
constexpr size_t kMostPendingBytes = size_t{4} << 20U;
constexpr size_t kMostPendingSamples = 100'000;

} // namespace

RecordingWriter::RecordingWriter(int fd, std::string path, const Settings& settings)
    : fd_(fd), path_(std::move(path)), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    ByteWriter header;
    header.raw(bytes_of(recording::kMagic));
    header.fixed(recording::kVersion);
    write(header.bytes());
    put(RecordKind::Settings, settings);
}

ProcessId RecordingWriter::add(const Process& process) {
    put(RecordKind::Process, process);
    if (!process.labels.empty()) {
        put(RecordKind::Labels, next_.processes, process.labels);
    }
    return ProcessId{next_.processes++};
}

ThreadId RecordingWriter::add(const Thread& thread) {
    const ThreadId id{next_.threads++};
    update(id, thread);
    return id;
}

ModuleId RecordingWriter::add(const Module& module) {
    put(RecordKind::Module, module);
    return ModuleId{next_.modules++};
}

FileId RecordingWriter::add(const SourceFile& file) {
    put(RecordKind::File, file);
    return FileId{next_.files++};
}

FunctionId RecordingWriter::add(const Function& function) {
    put(RecordKind::Function, function);
    return FunctionId{next_.functions++};
}

LocationId RecordingWriter::add(const Location& location) {
    put(RecordKind::Location, location);
    return LocationId{next_.locations++};
}

StackId RecordingWriter::add(const Stack& stack) {
    check_room(next_.stacks, "stack frames");
    stacks_.varint(next_.stacks - index_of(stack.parent));
    stacks_.varint(index_of(stack.location));
    flush_if_large();
    return StackId{next_.stacks++};
}

void RecordingWriter::add(std::string_view metric, const Sample& sample) {
    auto place = samples_.find(metric);
    if (place == samples_.end()) {
        place = samples_.try_emplace(std::string(metric)).first;
    }
    PendingSamples& pending = place->second;
    pending.rows.zigzag(
        static_cast<int64_t>(sample.time - std::exchange(pending.previous_time, sample.time)));
    pending.rows.varint(sample.weight);
    pending.rows.varint(index_of(sample.stack));
    pending.rows.varint(index_of(sample.thread));
    pending.rows.varint((uint64_t{sample.count} << 1U) | (sample.blocked ? 1 : 0));
    pending.first_time =
        std::min(pending.first_time, elapsed(sample.blocked ? sample.weight : 0, sample.time));
    pending.last_time = std::max(pending.last_time, sample.time);
    ++pending.count;
    ++pending_samples_;
    flush_if_large();
}

AllocationId RecordingWriter::add(const Allocation& allocation) {
    check_room(next_.allocations, "allocations");
    put(TimelineKind::Allocation, allocation.time, allocation);
    return AllocationId{next_.allocations++};
}

void RecordingWriter::add(const Fate& fate) {
    put(TimelineKind::Fate, fate.time, next_.allocations - index_of(fate.allocation), fate.ended,
        fate.generation);
}

TextId RecordingWriter::add(const std::string& text) {
    put(RecordKind::Text, text);
    return TextId{next_.texts++};
}

void RecordingWriter::add(StackId stack, const Context& context) {
    encode(contexts_, stack);
    encode(contexts_, context);
    if (context.scope != ScopeId::None) {
        encode(stack_scopes_, std::pair(stack, context.scope));
    }
    flush_if_large();
}

ScopeId RecordingWriter::add(const Scope& scope) {
    check_room(next_.scopes, "sets of regions and labels");
    put(RecordKind::Scope, scope);
    return ScopeId{next_.scopes++};
}

RequestId RecordingWriter::put(RequestId id, const Request& request) {
    check_room(next_.requests, "requests");
    id = id != RequestId::None ? id : RequestId{next_.requests++};
    put(RecordKind::Request, id, request);
    return id;
}

void RecordingWriter::check_room(uint32_t count, std::string_view rows) const {
    if (count == UINT32_MAX) {
        fail("{} is full: a recording holds at most 4 billion {}. Record for less long.", path_,
             rows);
    }
}

void RecordingWriter::flush_if_large() {
    if (tables_.size() + stacks_.size() + contexts_.size() + timeline_.size() > kMostPendingBytes ||
        pending_samples_ >= kMostPendingSamples) {
        flush();
    }
}

void RecordingWriter::flush() {
    // These go last: they may use any row so far, and no other record uses them.
    for (const auto& [kind, rows] : {std::pair(RecordKind::Stacks, &stacks_),
                                     {RecordKind::Contexts, &contexts_},
                                     {RecordKind::StackScopes, &stack_scopes_}}) {
        if (rows->size() != 0) {
            tables_.fixed(kind);
            tables_.blob(rows->bytes());
            rows->clear();
        }
    }
    if (tables_.size() != 0) {
        write_chunk(ChunkKind::Tables, tables_, 0, 0);
        tables_.clear();
    }
    if (timeline_.size() != 0) {
        write_chunk(ChunkKind::Timeline, timeline_, 0, 0);
        timeline_.clear();
        timeline_time_ = 0;
    }
    for (const auto& [metric, pending] : samples_) {
        ByteWriter body;
        body.text(metric);
        body.varint(pending.count);
        body.raw(pending.rows.bytes());
        write_chunk(ChunkKind::Samples, body, pending.first_time, pending.last_time);
    }
    samples_.clear();
    pending_samples_ = 0;
}

void RecordingWriter::finish(Nanos recorder_cpu) {
    flush();
    put(RecordKind::End, recorder_cpu);
    flush();
}

void RecordingWriter::write_chunk(ChunkKind kind, const ByteWriter& body, Nanos first, Nanos last) {
    recording::ChunkHeader header{0, 0, kind, 1, 0, body.size(), first, last};
    chunk_.resize(sizeof header + ZSTD_compressBound(body.size()));
    const auto stored = std::span(chunk_).subspan(sizeof header);
    const size_t size = ZSTD_compressCCtx(compressor_.get(), stored.data(), stored.size(),
                                          body.bytes().data(), body.size(), kCompressionLevel);
    if (!body.ok() || !record_.ok() || !stacks_.ok() || !contexts_.ok() || !stack_scopes_.ok() ||
        ZSTD_isError(size) != 0) {
        throw std::bad_alloc();
    }
    header.stored_size = static_cast<uint32_t>(size);
    header.body_checksum = checksum_of(stored.first(size));
    header.header_checksum = header_checksum_of(header);
    std::memcpy(chunk_.data(), &header, sizeof header);
    write(Bytes(chunk_).first(sizeof header + size));
}

void RecordingWriter::write(Bytes bytes) {
    if (!os::write_all(fd_, bytes)) {
        fail("cannot write {}: {}. Make room, or choose another place with -o.", path_,
             errno_text());
    }
}

void write_recording(int fd, const std::string& path, const Profile& profile) {
    RecordingWriter writer(fd, path, profile.settings);
    const auto add_all = [&](const auto& rows, long first) {
        std::for_each(rows.begin() + first, rows.end(), [&](const auto& row) { writer.add(row); });
    };
    for (const Process& process : profile.processes) {
        const ProcessId id = writer.add(process);
        writer.update(id, process.totals);
        writer.update(id, process.tracking);
        writer.update(id, process.hooking);
        writer.update(id, process.inventory);
        writer.update(id, process.following);
    }
    add_all(profile.threads, 0);
    add_all(profile.modules, 1);
    add_all(profile.files, 1);
    add_all(profile.functions, 0);
    add_all(profile.locations, 0);
    add_all(profile.stacks, 1);
    add_all(profile.inlinings, 0);
    for (const auto& [id, code] : profile.code) {
        writer.add(id, code);
    }
    add_all(profile.texts, 0);
    std::for_each(profile.requests.begin() + 1, profile.requests.end(),
                  [&](const Request& request) { writer.put(RequestId::None, request); });
    add_all(profile.scopes, 1);
    profile.contexts.for_each([&](StackId stack, const Context& context) {
        if (context != Context{}) {
            writer.add(stack, context);
        }
    });
    add_all(profile.events, 0);
    add_all(profile.collections, 0);
    add_all(profile.residents, 0);
    add_all(profile.waits, 0);
    add_all(profile.throws, 0);
    add_all(profile.pool_states, 0);
    add_all(profile.call_times, 0);
    add_all(profile.counters, 0);
    add_all(profile.operations, 0);
    add_all(profile.queued_work, 0);
    add_all(profile.test_runs, 0);
    for (const Allocation& allocation : profile.allocations) {
        const AllocationId id = writer.add(allocation);
        for (const bool ended : {false, true}) {
            if (const Nanos time = ended ? allocation.end : allocation.survived; time != kNever) {
                writer.add(Fate{time, id, ended, allocation.generation});
            }
        }
    }
    for (const auto& [metric, blocks] : profile.samples) {
        for (const Sample& sample : blocks | std::views::join) {
            writer.add(metric, sample);
        }
    }
    if (profile.complete) {
        writer.finish(profile.recorder_cpu);
    }
    writer.flush();
}

} // namespace clrscope::formats
