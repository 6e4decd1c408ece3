// On Windows clrscope only reads files. All that would reach another process is refused.

#include "os/child.h"
#include "os/cpu_pool.h"
#include "os/descriptors.h"
#include "os/limits.h"
#include "os/mappings.h"
#include "os/own_process.h"
#include "os/permissions.h"
#include "os/screen.h"
#include "os/sockets.h"
#include "os/stopped_process.h"
#include "os/waiting.h"
#include "os/windows/system.h"

struct termios {};

namespace clrscope::os {

void refuse_processes() {
    fail("on Windows, clrscope reads only files, and no running process. Take a dump with Task "
         "Manager or dotnet-dump, or a trace with PerfView or dotnet-trace, and name that.");
}

// clang-format off
#define REFUSED { refuse_processes(); }

std::optional<Process> Process::find(pid_t) REFUSED
Process Process::own() REFUSED
bool Process::is_readable() const REFUSED
bool Process::is_alive() const REFUSED
bool Process::is_ours() const REFUSED
std::string Process::user_name() const REFUSED
double Process::age_in_seconds() const REFUSED
uint64_t Process::resident_size() const REFUSED
MemoryUse Process::memory_use() const REFUSED
Fd Process::open_memory() const REFUSED
std::vector<std::string> Process::environment() const REFUSED
std::optional<std::string> Process::variable(std::string_view) const REFUSED
std::string Process::auxiliary_vector() const REFUSED
std::string Process::container_id() const REFUSED
bool Process::has_name_of_host() const REFUSED
std::vector<pid_t> Process::thread_ids() const REFUSED
std::string Process::thread_name(pid_t) const REFUSED
pid_t Process::own_thread_id(pid_t) const REFUSED
std::string Process::executable_path() const REFUSED
Fd Process::open_executable() const REFUSED
std::string Process::working_folder() const REFUSED
FileRoot Process::root() const REFUSED
std::string Process::root_path() const REFUSED
bool Process::sees_same_file(const std::string&) const REFUSED
Fd Process::lock(Nanos) const REFUSED
std::vector<pid_t> all_process_ids() REFUSED
pid_t tracer_of(pid_t) REFUSED
std::string process_name(pid_t) REFUSED
std::string process_label(pid_t) REFUSED

Child::Child(const std::vector<std::string>&, const Variables&, const Signals&) REFUSED
void Child::handle_signals() REFUSED
void Child::wait() REFUSED
BackgroundChild::BackgroundChild(const std::vector<std::string>&) REFUSED
bool BackgroundChild::has_ended() const REFUSED
void BackgroundChild::wait() const REFUSED
void ignore_sampling_signal() REFUSED
void suspend_own_process() REFUSED
DeferredSuspension::DeferredSuspension() REFUSED
DeferredSuspension::~DeferredSuspension() = default;
Event::Event() REFUSED
void Event::set() const REFUSED
Screen::Screen() REFUSED
Screen::~Screen() = default;
int Screen::keys() const REFUSED
bool Screen::read_key_to_quit() const REFUSED
size_t Screen::height() REFUSED

CpuPool::CpuPool() REFUSED
Nanos CpuPool::used() const REFUSED
Nanos cpu_time_of(const Process&) REFUSED
CpuLimit::CpuLimit(const Process&) REFUSED
Throttling CpuLimit::measure() const REFUSED
MemoryLimits::MemoryLimits(const Process&) REFUSED
MemoryLimit MemoryLimits::tightest() const REFUSED
uint64_t MemoryLimits::lowest() const REFUSED
MemoryRoom::MemoryRoom(const Process&) REFUSED
uint64_t MemoryRoom::left_in(const Limits&) REFUSED
DescriptorUse descriptor_shortage(const Process&, uint64_t) REFUSED
void check_own_descriptors() REFUSED
uint64_t own_anonymous_memory() REFUSED
void offer_to_be_killed_first() REFUSED
void limit_allocator_arenas() REFUSED
void exit_with_note(std::string_view) REFUSED
DiskSpace disk_space(const Fd&) REFUSED
std::shared_ptr<const void> map_shared(const Fd&, size_t) REFUSED
uint64_t tick_rate() REFUSED
std::optional<Refusal> why_only_ticks(const Process&) REFUSED
std::optional<Refusal> why_no_tracing() REFUSED

std::vector<Mapping> read_mappings(const Process&) REFUSED
std::vector<Mapping> read_mappings_with_usage(const Process&) REFUSED
MappedFile mapping_of(const Process&, std::string_view) REFUSED
std::string mapped_name_starting(const Process&, std::string_view) REFUSED
std::vector<Address> stack_tops(const Process&) REFUSED
PageMap::PageMap(const Process&) : file_({}) REFUSED
std::vector<PageState> PageMap::states(Address, size_t) REFUSED
Nanos longest_hold(const Process&) REFUSED
std::unique_ptr<StoppedProcess> stop_process(const Process&) REFUSED
ThreadRegisters identify_thread(const Process&, pid_t) REFUSED
std::string why_not_interruptible(const Process&, pid_t) REFUSED
void add_system_call(const Process&, pid_t, user_regs_struct&) REFUSED

std::optional<Peer> peer_of_socket(const Fd&) REFUSED
Fd connect_to_socket(const std::string&) REFUSED
void send_at_once(const Fd&, Bytes) REFUSED
ssize_t receive_at_once(const Fd&, std::span<uint8_t>, Fd&) REFUSED
void shut_down(const Fd&) REFUSED
bool can_reach_nameless_sockets(const Process&) REFUSED
Fd connect_to_nameless_socket(const Process&, std::string_view) REFUSED
void serve_once(const Process&, const std::string&, Nanos, const std::function<void(const Fd&)>&) REFUSED
SocketFolder::SocketFolder(const Process&) REFUSED
std::string SocketFolder::own_path(std::string_view) const REFUSED
std::vector<std::string> SocketFolder::names() const REFUSED
Fd SocketFolder::connect(std::string_view) const REFUSED
void SocketFolder::remove_dead_sockets(std::string_view) const REFUSED
bool SocketFolder::add_file(const std::string&, Bytes) const REFUSED
Fd SocketFolder::open_file(const std::string&) const REFUSED
void SocketFolder::remove_file(const std::string&) const REFUSED
bool SocketFolder::is_writable() const REFUSED
bool SocketFolder::forbids_execution() const REFUSED
Listener::Listener() REFUSED
Fd Listener::accept() const REFUSED
// clang-format on

} // namespace clrscope::os
