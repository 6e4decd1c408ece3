#include "base/processor.h"
#include "inspect/dump/inspector.h"
#include "runtime/dac_search.h"
#include "support/text.h"

namespace clrscope::inspect {
namespace {

using process::Module;

constexpr std::string_view kVdso = "linux-vdso.so.1";

std::optional<Module> library_at(Memory& memory, Address base, std::string path) {
    Module library;
    library.id = library.base = base;
    library.path = std::move(path);
    const auto segments = segments_at(memory, base);
    const auto first = std::ranges::find(segments, PT_LOAD, &Elf64_Phdr::p_type);
    if (first == segments.end()) {
        return std::nullopt;
    }
    library.bias = base - (first->p_vaddr - first->p_offset);
    library.build_id = build_id_at(memory, base);
    for (const Elf64_Phdr& segment : segments) {
        if (segment.p_type == PT_LOAD) {
            library.size = library.bias + segment.p_vaddr + segment.p_memsz - base;
        } else if (segment.p_type == PT_GNU_EH_FRAME) {
            library.frame_header = library.bias + segment.p_vaddr;
        }
    }
    return library;
}

// The kernel leaves the gap between the loader's code and its data unmapped. Where segments are
// aligned to 2 MB, as in older distributions, other libraries come to lie in it.
void end_before_other_files(const Image& image, const std::string& own_path, Module& library) {
    for (const os::MappedFile& mapping : image.mappings) {
        if (mapping.start > library.base && mapping.path != own_path) {
            library.size = std::min(library.size, mapping.start - library.base);
            return;
        }
    }
}

// A core does not list it, but it matters only if a thread is in it.
std::optional<Module> vdso_around(Memory& memory, Address address) {
    constexpr Address kLargest = 4 * kSmallestPage;
    for (Address base = address / kSmallestPage * kSmallestPage; address - base < kLargest;
         base -= kSmallestPage) {
        if (auto library = library_at(memory, base, std::string(kVdso))) {
            return library;
        }
    }
    return std::nullopt;
}

// The runtime maps an assembly section by section, or reads it as the file that it is.
void add_image(Dac& dac, const abi::ModuleData& data, Module& module) {
    for (const auto layout : {clr::PeImage::Layout::File, clr::PeImage::Layout::Mapped}) {
        const auto image = clr::PeImage::open(dac.memory(), data.image, layout);
        const auto pdb = image ? image->pdb_reference() : std::nullopt;
        const auto metadata = image ? image->metadata() : std::nullopt;
        if (!image || !metadata ||
            dac.memory().get<uint64_t>(metadata->address) !=
                dac.memory().get<uint64_t>(data.metadata)) {
            continue;
        }
        module.size = image->size();
        module.is_precompiled = image->ready_to_run_header().has_value();
        if (pdb) {
            module.build_id = to_hex(pdb->id);
            module.pdb_path = pdb->path.view();
        }
    }
}

} // namespace

std::vector<Module> find_libraries(const Image& image) {
    if (image.is_of_windows()) {
        return image.windows_libraries;
    }
    std::vector<Module> libraries;
    const auto is_known = [&](Address address) {
        return std::ranges::any_of(libraries, [&](const Module& library) {
            return address - library.base < library.size;
        });
    };
    for (const os::MappedFile& mapping : image.mappings) {
        const std::string path =
            mapping.path == "[vdso]" ? std::string(kVdso) : without_deleted(mapping.path);
        if (mapping.offset == 0 && !is_known(mapping.start)) {
            if (auto library = library_at(*image.memory, mapping.start, path)) {
                end_before_other_files(image, mapping.path, *library);
                libraries.push_back(std::move(*library));
            }
        }
    }
    for (const os::ThreadRegisters& thread : image.threads) {
        const Address address = instruction_pointer(thread.registers);
        if (auto vdso = is_known(address) ? std::nullopt : vdso_around(*image.memory, address);
            vdso && !is_known(vdso->base)) {
            libraries.push_back(std::move(*vdso));
        }
    }
    std::ranges::sort(libraries, {}, &Module::base);
    return libraries;
}

std::vector<Module> read_assemblies(Dac& dac) {
    std::vector<Module> modules;
    for (const Address id : dac.modules()) {
        const auto data = dac.module_data(id).value_or(abi::ModuleData{});
        Module& module = modules.emplace_back();
        module.id = id;
        module.is_managed = true;
        module.is_emitted = data.is_emitted != 0;
        module.base = data.image;
        module.path = module.is_emitted ? "" : dac.file_name(data);
        add_image(dac, data, module);
        if (const clr::Metadata* metadata = dac.metadata_of(id)) {
            const auto cell = [&](size_t column) {
                return metadata->cell(clr::Table::Assembly, 1, column);
            };
            module.version = fmt::format("{}.{}.{}.{}", cell(1), cell(2), cell(3), cell(4));
            module.path = module.path.empty() ? metadata->module_name().c_str() : module.path;
        }
    }
    return modules;
}

} // namespace clrscope::inspect
