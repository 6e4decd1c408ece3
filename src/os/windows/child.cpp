#include "os/child.h"

#include "os/windows/system.h"
#include "support/error.h"

#include <shellapi.h>

namespace clrscope::os {
namespace {

// As the C library takes it apart again: backslashes are doubled only before a quotation mark.
std::wstring command_line_of(const std::vector<std::string>& command) {
    std::string line;
    for (const std::string& word : command) {
        line += line.empty() ? "\"" : " \"";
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

std::optional<std::string> written_to(const Fd& file, size_t most) {
    lseek(file.get(), 0, SEEK_SET);
    return read_all(file, most);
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
    if (DWORD code = 0; WaitForSingleObject(LongToHandle(pid_), 0) == WAIT_OBJECT_0 &&
                        GetExitCodeProcess(LongToHandle(pid_), &code) != 0) {
        status_ = static_cast<int>(code & INT32_MAX);
    }
    return status_;
}

void CapturedChild::ask_to_end() const {
    if (!status_) {
        TerminateProcess(LongToHandle(pid_), 1);
    }
}

std::optional<std::string> CapturedChild::output(size_t most) const {
    return written_to(output_, most);
}

std::optional<std::string> CapturedChild::messages(size_t most) const {
    return written_to(messages_, most);
}

bool open_browser(const std::string& address, const Signals&) {
    constexpr intptr_t kLastError = 32;
    return reinterpret_cast<intptr_t>(ShellExecuteW(nullptr, L"open", to_wide(address).c_str(),
                                                    nullptr, nullptr, SW_SHOWNORMAL)) > kLastError;
}

} // namespace clrscope::os
