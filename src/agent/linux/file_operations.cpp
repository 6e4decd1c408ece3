#include "agent/system/file_operations.h"

#include "agent/thread_stacks.h"
#include "clr/bcl/methods.h"

namespace clrscope::agent {
namespace {

constexpr Nanos kMoment = 2 * kMillisecond;
// For the path, and to take the stack.
constexpr uint64_t kLeastRoom = uint64_t{12} << 10U;
// The runtime reads these itself, and none is on a disk.
constexpr std::array<std::string_view, 4> kNoFiles{"/proc/", "/sys/", "/dev/", "/memfd:"};

enum : uint8_t { CountAt = 2, DurationAt, FailuresAt };

} // namespace

void FileOperations::on_file_call(const FileCall& call) {
    opens_ += call.path != nullptr ? 1 : 0;
    // In a single-file program, the calls of the runtime's own threads come here too.
    if (context_.notes->sampler().contexts.load()->threads.find(own_tid()) == 0) {
        return;
    }
    if (room_on_own_stack() < kLeastRoom) {
        return notes_.count_loss();
    }
    const auto merge = [&](uint64_t* numbers) {
        ++numbers[CountAt];
        numbers[DurationAt] += call.duration;
        numbers[FailuresAt] += call.has_failed ? 1 : 0;
    };
    if (const auto key = key_if_repeated(call)) {
        open_.count(*key, merge, [&] { return add(call); });
    } else {
        add(call);
    }
}

std::optional<OpenNotes::Key> FileOperations::key_if_repeated(const FileCall& call) {
    const int tid = own_tid();
    const uint64_t mark = (call.start / kMoment << 24U) ^ static_cast<uint32_t>(call.file);
    if (lasts_[static_cast<size_t>(tid) % lasts_.size()].exchange(mark) != mark ||
        call.path != nullptr) {
        return std::nullopt;
    }
    std::optional<OpenNotes::Key> key;
    Sampler& sampler = context_.notes->sampler();
    context_.notes->with_own_stack(
        [&](const unwind::Registers& start, unwind::StackView stack, LastWalk* last) {
            ContextReader reader(sampler.contexts);
            if (reader.begin()) {
                key.emplace(StackWalk(sampler, start, stack, last))
                    .add(mark)
                    .add(opens_.load())
                    .add(reader.execution_context_of(tid));
            }
        });
    return key;
}

uint64_t* FileOperations::add(const FileCall& call) {
    std::array<char, 1024> buffer; // NOLINT(cppcoreguidelines-pro-type-member-init): it is filled
    std::string_view path = call.path != nullptr ? call.path : "";
    if (call.path == nullptr) {
        ShortText<63> link;
        link.append("/proc/self/fd/").append_number(static_cast<uint32_t>(call.file));
        const ssize_t size = readlink(link.c_str(), buffer.data(), buffer.size());
        path = {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
    }
    if (!path.starts_with('/') ||
        (bcl::starts_with_any(path, kNoFiles) && !path.starts_with("/dev/shm/"))) {
        return nullptr;
    }
    const std::array<uint64_t, 5> numbers{static_cast<uint64_t>(call.io), call.start, 1,
                                          call.duration, call.has_failed ? 1U : 0U};
    return notes_.add_with_stack(
        {wire::Type::FileIo, {numbers, bytes_of(path)}, {}, wire::Loss::Operations});
}

} // namespace clrscope::agent
