#include "agent/windows/loader_news.h"
#include "base/windows/api.h"

extern "C" BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, void*) {
    using namespace clrscope::agent;
    if (HMODULE pinned = nullptr; reason == DLL_PROCESS_ATTACH) {
        // It is never unloaded, since its threads and hooks stay.
        return GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN |
                                      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                                  reinterpret_cast<const wchar_t*>(library), &pinned);
    }
    if (reason == DLL_THREAD_ATTACH) {
        note_thread_start();
    } else if (reason == DLL_THREAD_DETACH) {
        note_thread_end();
    } else {
        note_process_end();
    }
    return TRUE;
}
