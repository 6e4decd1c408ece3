#include "agent/own_process.h"

#include "agent/linux/anonymous_run.h"
#include "agent/linux/loaded_libraries.h"
#include "agent/linux/proc_file.h"
#include "base/system/threads.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for the ends of our own code
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], __etext[];
// NOLINTEND(bugprone-reserved-identifier)

namespace clrscope::agent {

namespace {

constinit int g_own_pid = 0;

} // namespace

void note_own_process() {
    g_own_pid = getpid();
}

bool has_lost_own_threads() {
    return getpid() != g_own_pid;
}

int own_tid() {
    // libc makes a thread's clock from the id that it keeps for it.
    clockid_t clock = 0;
    pthread_getcpuclockid(own_thread_key(), &clock);
    return ~(clock >> 3);
}

bool is_own_code(Address address) {
    return address_of(__ehdr_start) <= address && address < address_of(__etext);
}

void append_own_path(clr::Path& path) {
    if (Dl_info library{}; dladdr(&g_own_pid, &library) != 0 && library.dli_fname != nullptr) {
        path.append(library.dli_fname);
    }
}

clr::CodeRange library_around(Address address) {
    clr::CodeRange found;
    for_each_library([&](const dl_phdr_info& library) {
        const clr::CodeRange range = extent_of(library);
        found = range.contains(address) ? range : found;
        return true;
    });
    return found;
}

void* exported_by(std::string_view library, const char* name) {
    clr::Path path;
    for_each_library([&](const dl_phdr_info& each) {
        if (each.dlpi_name != nullptr && base_name(each.dlpi_name) == library) {
            path.append(each.dlpi_name);
        }
        return path.empty();
    });
    void* loaded = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (loaded == nullptr) {
        return nullptr;
    }
    void* found = dlsym(loaded, name);
    dlclose(loaded);
    return found;
}

clr::CodeRange heap_around(Address object) {
    return anonymous_run_around(object, "/proc/self/maps");
}

void discard_pages(void* start, size_t size) {
    madvise(start, size, MADV_DONTNEED);
}

void zero_pages(void* start, size_t size) {
    discard_pages(start, size);
}

bool commit_pages(void*, size_t) {
    return true;
}

bool is_counter_trusted() {
    std::array<char, 32> buffer{};
    const std::string_view clock =
        read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", buffer);
    return clock.starts_with(kProcessor.counter) && clock.size() == kProcessor.counter.size() + 1;
}

Nanos time_of_timestamp(uint64_t timestamp) {
    return timestamp;
}

} // namespace clrscope::agent
