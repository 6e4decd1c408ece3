// Starts a command and writes a minidump with its full memory, since Wine's MiniDumpWriteDump
// crashes on a .NET process. The layouts are those of MinGW's dbghelp.h.
//   write_minidump FILE COMMAND         once it has printed a line
//   write_minidump FILE COMMAND LINE    at the exception that nothing handles, after it was sent
//   this
#include <windows.h>

#include <dbghelp.h>
#include <psapi.h>
#include <stdio.h>
#include <time.h>
#include <tlhelp32.h>

enum { kMost = 4096 };

static PROCESS_INFORMATION target;
static FILE* out;
static MINIDUMP_DIRECTORY streams[8];
static ULONG32 stream_count;

static MINIDUMP_LOCATION_DESCRIPTOR put(const void* bytes, size_t size) {
    const MINIDUMP_LOCATION_DESCRIPTOR place = {size, ftell(out)};
    fwrite(bytes, 1, size, out);
    return place;
}

static RVA put_text(const wchar_t* text) {
    const ULONG32 size = 2 * wcslen(text);
    const RVA place = put(&size, sizeof size).Rva;
    put(text, size + 2);
    return place;
}

static void put_stream(ULONG32 type, const void* head, size_t head_size, const void* rest,
                       size_t size) {
    streams[stream_count] = (MINIDUMP_DIRECTORY){type, put(head, head_size)};
    streams[stream_count++].Location.DataSize += put(rest, size).DataSize;
}

static BOOL peek(ULONG64 address, void* bytes, size_t size) {
    return ReadProcessMemory(target.hProcess, (void*)address, bytes, size, NULL);
}

static void put_threads(const DEBUG_EVENT* crash) {
    typedef LONG(WINAPI * Query)(HANDLE, int, void*, ULONG, ULONG*);
    const Query query =
        (Query)(void*)GetProcAddress(GetModuleHandleA("ntdll"), "NtQueryInformationThread");
    static MINIDUMP_THREAD threads[kMost];
    ULONG32 count = 0;
    HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 entry = {.dwSize = sizeof entry};
    for (BOOL more = Thread32First(list, &entry); more; more = Thread32Next(list, &entry)) {
        if (entry.th32OwnerProcessID != target.dwProcessId) {
            continue;
        }
        HANDLE thread = OpenThread(THREAD_ALL_ACCESS, FALSE, entry.th32ThreadID);
        CONTEXT context = {.ContextFlags = CONTEXT_ALL};
        ULONG64 basics[6] = {0};
        SuspendThread(thread);
        GetThreadContext(thread, &context);
        query(thread, 0, basics, sizeof basics, NULL);
        threads[count] = (MINIDUMP_THREAD){.ThreadId = entry.th32ThreadID,
                                           .Teb = basics[1],
                                           .Stack = {context.Rsp, {0, 0}},
                                           .ThreadContext = put(&context, sizeof context)};
        if (crash != NULL && crash->dwThreadId == entry.th32ThreadID) {
            const EXCEPTION_RECORD* own = &crash->u.Exception.ExceptionRecord;
            MINIDUMP_EXCEPTION_STREAM stream = {.ThreadId = crash->dwThreadId,
                                                .ThreadContext = threads[count].ThreadContext};
            stream.ExceptionRecord.ExceptionCode = own->ExceptionCode;
            stream.ExceptionRecord.ExceptionAddress = (ULONG64)own->ExceptionAddress;
            stream.ExceptionRecord.NumberParameters = own->NumberParameters;
            memcpy(stream.ExceptionRecord.ExceptionInformation, own->ExceptionInformation,
                   sizeof own->ExceptionInformation);
            put_stream(ExceptionStream, &stream, sizeof stream, "", 0);
        }
        ++count;
    }
    put_stream(ThreadListStream, &count, sizeof count, threads, count * sizeof threads[0]);
}

static void describe(MINIDUMP_MODULE* module, const wchar_t* path) {
    static char bytes[65536];
    const ULONG64 base = module->BaseOfImage;
    IMAGE_DOS_HEADER start;
    IMAGE_NT_HEADERS64 header;
    peek(base, &start, sizeof start);
    peek(base + start.e_lfanew, &header, sizeof header);
    module->SizeOfImage = header.OptionalHeader.SizeOfImage;
    module->TimeDateStamp = header.FileHeader.TimeDateStamp;
    module->ModuleNameRva = put_text(path);
    VS_FIXEDFILEINFO* version = NULL;
    UINT size = 0;
    if (GetFileVersionInfoW(path, 0, sizeof bytes, bytes) &&
        VerQueryValueW(bytes, L"\\", (void**)&version, &size)) {
        module->VersionInfo = *version;
    }
    const IMAGE_DATA_DIRECTORY debug =
        header.OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_DEBUG];
    IMAGE_DEBUG_DIRECTORY entry;
    if (header.OptionalHeader.Magic == IMAGE_NT_OPTIONAL_HDR64_MAGIC && debug.Size != 0 &&
        peek(base + debug.VirtualAddress, &entry, sizeof entry) &&
        entry.Type == IMAGE_DEBUG_TYPE_CODEVIEW && entry.SizeOfData < sizeof bytes &&
        peek(base + entry.AddressOfRawData, bytes, entry.SizeOfData)) {
        module->CvRecord = put(bytes, entry.SizeOfData);
    }
}

static void put_modules(void) {
    static HMODULE bases[kMost];
    static MINIDUMP_MODULE modules[kMost];
    DWORD size = 0;
    EnumProcessModules(target.hProcess, bases, sizeof bases, &size);
    const ULONG32 count = size / sizeof bases[0];
    for (ULONG32 index = 0; index < count; ++index) {
        wchar_t path[MAX_PATH];
        GetModuleFileNameExW(target.hProcess, bases[index], path, MAX_PATH);
        modules[index].BaseOfImage = (ULONG64)bases[index];
        describe(&modules[index], path);
    }
    put_stream(ModuleListStream, &count, sizeof count, modules, count * sizeof modules[0]);
}

static void put_memory(void) {
    static MINIDUMP_MEMORY_DESCRIPTOR64 ranges[16 * kMost];
    ULONG64 head[2] = {0};
    MEMORY_BASIC_INFORMATION region;
    for (char* at = NULL; VirtualQueryEx(target.hProcess, at, &region, sizeof region) != 0;
         at += region.RegionSize) {
        if (region.State == MEM_COMMIT && (region.Protect & (PAGE_NOACCESS | PAGE_GUARD)) == 0) {
            ranges[head[0]++] = (MINIDUMP_MEMORY_DESCRIPTOR64){(ULONG64)at, region.RegionSize};
        }
    }
    head[1] = ftell(out) + sizeof head + head[0] * sizeof ranges[0];
    put_stream(Memory64ListStream, head, sizeof head, ranges, head[0] * sizeof ranges[0]);
    for (const MINIDUMP_MEMORY_DESCRIPTOR64* range = ranges; range < ranges + head[0]; ++range) {
        char* bytes = calloc(range->DataSize, 1);
        peek(range->StartOfMemoryRange, bytes, range->DataSize);
        fwrite(bytes, 1, range->DataSize, out);
        free(bytes);
    }
}

static int write_dump(const wchar_t* path, const DEBUG_EVENT* crash) {
    MINIDUMP_HEADER header = {.Signature = MINIDUMP_SIGNATURE,
                              .Version = MINIDUMP_VERSION,
                              .StreamDirectoryRva = sizeof header,
                              .TimeDateStamp = time(NULL),
                              .Flags = MiniDumpWithFullMemory};
    MINIDUMP_SYSTEM_INFO system = {.ProcessorArchitecture = PROCESSOR_ARCHITECTURE_AMD64,
                                   .MajorVersion = 10,
                                   .PlatformId = VER_PLATFORM_WIN32_NT};
    MINIDUMP_MISC_INFO process = {.SizeOfInfo = sizeof process,
                                  .Flags1 = MINIDUMP_MISC1_PROCESS_ID,
                                  .ProcessId = target.dwProcessId};
    out = _wfopen(path, L"wb");
    fseek(out, sizeof header + sizeof streams, SEEK_SET);
    system.CSDVersionRva = put_text(L"");
    put_stream(SystemInfoStream, &system, sizeof system, "", 0);
    put_stream(MiscInfoStream, &process, sizeof process, "", 0);
    put_threads(crash);
    put_modules();
    put_memory();
    header.NumberOfStreams = stream_count;
    rewind(out);
    put(&header, sizeof header);
    put(streams, sizeof streams);
    TerminateProcess(target.hProcess, 1);
    return fclose(out);
}

int wmain(int count, wchar_t** arguments) {
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    HANDLE input = NULL;
    HANDLE output = NULL;
    CreatePipe(&start.hStdInput, &input, &inherited, 0);
    CreatePipe(&output, &start.hStdOutput, &inherited, 65536);
    char line[256];
    DWORD size = 0;
    if (count < 3 ||
        !CreateProcessW(NULL, arguments[2], NULL, NULL, TRUE, 0, NULL, NULL, &start, &target) ||
        !CloseHandle(start.hStdOutput) || !ReadFile(output, line, sizeof line, &size, NULL)) {
        return 2;
    }
    // Until it waits for its next line.
    Sleep(500);
    if (count == 3) {
        return write_dump(arguments[1], NULL);
    }
    DebugActiveProcess(target.dwProcessId);
    WriteFile(input, line, sprintf(line, "%ls\n", arguments[3]), &size, NULL);
    for (DEBUG_EVENT event; WaitForDebugEvent(&event, INFINITE) &&
                            event.dwDebugEventCode != EXIT_PROCESS_DEBUG_EVENT;) {
        const BOOL is_exception = event.dwDebugEventCode == EXCEPTION_DEBUG_EVENT;
        const DWORD code = is_exception ? event.u.Exception.ExceptionRecord.ExceptionCode : 0;
        // After these two the runtime ends the process itself.
        if (code == EXCEPTION_ACCESS_VIOLATION || code == EXCEPTION_STACK_OVERFLOW ||
            (is_exception && !event.u.Exception.dwFirstChance)) {
            return write_dump(arguments[1], &event);
        }
        const BOOL is_theirs = is_exception && code != EXCEPTION_BREAKPOINT;
        ContinueDebugEvent(event.dwProcessId, event.dwThreadId,
                           is_theirs ? DBG_EXCEPTION_NOT_HANDLED : DBG_CONTINUE);
    }
    return 3;
}
