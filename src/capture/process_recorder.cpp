#include "capture/process_recorder.h"

#include "profile/share_error.h"

namespace clrscope::capture {
namespace {

// A start this far from our own clock means a time namespace.
constexpr Nanos kLargestClockGap = 10 * kSecond;

bool is_gc_thread(const std::string& name) {
    return name == profile::kServerGcThread || name == ".NET BGC";
}

} // namespace

Nanos start_by_own_clock(Nanos start) {
    const Nanos now = monotonic_now();
    return start <= now && now - start < kLargestClockGap ? start : now;
}

ProcessRecorder::ProcessRecorder(const Shared& shared, const os::Process& target, os::FileRoot root,
                                 profile::Process process, ByteReader& started)
    : builder_(shared.builder), tally_(shared.tally),
      records_cpu_(shared.sampling->has(wire::kCpu)),
      stacks_(*shared.builder, *shared.symbols, std::move(root), *shared.sampling), limit_(target) {
    const Nanos start = started.varint();
    agent_origin_ = kTimeBias + shared.origin + start - start_by_own_clock(start);
    cpu_at_start_ = started.varint();

    process.start = local_time(start);
    process.cpu_before_start = cpu_at_start_;
    const auto source = static_cast<wire::CpuSource>(started.varint());
    process.cpu_source = source == wire::CpuSource::PerfAndTimer    ? "perf events and CPU timers"
                         : source == wire::CpuSource::SamplerThread ? profile::kThreadSource
                                                                    : profile::kTimerSource;
    process.cpu_period = started.varint();
    process.rate_shortfall = started.text();
    process.tick = started.varint();
    id_ = builder_->writer().add(process);
    const auto to_local = [this](Nanos time) { return local_time(time); };
    context_parts_ = {builder_, nullptr, shared.sampling, id_, to_local};
    if (shared.sampling->has(wire::kContexts | wire::kRequests)) {
        stacks_.follow(context_parts_);
    }
    notes_ = std::make_unique<NoteRecorder>(
        NoteRecorder::Parts{builder_, &stacks_, shared.sampling, &target, id_, to_local});
}

void ProcessRecorder::handle(wire::Type type, ByteReader& fields) {
    switch (type) {
    case wire::Type::Status:
        on_status(fields);
        break;
    case wire::Type::Thread:
        on_thread(fields);
        break;
    case wire::Type::ThreadEnded:
        on_thread_ended(fields);
        break;
    case wire::Type::Stack:
        on_stack(fields);
        context_.reset();
        break;
    case wire::Type::Context:
        context_.emplace(fields);
        break;
    case wire::Type::ReadsScopes:
        if (stacks_.contexts() == nullptr) {
            stacks_.follow(context_parts_);
        }
        stacks_.contexts()->expect_scopes();
        break;
    case wire::Type::Wall:
        on_wall(fields);
        break;
    default:
        if (NoteRecorder::is_note(type)) {
            on_note(type, fields);
            context_.reset();
        } else if (!notes_->on_message(type, fields)) {
            stacks_.learn(type, fields);
        }
    }
}

void ProcessRecorder::on_status(ByteReader& fields) {
    totals_.end = local_time(fields.varint());
    totals_.kernel_cpu = elapsed(cpu_at_start_ + paused_cpu_, fields.varint());
    totals_.agent_cpu = fields.varint();
    totals_.lost_samples = fields.varint();
    const uint64_t lost = totals_.lost_samples + notes_->lost();
    tally_->lost += lost - std::exchange(lost_, lost);
    totals_.lost_cpu = fields.varint();
    for (uint64_t* counter :
         {&totals_.skipped_threads, &totals_.tick_cpu, &totals_.kernel_tick_cpu,
          &totals_.small_stack_threads, &totals_.taken_signals, &totals_.taken_signal_cpu}) {
        *counter = fields.varint();
    }
    if (const os::Throttling throttling = limit_.measure();
        throttling.time > totals_.throttled_time) {
        totals_.limit_periods = throttling.periods;
        totals_.throttled_periods = throttling.throttled_periods;
        totals_.throttled_time = throttling.time;
    }
    builder_->writer().update(id_, totals_);
    notes_->update(totals_.end);
}

void ProcessRecorder::on_thread(ByteReader& fields) {
    Thread& thread = threads_[fields.varint()];
    thread.row = {id_, fields.varint32(), std::string(fields.text())};
    if (thread.id) {
        builder_->writer().update(*thread.id, thread.row);
    }
}

void ProcessRecorder::on_thread_ended(ByteReader& fields) {
    const auto node = threads_.extract(fields.varint());
    if (const auto id = node ? node.mapped().id : std::nullopt; id && notes_) {
        notes_->thread_ended(*id, std::max(totals_.end, latest_));
    }
}

profile::ThreadId ProcessRecorder::id_of(Thread& thread) {
    if (!thread.id) {
        thread.row.process = id_;
        thread.id = builder_->writer().add(thread.row);
    }
    return *thread.id;
}

void ProcessRecorder::on_stack(ByteReader& fields) {
    Thread& thread = threads_[fields.varint()];
    const Nanos time = local_time(fields.varint());
    const uint64_t flags = fields.varint();
    const Nanos cpu = fields.varint();
    if (notes_->is_paused()) {
        paused_cpu_ += cpu;
        return;
    }
    const bool blocked = (flags & wire::Blocked) != 0;
    const bool in_gc =
        (flags & wire::Collecting) != 0 || (!blocked && is_gc_thread(thread.row.name));
    using State = StackNamer::State;
    const State state = in_gc ? State::Collecting : blocked ? State::Blocked : State::Running;
    const bool truncated = (flags & wire::Truncated) != 0;
    const auto [physical, with_context] = stacks_.sampled(
        {fields.blob(), truncated, context_ ? &*context_ : nullptr}, state, context_ || !blocked);
    if (!blocked && stacks_.contexts() != nullptr) {
        thread.running_without_request = physical;
        thread.most_in_request = cpu + elapsed(stacks_.contexts()->request_start(), time);
    }
    ++tally_->stacks;
    tally_->truncated += truncated ? 1 : 0;
    (blocked ? thread.blocked : thread.running) = with_context;
    if (records_cpu_ && !blocked && fields.ok()) {
        builder_->writer().add(profile::kCpuMetric,
                               {time, cpu, with_context, id_of(thread), 1, false});
    }
}

void ProcessRecorder::on_note(wire::Type type, ByteReader& fields) {
    Thread& thread = threads_[fields.varint()];
    Note note{id_of(thread), thread.row.name, local_time(fields.varint()), {}, 0, {}};
    note.stack.truncated = (fields.varint() & wire::Truncated) != 0;
    note.stack.addresses = fields.blob();
    note.stack.context = context_ ? &*context_ : nullptr;
    note.subject = fields.varint();
    note.blob = fields.blob();
    latest_ = std::max(latest_, note.time);
    tally_->stacks += note.stack.addresses.empty() ? 0 : 1;
    tally_->truncated += note.stack.truncated ? 1 : 0;
    if (type == wire::Type::Trapped) {
        held_throws_.push_back({fields.varint(), thread.row.tid,
                                stacks_.code().class_of(note.subject).name, note.time});
    } else if (fields.ok()) {
        notes_->on_note(type, note, fields);
    }
}

void ProcessRecorder::on_wall(ByteReader& fields) {
    Thread& thread = threads_[fields.varint()];
    profile::Sample sample;
    sample.time = local_time(fields.varint());
    const auto state = static_cast<wire::WallState>(fields.varint());
    sample.blocked = state == wire::WallState::Blocked;
    sample.weight = fields.varint();
    sample.count = fields.varint32();
    sample.stack = sample.blocked ? thread.blocked : thread.running;
    if (sample.stack == profile::StackId::Empty || state == wire::WallState::Unsampled) {
        // It was seen running, but never for long enough to meet a tick.
        sample.stack = builder_->stack(std::array{builder_->marker(profile::kTruncatedMarker),
                                                  builder_->marker(profile::kRunningMarker)});
    }
    sample.thread = id_of(thread);
    // A sample also takes the time for which its thread has waited for a CPU, maybe before its
    // request began.
    if (state == wire::WallState::Running && sample.weight > thread.most_in_request &&
        fields.ok()) {
        profile::Sample before = sample;
        sample.weight = thread.most_in_request;
        before.weight -= sample.weight;
        before.stack = thread.running_without_request;
        builder_->writer().add(profile::kWallMetric, before);
    }
    // A running sample stands at one moment, so a long time is spread over the time before it.
    constexpr Nanos kLongestPiece = 50 * kMillisecond;
    for (uint64_t rest = fields.ok() ? sample.weight : 0; rest != 0; rest -= sample.weight) {
        const bool is_split = state == wire::WallState::Unsampled && sample.time > kLongestPiece;
        sample.weight = is_split ? std::min(rest, kLongestPiece) : rest;
        builder_->writer().add(profile::kWallMetric, sample);
        sample.time = elapsed(sample.weight, sample.time);
    }
}

} // namespace clrscope::capture
