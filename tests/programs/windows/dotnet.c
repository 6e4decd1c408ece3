// The `dotnet` command for Windows, since runtime packs have none. It only calls the real host.
#include <windows.h>

int wmain(int count, wchar_t** arguments) {
    wchar_t path[MAX_PATH];
    GetModuleFileNameW(NULL, path, MAX_PATH - 64);
    wcscpy(wcsrchr(path, L'\\'), L"\\host\\fxr\\" VERSION L"\\hostfxr.dll");
    return ((int (*)(int, wchar_t**))(void*)GetProcAddress(LoadLibraryW(path), "hostfxr_main"))(
        count, arguments);
}
