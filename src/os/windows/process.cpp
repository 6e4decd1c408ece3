#include "os/process.h"

#include "base/short_text.h"
#include "base/windows/pipes.h"
#include "base/windows/queries.h"
#include "os/cpu_pool.h"
#include "os/mappings.h"
#include "os/windows/system.h"
#include "support/windows_text.h"

#include <bit>
#include <filesystem>
#include <psapi.h>
#include <tlhelp32.h>
#include <winternl.h>

namespace clrscope::os {

namespace {

template <class Visit> void for_each_process(const Visit& visit) {
    const OwnedHandle list(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
    PROCESSENTRY32W entry{};
    entry.dwSize = sizeof entry;
    for (BOOL more = Process32FirstW(list.handle(), &entry); more != 0;
         more = Process32NextW(list.handle(), &entry)) {
        visit(entry);
    }
}

Address process_block_of(HANDLE process) {
    PROCESS_BASIC_INFORMATION basics{};
    NtQueryInformationProcess(process, ProcessBasicInformation, &basics, sizeof basics, nullptr);
    return address_of(basics.PebBaseAddress);
}

auto from_parameters(const Process& process, auto part) {
    ProcessMemory memory(process);
    return (ProcessParameters(memory, process_block_of(memory.handle())).*part)();
}

PROCESS_MEMORY_COUNTERS counters_of(const Process& process) {
    PROCESS_MEMORY_COUNTERS counters{};
    GetProcessMemoryInfo(
        open_process(process, PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_VM_READ).handle(),
        &counters, sizeof counters);
    return counters;
}

} // namespace

OwnedHandle open_process(const Process& process, DWORD access) {
    OwnedHandle handle(OpenProcess(access | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, process.pid));
    if (!handle) {
        set_errno();
    } else if (Times::of_process(handle.handle()).start != process.start_ticks) {
        handle = {};
        errno = ESRCH;
    }
    return handle;
}

std::optional<Process> Process::find(pid_t pid) {
    Process process;
    process.pid = process.own_pid = pid;
    const OwnedHandle handle(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid));
    // Windows ignores the two lowest bits of an id.
    if (handle ? GetProcessId(handle.handle()) != static_cast<DWORD>(pid)
               : GetLastError() != ERROR_ACCESS_DENIED) {
        return std::nullopt;
    }
    process.start_ticks = Times::of_process(handle.handle()).start;
    BOOL is_32_bit = FALSE;
    process.is_of_other_processor =
        IsWow64Process(handle.handle(), &is_32_bit) != 0 && is_32_bit != 0;
    process.state = process.is_alive() ? State::Running : State::Ended;
    process.arguments = from_parameters(process, &ProcessParameters::arguments);
    if (process.arguments.empty()) {
        process.arguments = {process_name(pid)};
    }
    return process;
}

Process Process::own() {
    return find(static_cast<pid_t>(GetCurrentProcessId())).value_or(Process());
}

bool Process::is_readable() const {
    return ProcessMemory(*this).handle() != nullptr;
}

// One that may not be opened counts as alive.
bool Process::is_alive() const {
    const OwnedHandle handle = open_process(*this, SYNCHRONIZE);
    return handle ? WaitForSingleObject(handle.handle(), 0) == WAIT_TIMEOUT : errno == EACCES;
}

bool Process::is_ours() const {
    return is_of_own_user(pid);
}

std::string Process::user_name() const {
    const Identity owner(open_process(*this, 0).handle(), TokenUser);
    std::array<wchar_t, 256> name{};
    std::array<wchar_t, 256> domain{};
    std::array<DWORD, 2> sizes{name.size(), domain.size()};
    SID_NAME_USE kind{};
    return owner.sid() != nullptr && LookupAccountSidW(nullptr, owner.sid(), name.data(), &sizes[0],
                                                       domain.data(), &sizes[1], &kind) != 0
               ? from_wide(name.data())
               : "?";
}

double Process::age_in_seconds() const {
    FILETIME now{};
    GetSystemTimeAsFileTime(&now);
    return to_seconds(elapsed(start_ticks, std::bit_cast<uint64_t>(now)) * Times::kUnit);
}

uint64_t Process::resident_size() const {
    return counters_of(*this).WorkingSetSize;
}

MemoryUse Process::memory_use() const {
    return {counters_of(*this).PagefileUsage};
}

// Windows keeps only what it is now.
std::vector<std::string> Process::environment() const {
    return from_parameters(*this, &ProcessParameters::environment);
}

std::optional<std::string> Process::variable(std::string_view name) const {
    const std::string start = to_lower(name) + "=";
    for (const std::string& entry : environment()) {
        if (to_lower(entry.substr(0, start.size())) == start) {
            return entry.substr(start.size());
        }
    }
    return std::nullopt;
}

std::vector<pid_t> Process::thread_ids() const {
    std::vector<pid_t> ids;
    for_each_thread_of(pid, [&](int tid) { ids.push_back(tid); });
    return ids;
}

std::string Process::thread_name(pid_t tid) const {
    const OwnedHandle thread(OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid));
    ShortText<1023> name;
    append_thread_name(find_name_reader(), thread.handle(), name);
    return std::string(name.view());
}

pid_t Process::own_thread_id(pid_t tid) const {
    return tid;
}

std::string Process::executable_path() const {
    std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
    DWORD size = path.size();
    path.resize(
        QueryFullProcessImageNameW(open_process(*this, 0).handle(), 0, path.data(), &size) != 0
            ? size
            : 0);
    return with_slashes(from_wide(path));
}

Fd Process::open_executable() const {
    return root().open_regular(executable_path());
}

std::string Process::working_folder() const {
    return from_parameters(*this, &ProcessParameters::working_folder);
}

// All processes see the same files.
FileRoot Process::root() const {
    return {};
}

std::string Process::root_path() const {
    return "";
}

bool Process::sees_same_file(const std::string&) const {
    return true;
}

// A second attach leaves the agent's pipe as it is, so there is nothing to wait for.
Fd Process::lock(Nanos) const {
    return {};
}

std::vector<pid_t> all_process_ids() {
    std::vector<pid_t> ids;
    for_each_process([&](const PROCESSENTRY32W& each) {
        ids.push_back(static_cast<pid_t>(each.th32ProcessID));
    });
    std::ranges::sort(ids);
    return ids;
}

// A debugger does not stop a process for a sample, and Windows does not tell which it is.
pid_t tracer_of(pid_t) {
    return 0;
}

void resume_last_thread(const Process& process) {
    if (const std::vector<pid_t> ids = process.thread_ids();
        ids.size() == 1 && process.is_alive()) {
        ResumeThread(OwnedHandle(OpenThread(THREAD_SUSPEND_RESUME, FALSE, ids[0])).handle());
    }
}

std::string process_name(pid_t pid) {
    std::string name;
    for_each_process([&](const PROCESSENTRY32W& each) {
        name = each.th32ProcessID == static_cast<DWORD>(pid) ? from_wide(each.szExeFile) : name;
    });
    return name;
}

std::string process_label(pid_t pid) {
    return fmt::format("{} (pid {})", process_name(pid), pid);
}

Nanos cpu_time_of(const Process& process) {
    return Times::of_process(open_process(process, 0).handle()).cpu();
}

} // namespace clrscope::os
