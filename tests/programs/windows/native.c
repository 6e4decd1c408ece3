// What the test programs call in libc and in ../native/probe.cpp, for Windows.
#include <stdint.h>
#include <windows.h>

#define EXPORT __declspec(dllexport)

// The call of Linux. Wine has CPU times only in steps of 10 ms, and blocks while it asks its
// server.
EXPORT int clock_gettime(int clock, int64_t* time) {
    int64_t result = 228;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((int64_t)clock), "S"(time)
                     : "rcx", "r11", "memory");
    return (int)result;
}

EXPORT void* memset(void* start, int value, size_t size) {
    __stosb(start, value, size);
    return start;
}

EXPORT __attribute__((noinline)) uint64_t native_spin(uint64_t rounds) {
    uint64_t value = 1;
    for (uint64_t round = 0; round < rounds; ++round) {
        value = value * 31 + round;
        __asm__ volatile("" : "+r"(value));
    }
    return value;
}

EXPORT uint64_t native_call_back(uint64_t (*callback)(uint64_t), uint64_t rounds) {
    return callback(rounds) + 1;
}

static DWORD WINAPI spin(void* rounds) {
    return native_spin((uint64_t)rounds);
}

EXPORT void native_spin_on_own_thread(uint64_t rounds) {
    HANDLE thread = CreateThread(NULL, 0, spin, (void*)rounds, 0, NULL);
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
}
