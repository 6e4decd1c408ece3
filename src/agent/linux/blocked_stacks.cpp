#include "agent/blocked_stacks.h"

#include "agent/linux/proc_file.h"
#include "agent/unload_hold.h"

namespace clrscope::agent {
namespace {

constexpr uint32_t kSmallestCopy = 4096;

// The file reads "running", or numbers that end with the stack pointer and the instruction.
unwind::Registers parse_position(std::string_view line) {
    unwind::Registers registers;
    const size_t pc_at = line.rfind(' ');
    const size_t sp_at = pc_at == std::string_view::npos ? pc_at : line.rfind(' ', pc_at - 1);
    if (sp_at != std::string_view::npos) {
        registers.pc = leading_number(&line[pc_at], 16);
        registers.set(unwind::kSp, leading_number(&line[sp_at], 16));
    }
    return registers;
}

} // namespace

bool BlockedStacks::is_progress_exact() {
    return true;
}

Nanos BlockedStacks::progress_of(const ThreadTable::Entry& thread) {
    return read_clock(thread_clock(thread.tid, CpuClock::Exact));
}

BlockedStacks::Result BlockedStacks::send(const ThreadTable::Entry& thread, Nanos now, Nanos clock,
                                          uint32_t& copy_size) {
    // A clock that still moves is on a CPU, which is cheaper to learn this way than from /proc.
    if (progress_of(thread) != clock) {
        return Result::Running;
    }
    std::array<char, 256> buffer{};
    const std::string_view line = read_task_file(thread.tid, "syscall", buffer);
    if (line.starts_with("running")) {
        return Result::Running;
    }
    if (line.empty()) {
        // The file is closed to a process that has changed its user or gained capabilities.
        const std::string_view stat = read_task_file(thread.tid, "stat", buffer);
        const size_t name_end = stat.rfind(')');
        if (name_end == std::string_view::npos || stat.find(") R", name_end) == name_end) {
            return Result::Running;
        }
    }
    const unwind::Registers position = parse_position(line);
    const Address low = position.sp() - unwind::kRedZone;
    const UnloadHold hold(*sampler_);
    unwind::Frames frames;
    bool whole = false;
    size_t size = std::max(copy_size, kSmallestCopy);
    for (; position.pc != 0 && copy_.resize(size) && frames_.resize(wire::kDeepestStack);
         size *= 4) {
        copy_.shrink(resolver_->memory().read_some(low, copy_));
        if (progress_of(thread) != clock) {
            return Result::Running;
        }
        unwind::Registers registers = position;
        frames = {frames_, 0};
        whole = resolver_->finish(registers, {low, copy_}, frames);
        if (whole) {
            copy_size = static_cast<uint32_t>(registers.sp() - low + 512);
        }
        if (whole || copy_.size() < size || size >= Sampler::kLargestStackCopy) {
            break;
        }
    }
    return send_walked(thread, now, clock, position,
                       {low, Bytes(copy_).first(std::min<size_t>(copy_size, copy_.size()))}, frames,
                       whole);
}

} // namespace clrscope::agent
