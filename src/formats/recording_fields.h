#pragma once

// The fields of each row of a recording in their stored order, for the writer and the reader alike.

#include "formats/field_coding.h"
#include "profile/profile.h"

namespace clrscope::formats {

void fields_of(Is<profile::Settings> auto& row, const auto& visit) {
    visit(row.unix_start, row.rate, row.launched, row.metrics, Optional{}, row.watched,
          row.stall_threshold, row.has_awaiters, row.has_requests, row.has_wall_contexts,
          row.has_tests);
}
void fields_of(Is<profile::Process> auto& row, const auto& visit) {
    visit(row.pid, row.arguments, row.runtime, row.start, row.cpu_before_start, row.cpu_source,
          row.cpu_period, row.rate_shortfall, Optional{}, row.tick);
}
void fields_of(Is<profile::ProcessTotals> auto& row, const auto& visit) {
    visit(row.end, row.kernel_cpu, row.agent_cpu, row.lost_samples, row.lost_cpu,
          row.skipped_threads, row.limit_periods, row.throttled_periods, row.throttled_time,
          Optional{}, row.tick_cpu, row.kernel_tick_cpu, row.small_stack_threads, row.taken_signals,
          row.taken_signal_cpu);
}
void fields_of(Is<profile::Thread> auto& row, const auto& visit) {
    visit(row.process, row.tid, row.name);
}
void fields_of(Is<profile::Module> auto& row, const auto& visit) {
    visit(row.kind, row.path, row.id, row.pdb_path, Optional{}, row.origin);
}
void fields_of(Is<profile::SourceFile> auto& row, const auto& visit) {
    visit(row.path, row.checksum);
}
void fields_of(Is<profile::Function> auto& row, const auto& visit) {
    visit(row.name, row.kind, row.module, row.namespace_length, Optional{}, row.qualified,
          row.parameters);
}
void fields_of(Is<profile::Frame> auto& row, const auto& visit) {
    visit(row.function, row.token, row.il_offset, row.file, row.line);
}
void fields_of(Is<profile::Location> auto& row, const auto& visit) {
    visit(row.frames, row.offset, Optional{}, row.tier, row.code, row.code_offset);
}
void fields_of(Is<profile::Code::Statement> auto& row, const auto& visit) {
    visit(row.offset, row.place, row.il);
}
void fields_of(Is<profile::Code> auto& row, const auto& visit) {
    visit(row.is_arm64, row.start, row.bytes, row.statements);
}
void fields_of(Is<profile::Inlining> auto& row, const auto& visit) {
    visit(row.caller, row.callee, row.certain);
}
void fields_of(Is<profile::Setting> auto& row, const auto& visit) {
    visit(row.name, row.value, row.source);
}
void fields_of(Is<profile::Tracking> auto& row, const auto& visit) {
    visit(row.method, row.lost_objects, row.lost_object_bytes, row.lost_blocks,
          row.lost_block_bytes, row.lost_events, row.unfollowed_bytes, row.gc_settings, Optional{},
          row.widest_distance);
}
void fields_of(Is<profile::Region> auto& row, const auto& visit) {
    visit(row.start, row.size, row.reserved, row.generation);
}
void fields_of(Is<profile::GenerationSizes> auto& row, const auto& visit) {
    visit(row.before, row.after, row.free, row.survived, row.pinned);
}
void fields_of(Is<profile::Unhooked> auto& row, const auto& visit) {
    visit(row.count, row.first);
}
void fields_of(Is<profile::Hooking> auto& row, const auto& visit) {
    visit(row.methods, row.cost, row.lost_calls, row.unhooked, Optional{}, row.stopped, row.unseen);
}
void fields_of(Is<profile::EventSource> auto& row, const auto& visit) {
    visit(row.name, row.enabled, row.level, row.keywords, row.counter_interval);
}
void fields_of(Is<profile::Inventory> auto& row, const auto& visit) {
    visit(row.sources, row.meters);
}
void fields_of(Is<profile::Bucket> auto& row, const auto& visit) {
    visit(row.index, row.calls);
}
void fields_of(Is<profile::Request> auto& row, const auto& visit) {
    visit(row.process, row.endpoint, row.trace_high, row.trace_low, row.is_timed, row.start,
          row.duration);
}
// Its scope is stored apart.
void fields_of(Is<profile::Context> auto& row, const auto& visit) {
    visit(row.logical, row.request, row.span);
}
void fields_of(Is<profile::Scope> auto& row, const auto& visit) {
    visit(row.test, row.regions, row.labels, row.is_unread);
}
void fields_of(Is<profile::UnrecordedClient> auto& row, const auto& visit) {
    visit(row.library, row.why);
}
void fields_of(Is<profile::Following> auto& row, const auto& visit) {
    visit(row.lost_requests, row.lost_awaits, row.lost_await_time, row.still_suspended, Optional{},
          row.lost_operations, row.unrecorded, row.unmarked_tests, row.missed_regions);
}

// The time of these is stored apart.
void fields_of(Is<profile::Allocation> auto& row, const auto& visit) {
    visit(row.thread, row.stack, row.count, row.heap, row.boxed, row.counted, row.followed,
          row.size, row.bytes);
}
void fields_of(Is<profile::Collection> auto& row, const auto& visit) {
    visit(row.thread, row.stack, row.number, row.generation, row.reason, row.kind, row.compacted,
          row.duration, row.pauses, row.sizes, row.includes_free, row.pinned_objects, row.heaps,
          row.changed_regions);
}
void fields_of(Is<profile::Resident> auto& row, const auto& visit) {
    visit(row.process, row.parts, row.swapped, row.limit, row.charged);
}
void fields_of(Is<profile::Event> auto& row, const auto& visit) {
    visit(row.thread, row.name, row.detail);
}
void fields_of(Is<profile::Wait> auto& row, const auto& visit) {
    visit(row.thread, row.stack, row.duration, row.end, row.lock, row.holder);
}
void fields_of(Is<profile::Throw> auto& row, const auto& visit) {
    visit(row.thread, row.stack, row.count, row.message, row.message_is_sample, row.catcher);
}
void fields_of(Is<profile::PoolState> auto& row, const auto& visit) {
    visit(row.process, row.threads, row.working, row.queued, row.suspended);
}
void fields_of(Is<profile::Operation> auto& row, const auto& visit) {
    visit(row.thread, row.stack, row.duration, row.kind, row.role, row.count, row.failures,
          row.is_unfinished, row.is_blocking, row.pool, row.connections, row.queue, row.dns,
          row.connect, row.tls, row.reading);
}
void fields_of(Is<profile::QueuedWork> auto& row, const auto& visit) {
    visit(row.process, row.request, row.weight);
}
void fields_of(Is<profile::TestRun> auto& row, const auto& visit) {
    visit(row.process, row.name, row.is_timed, row.duration);
}
void fields_of(Is<profile::CallTimes> auto& row, const auto& visit) {
    visit(row.thread, row.method, row.total, row.longest, row.untimed, row.buckets);
}
void fields_of(Is<profile::Counter> auto& row, const auto& visit) {
    visit(row.thread, row.name, row.unit, row.value_bits);
}

} // namespace clrscope::formats
