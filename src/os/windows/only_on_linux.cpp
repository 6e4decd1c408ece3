// What only `watch`, `gc-run`, --nativemem, forks, cores and containers need.

#include "os/child.h"

#include "os/limits.h"
#include "os/mappings.h"
#include "os/permissions.h"
#include "os/sockets.h"
#include "os/threads.h"
#include "os/windows/system.h"
#include "support/error.h"

namespace clrscope::os {

void only_on_linux() {
    fail("this does not work on Windows. The manual's table of platforms lists what does.");
}

// clang-format off
#define REFUSED { only_on_linux(); }

Fd Process::open_memory() const REFUSED
std::string Process::auxiliary_vector() const REFUSED
std::string Process::container_id() const REFUSED
bool Process::has_name_of_host() const REFUSED
BackgroundChild::BackgroundChild(const std::vector<std::string>&) REFUSED
bool BackgroundChild::has_ended() const REFUSED
void BackgroundChild::wait() const REFUSED
void suspend_own_process() REFUSED
std::shared_ptr<const void> map_shared(const Fd&, size_t) REFUSED
uint64_t tick_rate() REFUSED
std::optional<Refusal> why_only_ticks(const Process&) REFUSED
std::vector<Mapping> read_mappings_with_usage(const Process&) REFUSED
std::vector<Address> stack_tops(const Process&) REFUSED
PageMap::PageMap(const Process&) : file_({}) REFUSED
std::vector<PageState> PageMap::states(Address, size_t) REFUSED
ThreadRegisters identify_thread(const Process&, pid_t) REFUSED
std::string why_not_interruptible(const Process&, pid_t) REFUSED
void add_system_call(const Process&, pid_t, user_regs_struct&) REFUSED
Fd connect_to_socket(const std::string&) REFUSED
void shut_down(const Fd&) REFUSED
bool SocketFolder::add_file(const std::string&, Bytes) const REFUSED
Fd SocketFolder::open_file(const std::string&) const REFUSED
void SocketFolder::remove_file(const std::string&) const REFUSED
bool SocketFolder::is_writable() const REFUSED
bool SocketFolder::forbids_execution() const REFUSED
// clang-format on

} // namespace clrscope::os
