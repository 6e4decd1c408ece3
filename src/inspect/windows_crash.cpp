#include "inspect/windows_crash.h"

#include "process/windows_codes.h"
#include "unwind/x64/windows_walk.h"

namespace clrscope::inspect {

namespace {

struct NativeFrame {
    Address stack_pointer;
    bool is_runtimes;
};

// Lists the newest ones, up to the first that is managed. True if they are the whole stack.
bool list_native_frames(formats::Minidump& dump, const os::ThreadRegisters& thread,
                        std::vector<NativeFrame>& frames) {
    constexpr size_t kMostSearched = 100;
    const formats::Minidump::Module* runtime = dump.module_named("coreclr.dll");
    return unwind::x64::walk_windows_stack(
        dump, unwind::Registers::from(thread.registers),
        [&](const unwind::Registers& registers) -> std::optional<unwind::ManagedBody> {
            const auto module = std::ranges::find_if(dump.modules, [&](const auto& each) {
                return registers.place() - each.base < each.size;
            });
            if (module == dump.modules.end() || frames.size() == kMostSearched) {
                return std::nullopt;
            }
            // A single-file program has the runtime in its executable.
            frames.push_back(
                {registers.sp(), &*module == (runtime != nullptr ? runtime : dump.modules.data())});
            const auto image = clr::PeImage::open(dump, module->base, clr::PeImage::Layout::Mapped);
            return !image || image->ready_to_run_header()
                       ? std::nullopt
                       : std::optional(unwind::x64::tables_of_library(dump, module->base));
        });
}

// The runtime's newest frame then has the STARTUPINFO of createdump: its size, and zeros.
bool waits_for_createdump(Memory& memory, const std::vector<NativeFrame>& frames) {
    constexpr std::array<uint64_t, 13> kStartupInfo{104};
    constexpr Address kLargestFrame = 4096;
    const auto own = std::ranges::find(frames, true, &NativeFrame::is_runtimes);
    if (own == frames.begin() || frames.end() - own < 2) {
        return false;
    }
    std::vector<uint64_t> words(std::min(own[1].stack_pointer - own->stack_pointer, kLargestFrame) /
                                sizeof(uint64_t));
    return memory.read(own->stack_pointer, words.data(), words.size() * sizeof(uint64_t)) &&
           !std::ranges::search(words, kStartupInfo).empty();
}

} // namespace

void find_cause_of_crash(formats::Minidump& dump) {
    const auto is_switch = [](const std::string& entry) {
        return to_lower(entry).ends_with("_dbgenableminidump=1");
    };
    if (dump.cause.thread != 0 ||
        std::ranges::none_of(dump.parameters().environment(), is_switch)) {
        return;
    }
    for (os::ThreadRegisters& thread : dump.threads) {
        std::vector<NativeFrame> frames;
        const bool is_native = list_native_frames(dump, thread, frames);
        if (!waits_for_createdump(dump, frames)) {
            continue;
        }
        for (const NativeFrame& frame : frames) {
            if (dump.take_exception_at(frame.stack_pointer, thread)) {
                break;
            }
        }
        // A native thread writes the dumps that tools ask for. The code of a managed exception
        // would stand for a dump that was taken at the throw.
        if (dump.cause.thread == 0 ? !is_native
                                   : dump.cause.windows_code == process::kManagedException) {
            dump.cause.thread = thread.os_id;
            dump.cause.windows_code = process::kWaitsForCreatedump;
        }
        return;
    }
}

} // namespace clrscope::inspect
