#include "formats/recording_records.h"

#include "formats/recording_fields.h"

namespace clrscope::formats::recording {
namespace {

using namespace profile;

template <class Part> bool read_of_process(ByteReader& in, Profile& profile, Part Process::* part) {
    const auto id = decoded<ProcessId>(in);
    if (profile.processes.has(id)) {
        profile.processes[id].*part = decoded<Part>(in);
    }
    return profile.processes.has(id);
}

bool read_thread(ByteReader& in, Profile& profile) {
    const auto id = decoded<ThreadId>(in);
    auto thread = decoded<Thread>(in);
    if (!profile.processes.has(thread.process) || index_of(id) > profile.threads.size()) {
        return false;
    }
    if (profile.threads.has(id)) {
        profile.threads[id] = std::move(thread);
    } else {
        profile.threads.add(std::move(thread));
    }
    return true;
}

bool read_location(ByteReader& in, Profile& profile) {
    auto location = decoded<Location>(in);
    const bool valid =
        !location.frames.empty() && std::ranges::all_of(location.frames, [&](const Frame& frame) {
            return profile.functions.has(frame.function) && profile.files.has(frame.file);
        });
    if (valid) {
        profile.locations.add(std::move(location));
    }
    return valid;
}

bool read_code(ByteReader& in, Profile& profile) {
    const auto id = decoded<CodeId>(in);
    auto code = decoded<Code>(in);
    const auto& statements = code.statements;
    const bool valid = !statements.empty() && statements[0].offset == 0 &&
                       std::ranges::is_sorted(statements, {}, &Code::Statement::offset) &&
                       std::ranges::all_of(statements, [&](const Code::Statement& each) {
                           return profile.locations.has(each.place);
                       });
    if (valid) {
        profile.code[id] = std::move(code);
    }
    return valid;
}

bool read_stacks(ByteReader& in, Profile& profile) {
    while (!in.at_end()) {
        const uint64_t distance = in.varint();
        const LocationId location{in.varint32()};
        const size_t size = profile.stacks.size();
        if (distance - 1 >= size || !profile.locations.has(location) || size == UINT32_MAX) {
            return false;
        }
        profile.stacks.add({static_cast<StackId>(size - distance), location});
    }
    return true;
}

bool read_request(ByteReader& in, Profile& profile) {
    const auto id = decoded<RequestId>(in);
    const auto request = decoded<Request>(in);
    if (id == RequestId::None || index_of(id) > profile.requests.size() ||
        !profile.processes.has(request.process) || !profile.texts.has(request.endpoint) ||
        std::max(request.start, request.duration) > kLargestWeight) {
        return false;
    }
    profile.requests.grow_to(index_of(id) + 1);
    profile.requests[id] = request;
    return true;
}

bool read_contexts(ByteReader& in, Profile& profile) {
    while (!in.at_end()) {
        const auto stack = decoded<StackId>(in);
        const auto context = decoded<Context>(in);
        if (!profile.stacks.has(stack) || context.logical >= stack ||
            !profile.requests.has(context.request)) {
            return false;
        }
        profile.contexts.grow_to(index_of(stack) + 1);
        profile.contexts[stack] = context;
    }
    return true;
}

// They follow the contexts of the same stacks.
bool read_stack_scopes(ByteReader& in, Profile& profile) {
    while (!in.at_end()) {
        const auto stack = decoded<StackId>(in);
        const auto scope = decoded<ScopeId>(in);
        if (stack == StackId::Empty || !profile.contexts.has(stack) || !profile.scopes.has(scope)) {
            return false;
        }
        profile.contexts[stack].scope = scope;
    }
    return true;
}

bool read_record(RecordKind kind, ByteReader& in, Profile& profile) {
    switch (kind) {
    case RecordKind::Settings:
        profile.settings = decoded<Settings>(in);
        return true;
    case RecordKind::Process:
        profile.processes.add(decoded<Process>(in));
        return true;
    case RecordKind::Totals:
        return read_of_process(in, profile, &Process::totals);
    case RecordKind::Tracking:
        return read_of_process(in, profile, &Process::tracking);
    case RecordKind::Hooking:
        return read_of_process(in, profile, &Process::hooking);
    case RecordKind::Inventory:
        return read_of_process(in, profile, &Process::inventory);
    case RecordKind::Following:
        return read_of_process(in, profile, &Process::following);
    case RecordKind::Labels:
        return read_of_process(in, profile, &Process::labels);
    case RecordKind::Request:
        return read_request(in, profile);
    case RecordKind::Contexts:
        return read_contexts(in, profile);
    case RecordKind::Scope:
        profile.scopes.add(decoded<Scope>(in));
        return true;
    case RecordKind::StackScopes:
        return read_stack_scopes(in, profile);
    case RecordKind::Text:
        profile.texts.add(decoded<std::string>(in));
        return true;
    case RecordKind::Thread:
        return read_thread(in, profile);
    case RecordKind::Module:
        profile.modules.add(decoded<Module>(in));
        return true;
    case RecordKind::File:
        profile.files.add(decoded<SourceFile>(in));
        return true;
    case RecordKind::Function: {
        auto function = decoded<Function>(in);
        const bool valid =
            profile.modules.has(function.module) && function.kind <= FunctionKind::Nameless;
        if (valid) {
            profile.functions.add(std::move(function));
        }
        return valid;
    }
    case RecordKind::Location:
        return read_location(in, profile);
    case RecordKind::Code:
        return read_code(in, profile);
    case RecordKind::Stacks:
        return read_stacks(in, profile);
    case RecordKind::Inlining: {
        const auto inlining = decoded<Inlining>(in);
        const bool valid =
            profile.functions.has(inlining.caller) && profile.functions.has(inlining.callee);
        if (valid) {
            profile.inlinings.push_back(inlining);
        }
        return valid;
    }
    case RecordKind::End:
        profile.recorder_cpu = in.varint();
        profile.complete = true;
        return true;
    }
    return true; // from a later release
}

} // namespace

bool read_tables(Bytes chunk, Profile& profile) {
    ByteReader records(chunk);
    while (!records.at_end()) {
        const auto kind = records.fixed<RecordKind>();
        ByteReader fields(records.blob());
        if (!records.ok() || !read_record(kind, fields, profile) || !fields.ok()) {
            return false;
        }
    }
    return true;
}

std::optional<SampleChunk> read_samples(Bytes chunk, size_t stacks, size_t threads) {
    constexpr size_t kSmallestRow = 5;
    ByteReader in(chunk);
    std::string metric(in.text());
    const size_t count = in.count();
    if (count > in.remaining() / kSmallestRow) {
        return std::nullopt;
    }
    std::vector<Sample> block;
    block.reserve(count);
    for (Nanos time = 0; block.size() < count;) {
        time += static_cast<Nanos>(in.zigzag());
        Sample sample{time, in.varint(), StackId{in.varint32()}, ThreadId{in.varint32()}, 0, false};
        const uint64_t count_and_state = in.varint();
        sample.count = static_cast<uint32_t>(count_and_state >> 1U);
        sample.blocked = (count_and_state & 1U) != 0;
        if (sample.stack == StackId::Empty || index_of(sample.stack) >= stacks ||
            index_of(sample.thread) >= threads || sample.weight > kLargestWeight) {
            return std::nullopt;
        }
        block.push_back(sample);
    }
    return in.ok() ? std::optional(SampleChunk{std::move(metric), std::move(block)}) : std::nullopt;
}

} // namespace clrscope::formats::recording
