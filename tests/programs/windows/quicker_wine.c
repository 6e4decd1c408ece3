// Wine reads its own process through its server, in 100 us, and has CPU times only in steps of 10
// ms. With WINDOWS_QUICKER set, the calls of Linux take the place of these two functions. Tests of
// short requests need that. It tells nothing about how they behave on Windows.
#include <stdint.h>
#include <windows.h>

enum { GETPID = 39, GETTID = 186, CLOCK_GETTIME = 228, PROCESS_VM_READV = 310, MOST_IDS = 65536 };

static int32_t linux_ids[MOST_IDS];
static uint64_t last_cycles[MOST_IDS];

static int64_t call_linux(int64_t number, int64_t first, void* second, void* fourth) {
    register void* r10 __asm__("r10") = fourth;
    register int64_t r8 __asm__("r8") = 1;
    register int64_t r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(1LL), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static void NTAPI note_thread(void* module, DWORD reason, void* unused) {
    linux_ids[GetCurrentThreadId() % MOST_IDS] = call_linux(GETTID, 0, NULL, NULL);
}
__attribute__((used, section(".CRT$XLF"))) const PIMAGE_TLS_CALLBACK on_thread = note_thread;

// Only the agent calls it here, for its own process.
static BOOL WINAPI read_memory(HANDLE process, void* from, void* to, SIZE_T size, SIZE_T* done) {
    void* local[2] = {to, (void*)size};
    void* remote[2] = {from, (void*)size};
    return process == GetCurrentProcess() && done == NULL &&
           call_linux(PROCESS_VM_READV, call_linux(GETPID, 0, NULL, NULL), local, remote) ==
               (int64_t)size;
}

static BOOL WINAPI read_cycles(HANDLE thread, ULONG64* cycles) {
    const DWORD id =
        (thread == GetCurrentThread() ? GetCurrentThreadId() : GetThreadId(thread)) % MOST_IDS;
    int64_t time[2];
    if (id != 0 && call_linux(CLOCK_GETTIME, ~linux_ids[id] * 8 + 6, time, NULL) == 0) {
        last_cycles[id] = 3 * (time[0] * 1000000000 + time[1]);
    }
    *cycles = last_cycles[id];
    return id != 0;
}

static void replace(const char* name, void* function) {
    uint8_t* code = (void*)GetProcAddress(GetModuleHandleA("kernelbase.dll"), name);
    DWORD before = 0;
    VirtualProtect(code, 12, PAGE_EXECUTE_READWRITE, &before);
    memcpy(code, "\x48\xB8........\xFF\xE0", 12); // mov rax, function; jmp rax
    memcpy(code + 2, &function, sizeof function);
    VirtualProtect(code, 12, before, &before);
}

__attribute__((constructor)) static void make_quicker(void) {
    if (getenv("WINDOWS_QUICKER") != NULL) {
        replace("ReadProcessMemory", read_memory);
        replace("QueryThreadCycleTime", read_cycles);
    }
}
