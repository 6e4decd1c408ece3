#include "os/process.h"

#include "base/short_text.h"
#include "base/windows/handle.h"
#include "base/windows/pipes.h"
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

constexpr Nanos kFileTimeUnit = 100;

struct Times {
    explicit Times(HANDLE process) {
        GetProcessTimes(process, as_time(start), as_time(end), as_time(kernel), as_time(user));
    }

    static FILETIME* as_time(uint64_t& number) { return reinterpret_cast<FILETIME*>(&number); }

    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t kernel = 0;
    uint64_t user = 0;
};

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
        open_process(process, PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_VM_READ).get(), &counters,
        sizeof counters);
    return counters;
}

} // namespace

Handle open_process(const Process& process, DWORD access) {
    Handle handle(OpenProcess(access | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, process.pid));
    if (!handle) {
        set_errno();
    } else if (Times(handle.get()).start != process.start_ticks) {
        handle.reset();
        errno = ESRCH;
    }
    return handle;
}

std::optional<Process> Process::find(pid_t pid) {
    Process process;
    process.pid = process.own_pid = pid;
    const Handle handle(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid));
    // Windows ignores the two lowest bits of an id.
    if (handle ? GetProcessId(handle.get()) != static_cast<DWORD>(pid)
               : GetLastError() != ERROR_ACCESS_DENIED) {
        return std::nullopt;
    }
    process.start_ticks = Times(handle.get()).start;
    BOOL is_32_bit = FALSE;
    process.is_of_other_processor = IsWow64Process(handle.get(), &is_32_bit) != 0 && is_32_bit != 0;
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
    const Handle handle = open_process(*this, SYNCHRONIZE);
    return handle ? WaitForSingleObject(handle.get(), 0) == WAIT_TIMEOUT : errno == EACCES;
}

bool Process::is_ours() const {
    return is_of_own_user(pid);
}

std::string Process::user_name() const {
    HANDLE token = nullptr;
    OpenProcessToken(open_process(*this, 0).get(), TOKEN_QUERY, &token);
    const Handle owned(token);
    alignas(TOKEN_USER) std::array<char, sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE> record{};
    std::array<wchar_t, 256> name{};
    std::array<wchar_t, 256> domain{};
    std::array<DWORD, 3> sizes{0, name.size(), domain.size()};
    SID_NAME_USE kind{};
    return GetTokenInformation(token, TokenUser, record.data(), record.size(), &sizes[0]) != 0 &&
                   LookupAccountSidW(nullptr,
                                     reinterpret_cast<TOKEN_USER*>(record.data())->User.Sid,
                                     name.data(), &sizes[1], domain.data(), &sizes[2], &kind) != 0
               ? from_wide(name.data())
               : "?";
}

double Process::age_in_seconds() const {
    FILETIME now{};
    GetSystemTimeAsFileTime(&now);
    return to_seconds(elapsed(start_ticks, std::bit_cast<uint64_t>(now)) * kFileTimeUnit);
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
    const OwnedHandle list(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
    THREADENTRY32 entry{};
    entry.dwSize = sizeof entry;
    std::vector<pid_t> ids;
    for (BOOL more = Thread32First(list.handle(), &entry); more != 0;
         more = Thread32Next(list.handle(), &entry)) {
        if (entry.th32OwnerProcessID == static_cast<DWORD>(pid)) {
            ids.push_back(static_cast<pid_t>(entry.th32ThreadID));
        }
    }
    return ids;
}

std::string Process::thread_name(pid_t tid) const {
    // Windows 10 1607 has it only there.
    static auto* const describe =
        reinterpret_cast<HRESULT (*)(HANDLE, wchar_t**)>(reinterpret_cast<void*>(
            GetProcAddress(GetModuleHandleW(L"kernelbase.dll"), "GetThreadDescription")));
    const Handle thread(OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid));
    std::string name;
    if (wchar_t* text = nullptr; describe != nullptr && SUCCEEDED(describe(thread.get(), &text))) {
        name = from_wide(text);
        LocalFree(text);
    }
    return name;
}

pid_t Process::own_thread_id(pid_t tid) const {
    return tid;
}

std::string Process::executable_path() const {
    std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
    DWORD size = path.size();
    path.resize(QueryFullProcessImageNameW(open_process(*this, 0).get(), 0, path.data(), &size) != 0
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
        ResumeThread(Handle(OpenThread(THREAD_SUSPEND_RESUME, FALSE, ids[0])).get());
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
    const Times times(open_process(process, 0).get());
    return (times.kernel + times.user) * kFileTimeUnit;
}

} // namespace clrscope::os
