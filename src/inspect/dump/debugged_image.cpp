#include "inspect/live_image.h"
#include "inspect/live_process.h"
#include "support/text.h"

#include <bit>
#include <sstream>

namespace clrscope::inspect {

std::unique_ptr<Image> open_debugged(const LiveProcess& process, const std::string& state_path) {
    auto image = process.glance();
    for (const std::string& line : split(os::read_file(state_path).value_or(""), '\n')) {
        std::istringstream in(line);
        pid_t tid = 0;
        std::array<uint64_t, sizeof(user_regs_struct) / sizeof(uint64_t)> registers{};
        int signal = 0;
        uint32_t code = 0;
        Address address = 0;
        in >> tid;
        for (uint64_t& value : registers) {
            in >> value;
        }
        if (!(in >> signal >> code >> address)) {
            continue;
        }
        os::ThreadRegisters& thread =
            image->threads.emplace_back(os::identify_thread(process.target(), tid));
        thread.registers = std::bit_cast<user_regs_struct>(registers);
        os::add_system_call(process.target(), tid, thread.registers);
        if (formats::is_fatal(signal) && signal != SIGTRAP) {
            image->cause = {thread.os_id, signal, static_cast<int>(code), address};
        }
    }
    if (image->threads.empty()) {
        fail("{} has no registers of threads. Leave --debugger-state to the LLDB extension.",
             state_path);
    }
    return image;
}

} // namespace clrscope::inspect
