#include "agent/linux/import_tables.h"

#include "agent/linux/loaded_libraries.h"
#include "agent/own_process.h"
#include "base/page_size.h"
#include "base/processor.h"
#include "base/short_text.h"
#include "base/sync.h"
#include "base/vec.h"

#include <dlfcn.h>

#include <sys/mman.h>

namespace clrscope::agent {
namespace {

constexpr uint64_t kCallSlot = kIsArm64 ? R_AARCH64_JUMP_SLOT : R_X86_64_JUMP_SLOT;
constexpr uint64_t kDataSlot = kIsArm64 ? R_AARCH64_GLOB_DAT : R_X86_64_GLOB_DAT;

// Two writers would take the write permission from under each other.
constinit Mutex g_writing;

struct Loaded {
    Address bias;
    ShortText<1023> path;
};

struct Image {
    Address bias = 0;
    clr::CodeRange extent = {};
    clr::CodeRange read_only = {};
    const Elf64_Dyn* dynamic = nullptr;

    bool holds(Address address) const { return extent.contains(address); }
    // The loader relocates these addresses in place, unless the section is read-only.
    Address value(int64_t tag, bool is_address = false) const {
        for (const Elf64_Dyn* entry = dynamic; entry->d_tag != DT_NULL; ++entry) {
            if (entry->d_tag == tag) {
                return entry->d_un.d_val + (is_address && !holds(entry->d_un.d_val) ? bias : 0);
            }
        }
        return 0;
    }
};

Image image_at(Address bias) {
    Image image{bias};
    for_each_library([&](const dl_phdr_info& info) {
        if (info.dlpi_addr != bias) {
            return true;
        }
        image.extent = extent_of(info);
        image.read_only = relocated_constants_of(info);
        for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
            if (segment.p_type == PT_DYNAMIC) {
                image.dynamic = pointer_to<const Elf64_Dyn>(bias + segment.p_vaddr);
            }
        }
        return false;
    });
    return image;
}

// A single-file program has the runtime and the class library's native part in its executable.
uint8_t kinds_of(const Image& image, std::string_view name, Address in_runtime) {
    // Before glibc 2.34 a library of its own maps the stacks of threads.
    if (image.holds(reinterpret_cast<Address>(&malloc)) || name.starts_with("libpthread")) {
        return Redirection::Allocator;
    }
    const bool is_runtime = image.holds(in_runtime);
    const uint8_t kind =
        is_runtime || name.starts_with("libclrgc") ? Redirection::Runtime : Redirection::Ordinary;
    const bool has_class_library =
        name == "libSystem.Native.so" || (is_runtime && name != "libcoreclr.so");
    return has_class_library ? kind | Redirection::ClassLibrary : kind;
}

class Patcher {
public:
    Patcher(const Image& image, void* handle, uint8_t kind, Direction direction, size_t& changes)
        : image_(image), handle_(handle), kind_(kind), direction_(direction), changes_(&changes) {}

    void patch(std::span<const Redirection> redirections) const {
        const auto table = [&](int64_t start, int64_t size) {
            return std::span(pointer_to<const Elf64_Rela>(image_.value(start, true)),
                             image_.value(size) / sizeof(Elf64_Rela));
        };
        const auto data = table(DT_RELA, DT_RELASZ);
        // The many entries that name no symbol come first.
        patch(data.subspan(std::min(data.size(), image_.value(DT_RELACOUNT))), redirections);
        patch(table(DT_JMPREL, DT_PLTRELSZ), redirections);
    }

private:
    void patch(std::span<const Elf64_Rela> entries,
               std::span<const Redirection> redirections) const {
        const auto* symbols = pointer_to<const Elf64_Sym>(image_.value(DT_SYMTAB, true));
        const auto* names = pointer_to<const char>(image_.value(DT_STRTAB, true));
        for (const Elf64_Rela& entry : entries) {
            const auto type = ELF64_R_TYPE(entry.r_info);
            if (type != kCallSlot && type != kDataSlot) {
                continue;
            }
            const char* name = names + symbols[ELF64_R_SYM(entry.r_info)].st_name;
            const auto found = std::ranges::find_if(redirections, [&](const Redirection& each) {
                return std::strcmp(each.name, name) == 0;
            });
            if (found != redirections.end()) {
                patch(image_.bias + entry.r_offset, type == kCallSlot, *found);
            }
        }
    }

    void patch(Address slot, bool may_be_unbound, const Redirection& redirection) const {

        const Address now = std::atomic_ref(*pointer_to<Address>(slot)).load();
        if (direction_ == Direction::Back) {
            if (now == redirection.hook) {
                write(slot, redirection.real);
            }
        } else if ((redirection.scope & kind_) != 0 &&
                   (now == redirection.real || (may_be_unbound && will_bind(now, redirection)))) {
            write(slot, redirection.hook);
        }
    }

    // An entry that has not been called yet points into its own library. One that may bind to
    // another allocator is left alone, and so is a library that the real function lies in: in a
    // program that can be a stub which jumps through this very entry.
    bool will_bind(Address now, const Redirection& redirection) const {
        return image_.holds(now) && !image_.holds(redirection.real) &&
               address_of(dlsym(handle_, redirection.name)) == redirection.real;
    }

    void write(Address slot, Address value) const {
        ++*changes_;
        if (image_.read_only.contains(slot)) {
            write_read_only(slot, value);
        } else {
            std::atomic_ref(*pointer_to<Address>(slot)).store(value);
        }
    }

    Image image_;
    void* handle_;
    uint8_t kind_;
    Direction direction_;
    size_t* changes_;
};

} // namespace

bool write_read_only(Address slot, Address value) {
    const Lock lock(g_writing);
    void* page = pointer_to(slot / page_size() * page_size());
    if (mprotect(page, page_size(), PROT_READ | PROT_WRITE) != 0) {
        return false;
    }
    std::atomic_ref(*pointer_to<Address>(slot)).store(value);
    mprotect(page, page_size(), PROT_READ);
    return true;
}

size_t redirect_imports(std::span<const Redirection> redirections, Direction direction,
                        Address in_runtime) {
    Vec<Loaded> libraries;
    for_each_library([&](const dl_phdr_info& info) {
        Loaded loaded{info.dlpi_addr, {}};
        loaded.path.append(info.dlpi_name != nullptr ? info.dlpi_name : "");
        return libraries.push(loaded);
    });
    size_t changes = 0;
    for (const Loaded& loaded : libraries) {
        const std::string_view name = base_name(loaded.path.view());
        if (name.starts_with("ld-") || name.starts_with("libclrscope")) {
            continue;
        }
        // The list holds libraries that are still being relocated. This waits for that, and keeps
        // the library from being unloaded.
        void* handle =
            dlopen(name.empty() ? nullptr : loaded.path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
        if (handle == nullptr) {
            continue;
        }
        const link_map* map = nullptr;
        const Image image = dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0
                                ? image_at(map->l_addr)
                                : Image{};
        if (image.dynamic != nullptr && !image.holds(address_of(&g_writing))) {
            Patcher(image, handle, kinds_of(image, name, in_runtime), direction, changes)
                .patch(redirections);
        }
        dlclose(handle);
    }
    return changes;
}

uint64_t library_loads() {
    uint64_t loads = 0;
    for_each_library([&](const dl_phdr_info& info) {
        loads = info.dlpi_adds;
        return false;
    });
    return loads;
}

} // namespace clrscope::agent
