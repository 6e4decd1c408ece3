// The `dotnet` command for Windows, since runtime packs have none. It only calls the real host.
#include <stdint.h>
#include <stdio.h>
#include <windows.h>

// Windows puts libraries at high addresses, and Wine 8 at the lowest free ones. With code down
// there, the JIT gives up optimising and the runtime crashes when it frees a dynamic method.
static void reserve_low_addresses(void) {
    const uintptr_t end = 1ULL << 33U, granule = 65536;
    MEMORY_BASIC_INFORMATION area;
    for (uintptr_t at = granule; at < end && VirtualQuery((void*)at, &area, sizeof area) != 0;
         at = (at + area.RegionSize + granule - 1) / granule * granule) {
        if (area.State == MEM_FREE) {
            const uintptr_t size = min(area.RegionSize, end - at);
            VirtualAlloc((void*)at, size / granule * granule, MEM_RESERVE, PAGE_NOACCESS);
        }
    }
}

int wmain(int count, wchar_t** arguments) {
    reserve_low_addresses();
    // For as_on_linux.sh.
    const char* id_path = getenv("WINDOWS_ID_FILE");
    FILE* id = id_path != NULL ? fopen(id_path, "wb") : NULL;
    if (id != NULL) {
        fprintf(id, "%lu", GetCurrentProcessId());
        fclose(id);
        SetEnvironmentVariableA("WINDOWS_ID_FILE", NULL);
    }
    wchar_t path[MAX_PATH];
    GetModuleFileNameW(NULL, path, MAX_PATH - 64);
    wcscpy(wcsrchr(path, L'\\'), L"\\host\\fxr\\" VERSION L"\\hostfxr.dll");
    return ((int (*)(int, wchar_t**))(void*)GetProcAddress(LoadLibraryW(path), "hostfxr_main"))(
        count, arguments);
}
