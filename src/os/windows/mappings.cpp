#include "os/mappings.h"

#include "base/short_text.h"
#include "base/windows/handle.h"
#include "os/windows/system.h"
#include "support/windows_text.h"

#include <tlhelp32.h>

namespace clrscope::os {

namespace {

// The list cannot be read while the loader changes it.
std::vector<MappedFile> modules_of(const Process& process) {
    constexpr int kMostTries = 100;
    OwnedHandle list;
    for (int tried = 0;
         !list && tried < kMostTries && (tried == 0 || GetLastError() == ERROR_BAD_LENGTH);
         ++tried) {
        list = OwnedHandle(CreateToolhelp32Snapshot(TH32CS_SNAPMODULE, process.pid));
    }
    std::vector<MappedFile> modules;
    MODULEENTRY32W entry{};
    entry.dwSize = sizeof entry;
    for (BOOL more = Module32FirstW(list.handle(), &entry); more != 0;
         more = Module32NextW(list.handle(), &entry)) {
        const Address start = address_of(entry.modBaseAddr);
        modules.push_back(
            {start, start + entry.modBaseSize, 0, with_slashes(from_wide(entry.szExePath))});
    }
    return modules;
}

std::string access_of(const MEMORY_BASIC_INFORMATION& region) {
    const auto letter = [&](DWORD any, char yes) {
        return (region.Protect & any) != 0 ? yes : '-';
    };
    return (region.Protect & (PAGE_NOACCESS | PAGE_GUARD)) != 0
               ? "---p"
               : std::string{'r',
                             letter(PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE, 'w'),
                             letter(PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE, 'x'), 'p'};
}

} // namespace

// Only libraries and assemblies count as files.
std::vector<Mapping> read_mappings(const Process& process) {
    const std::vector<MappedFile> modules = modules_of(process);
    const OwnedHandle handle = open_process(process, PROCESS_QUERY_INFORMATION);
    std::vector<Mapping> mappings;
    MEMORY_BASIC_INFORMATION region{};
    for (Address at = 0;
         VirtualQueryEx(handle.handle(), pointer_to(at), &region, sizeof region) != 0;
         at += region.RegionSize) {
        const auto module =
            std::ranges::find(modules, address_of(region.AllocationBase), &MappedFile::start);
        if (const bool is_file = module != modules.end(); region.State == MEM_COMMIT || is_file) {
            mappings.push_back({{at, at + region.RegionSize, is_file ? at - module->start : 0,
                                 is_file ? module->path : ""},
                                region.State == MEM_COMMIT ? access_of(region) : "---p",
                                is_file});
        }
    }
    return mappings;
}

MappedFile mapping_of(const Process& process, std::string_view name) {
    const std::vector<MappedFile> modules = modules_of(process);
    const auto found = std::ranges::find(modules, to_lower(name), [](const MappedFile& each) {
        return to_lower(base_name(each.path));
    });
    return found != modules.end() ? *found : MappedFile();
}

std::string mapped_name_starting(const Process& process, std::string_view start) {
    for (const MappedFile& module : modules_of(process)) {
        if (base_name(module.path).starts_with(start)) {
            return std::string(base_name(module.path));
        }
    }
    return "";
}

} // namespace clrscope::os
