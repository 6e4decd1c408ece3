// What the test programs call in libc and in ../native/probe.cpp, for Windows.
#include <stdint.h>
#include <windows.h>

#define EXPORT __declspec(dllexport)

// Only the clocks of CPU time: 2 is that of the process, and 3 that of the thread.
EXPORT int clock_gettime(int clock, int64_t* time) {
    uint64_t times[4] = {0};
    FILETIME* parts = (FILETIME*)times;
    (clock == 2 ? GetProcessTimes
                : GetThreadTimes)(clock == 2 ? GetCurrentProcess() : GetCurrentThread(), parts,
                                  parts + 1, parts + 2, parts + 3);
    time[0] = (times[2] + times[3]) / 10000000;
    time[1] = (times[2] + times[3]) % 10000000 * 100;
    return 0;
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
