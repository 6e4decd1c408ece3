#include "os/own_process.h"

#include "os/cpu_pool.h"
#include "os/descriptors.h"
#include "os/windows/system.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/text.h"

#include <bcrypt.h>
#include <fcntl.h>

#include <filesystem>
#include <numeric>
#include <thread>

namespace clrscope::os {
namespace {

UINT g_code_page_before = 0;

// The console outlives this process. Windows calls this also after Ctrl-C and `_exit`.
void NTAPI restore_console(void*, DWORD reason, void*) {
    if (reason == DLL_PROCESS_DETACH && g_code_page_before != 0) {
        SetConsoleOutputCP(g_code_page_before);
    }
}
[[gnu::used, gnu::section(".CRT$XLF")]] const PIMAGE_TLS_CALLBACK kAtExit = restore_console;

} // namespace

void prepare_standard_streams() {
    g_code_page_before = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    // The C library of Windows buffers it unless it is a console.
    setvbuf(stderr, nullptr, _IONBF, 0);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        _setmode(stream, _O_BINARY);
        if (DWORD mode = 0;
            stream != STDIN_FILENO && GetConsoleMode(handle_of(stream), &mode) != 0) {
            SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
        }
    }
}

// Windows has no such limit to raise.
void raise_descriptor_limit() {}

std::string own_executable() {
    std::wstring path(UNICODE_STRING_MAX_CHARS, L'\0');
    path.resize(GetModuleFileNameW(nullptr, path.data(), path.size()));
    return from_wide(path);
}

std::string own_folder() {
    return std::filesystem::path(own_executable()).parent_path().string();
}

std::string host_name() {
    return own_variable("COMPUTERNAME").value_or("");
}

std::string cache_folder(const std::string& name) {
    return own_variable("LOCALAPPDATA").value_or(".") + "\\clrscope\\" + name;
}

bool fill_with_random(std::span<uint8_t> bytes) {
    return BCryptGenRandom(nullptr, bytes.data(), bytes.size(), BCRYPT_USE_SYSTEM_PREFERRED_RNG) ==
           0;
}

uint64_t own_anonymous_memory() {
    return Process::own().memory_use().anonymous;
}

// Windows ends no process for memory, and has one heap for all threads.
void offer_to_be_killed_first() {}
void limit_allocator_arenas() {}

void exit_with_note(std::string_view text) {
    print_note(std::string(text));
    _exit(1);
}

void release_free_memory() {
    _heapmin();
}

std::vector<int> allowed_cpus() {
    std::vector<int> numbers(std::max(std::thread::hardware_concurrency(), 1U));
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
}

} // namespace clrscope::os
