#include "os/child.h"

#include "os/windows/system.h"
#include "support/error.h"

#include <shellapi.h>

#include <thread>

namespace clrscope::os {
namespace {

// As the C library takes it apart again: backslashes are doubled only before a quotation mark.
std::wstring command_line_of(const std::vector<std::string>& command) {
    std::string line;
    for (const std::string& word : command) {
        line += line.empty() ? "" : " ";
        // cmd.exe does not know its options in quotation marks.
        if (!word.empty() && word.find_first_of(" \t\n\"") == std::string::npos) {
            line += word;
            continue;
        }
        line += '"';
        size_t backslashes = 0;
        for (const char letter : word) {
            line.append(letter == '"' ? backslashes + 1 : 0, '\\') += letter;
            backslashes = letter == '\\' ? backslashes + 1 : 0;
        }
        line.append(backslashes, '\\') += '"';
    }
    return to_wide(line);
}

// Its processes end with this one, however that ends.
HANDLE own_job() {
    static HANDLE job = [] {
        HANDLE made = CreateJobObjectW(nullptr, nullptr);
        JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        SetInformationJobObject(made, JobObjectExtendedLimitInformation, &limits, sizeof limits);
        return made;
    }();
    return job;
}

// Windows wants it in the order of the names, whose case does not count.
std::wstring environment_with(const Variables& ours) {
    const auto is_before = [](const std::wstring& one, const std::wstring& other) {
        return CompareStringOrdinal(one.data(), one.size(), other.data(), other.size(), TRUE) ==
               CSTR_LESS_THAN;
    };
    std::map<std::wstring, std::wstring, decltype(is_before)> all;
    for (const auto& [name, value] : ours) {
        all.emplace(to_wide(name), to_wide(value));
    }
    wchar_t* own = GetEnvironmentStringsW();
    for (std::wstring_view entry = own; !entry.empty(); entry = entry.end() + 1) {
        // The names that hold the folder of each drive start with '='.
        const size_t equals = entry.find('=', 1);
        all.emplace(entry.substr(0, equals), entry.substr(equals + 1));
    }
    FreeEnvironmentStringsW(own);
    std::wstring block;
    for (const auto& [name, value] : all) {
        block += name + L'=' + value + L'\0';
    }
    return block;
}

std::optional<int> status_of(pid_t handle) {
    DWORD code = 0;
    return WaitForSingleObject(LongToHandle(handle), 0) == WAIT_OBJECT_0 &&
                   GetExitCodeProcess(LongToHandle(handle), &code) != 0
               ? std::optional(static_cast<int>(code))
               : std::nullopt;
}

} // namespace

// `pid_` is its handle, which has 32 significant bits.
CapturedChild::CapturedChild(const std::vector<std::string>& command)
    : output_(memory_file("output")), messages_(memory_file("messages")) {
    const Fd input = open_for_reading("NUL");
    std::array streams{handle_of(input.get()), handle_of(output_.get()),
                       handle_of(messages_.get())};
    for (HANDLE stream : streams) {
        SetHandleInformation(stream, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    }
    STARTUPINFOEXW start{};
    start.StartupInfo.cb = sizeof start;
    start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
    start.StartupInfo.hStdInput = streams[0];
    start.StartupInfo.hStdOutput = streams[1];
    start.StartupInfo.hStdError = streams[2];
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
    std::vector<uint8_t> list(size);
    start.lpAttributeList = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(list.data());
    PROCESS_INFORMATION process{};
    if (InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size) == 0 ||
        UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  streams.data(), sizeof streams, nullptr, nullptr) == 0 ||
        CreateProcessW(to_wide(command[0]).c_str(), command_line_of(command).data(), nullptr,
                       nullptr, TRUE, EXTENDED_STARTUPINFO_PRESENT | CREATE_NO_WINDOW, nullptr,
                       nullptr, &start.StartupInfo, &process) == 0) {
        set_errno();
        fail("cannot start {}: {}. Check that the folder in TEMP can be written to.", command[0],
             errno_text());
    }
    DeleteProcThreadAttributeList(start.lpAttributeList);
    AssignProcessToJobObject(own_job(), process.hProcess);
    CloseHandle(process.hThread);
    pid_ = HandleToLong(process.hProcess);
}

CapturedChild::~CapturedChild() {
    ask_to_end();
    CloseHandle(LongToHandle(pid_));
}

std::optional<int> CapturedChild::status() {
    return status_ = status_of(pid_);
}

void CapturedChild::ask_to_end() const {
    if (!status_) {
        TerminateProcess(LongToHandle(pid_), 1);
    }
}

// It shares our console, which sends Ctrl-C to it too.
Child::Child(const std::vector<std::string>& command, const Variables& variables,
             const Signals& signals)
    : signals_(&signals) {
    STARTUPINFOW start{};
    start.cb = sizeof start;
    start.dwFlags = STARTF_USESTDHANDLES;
    start.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
    start.hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE);
    start.hStdError = GetStdHandle(STD_ERROR_HANDLE);
    PROCESS_INFORMATION process{};
    if (CreateProcessW(nullptr, command_line_of(command).data(), nullptr, nullptr, TRUE,
                       CREATE_UNICODE_ENVIRONMENT, environment_with(variables).data(), nullptr,
                       &start, &process) == 0) {
        set_errno();
        reject_command(command[0], errno);
    }
    CloseHandle(process.hThread);
    pid_ = HandleToLong(process.hProcess);
    std::thread([handle = process.hProcess] {
        WaitForSingleObject(handle, INFINITE);
        announce_end_of_child();
    }).detach();
}

void Child::handle_signals() {
    while (signals_->take()) {
    }
    status_ = status_of(pid_);
}

void ignore_sampling_signal() {}

bool open_browser(const std::string& address, const Signals&) {
    constexpr intptr_t kLastError = 32;
    return reinterpret_cast<intptr_t>(ShellExecuteW(nullptr, L"open", to_wide(address).c_str(),
                                                    nullptr, nullptr, SW_SHOWNORMAL)) > kLastError;
}

} // namespace clrscope::os
