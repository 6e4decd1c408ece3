#include "inspect/runtime_files.h"

#include "base/elf_note.h"
#include "base/short_text.h"
#include "support/environment.h"
#include "support/error.h"
#include "support/text.h"
#include "target/discovery.h"
#include "target/libraries.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <filesystem>

namespace clrscope::inspect {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDacLibrary = "libmscordaccore.so";
constexpr size_t kLargestLibrary = size_t{256} << 20U;
constexpr size_t kLargestNotes = 4096;
constexpr uint16_t kMostSegments = 64;

std::string read_part(Memory& memory, Address address, size_t size) {
    std::string bytes(size, '\0');
    bytes.resize(memory.read_some(address, {reinterpret_cast<uint8_t*>(bytes.data()), size}));
    return bytes;
}

// "10.0.1526.1234 @Commit: ...", which all files of one build of the runtime share.
std::string stamp_in(std::string_view bytes) {
    constexpr std::string_view kMark = "@(#)Version ";
    constexpr size_t kLongest = 200;
    const void* found = memmem(bytes.data(), bytes.size(), kMark.data(), kMark.size());
    if (found == nullptr) {
        return "";
    }
    const auto at = static_cast<size_t>(static_cast<const char*>(found) - bytes.data());
    const std::string_view rest = bytes.substr(at + kMark.size(), kLongest);
    return std::string(rest.substr(0, rest.find('\0')));
}

// It is among the library's variables. `in_file` tells a file from a loaded image.
std::string stamp_at(Memory& memory, Address base, bool in_file) {
    for (const Elf64_Phdr& segment : segments_at(memory, base)) {
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) != 0) {
            std::string stamp =
                stamp_in(read_part(memory, base + (in_file ? segment.p_offset : segment.p_vaddr),
                                   std::min<size_t>(segment.p_filesz, kLargestLibrary)));
            if (!stamp.empty()) {
                return stamp;
            }
        }
    }
    return "";
}

// The third number of a stamp is the patch, followed by two digits of the year.
std::string version_in(const std::string& stamp) {
    const auto parts = split(stamp, '.');
    if (parts.size() < 3) {
        return "";
    }
    return fmt::format("{}.{}.{}", parts[0], parts[1],
                       std::strtoul(parts[2].c_str(), nullptr, 10) / 100);
}

void add_children(const fs::path& parent, const fs::path& below, std::vector<fs::path>& out) {
    std::error_code error;
    for (fs::directory_iterator item(parent, error); item != end(item); item.increment(error)) {
        out.push_back(item->path() / below);
    }
}

void add_installation(const fs::path& root, std::vector<fs::path>& out) {
    add_children(root / "shared/Microsoft.NETCore.App", "", out);
}

std::vector<fs::path> installed_runtimes() {
    const std::string home = own_variable("HOME").value_or("");
    std::vector<std::string> roots{
        own_variable("DOTNET_ROOT").value_or(""),
        own_variable(kIsArm64 ? "DOTNET_ROOT_ARM64" : "DOTNET_ROOT_X64").value_or(""),
        "/usr/share/dotnet",
        "/usr/lib/dotnet",
        "/usr/lib64/dotnet",
        "/usr/local/share/dotnet",
        "/opt/dotnet",
        home + "/.dotnet"};
    const std::string processor(kProcessor.in_dotnet);
    for (const std::string& ending : {"_" + processor, std::string()}) {
        const std::string text =
            os::read_file("/etc/dotnet/install_location" + ending).value_or("");
        roots.push_back(text.substr(0, text.find('\n')));
    }
    for (const std::string& folder : split(own_variable("PATH").value_or(""), ':')) {
        std::error_code error;
        if (folder.starts_with('/')) {
            roots.push_back(fs::canonical(folder + "/dotnet", error).parent_path());
        }
    }
    std::vector<fs::path> folders;
    for (const std::string& root : roots) {
        if (!root.empty()) {
            add_installation(root, folders);
        }
    }
    // Self-contained programs are built from these.
    const std::string packages = own_variable("NUGET_PACKAGES").value_or("");
    for (const std::string& platform : {"linux-" + processor, "linux-musl-" + processor}) {
        add_children(fs::path(packages.empty() ? home + "/.nuget/packages" : packages) /
                         ("microsoft.netcore.app.runtime." + platform),
                     "runtimes/" + platform + "/native", folders);
    }
    return folders;
}

class Search {
public:
    // A single-file program has a build id of its own, and the stamp of its runtime.
    Search(Memory& memory, Address base, const std::string& path, bool in_file)
        : build_id_(base_name(path) == kRuntimeLibrary ? build_id_at(memory, base) : ""),
          stamp_(stamp_at(memory, base, in_file)) {}

    bool knows_the_build() const { return !build_id_.empty() || !stamp_.empty(); }
    // createdump leaves the stamp out, but a shared runtime's folder is named after its version.
    std::string wanted(const std::string& folder) const {
        const std::string name = stamp_.empty() ? fs::path(folder).filename().string() : version();
        const bool is_version = !name.empty() && std::isdigit(static_cast<uint8_t>(name[0])) != 0;
        return fmt::format(".NET {}{}", is_version ? name : "of an unknown version",
                           build_id_.empty() ? "" : fmt::format(" (build id {})", build_id_));
    }
    std::string version() const { return version_in(stamp_); }
    const std::string& refusal() const { return refusal_; }

    std::optional<RuntimeFiles> try_folder(RootedFolder opened) {
        os::FileMemory runtime(open_in(opened, kRuntimeLibrary));
        std::string stamp = stamp_;
        if (runtime.file() && !build_id_.empty()) {
            if (const std::string id = build_id_at(runtime, 0); id != build_id_) {
                refusal_ = fmt::format("holds .NET {} (build id {})",
                                       version_in(stamp_at(runtime, 0, true)), id);
                return std::nullopt;
            }
            stamp = stamp_at(runtime, 0, true);
        }
        const auto dac = os::read_all(open_in(opened, kDacLibrary), kLargestLibrary);
        if (!dac) {
            return std::nullopt;
        }
        if (stamp.empty()) {
            refusal_ = fmt::format("has no {} to check the build by", kRuntimeLibrary);
            return std::nullopt;
        }
        if (const std::string own = stamp_in(*dac); own != stamp || own.empty()) {
            refusal_ = fmt::format("holds the {} of another build{}{}", kDacLibrary,
                                   own.empty() ? "" : ", of .NET ", version_in(own));
            return std::nullopt;
        }
        if (contains(*dac, kMuslLibrary)) {
            dlopen(target::find_library("libclrscope_musl.so").c_str(), RTLD_NOW);
        }
        // What is loaded is what was checked, whoever may read the file and however it is mounted.
        Fd copy(os::memory_file("dac"));
        if (!os::write_all(copy.get(), bytes_of(*dac))) {
            fail("cannot make a copy of {} in memory: {}.", kDacLibrary, errno_text());
        }
        return RuntimeFiles{std::move(opened), std::move(copy), version_in(stamp)};
    }

    std::optional<RuntimeFiles> try_folders(const std::vector<fs::path>& folders) {
        for (const fs::path& folder : folders) {
            if (auto found = try_folder({nullptr, folder})) {
                return found;
            }
        }
        return std::nullopt;
    }

private:
    std::string build_id_;
    std::string stamp_;
    std::string refusal_ = fmt::format("has no {}", kDacLibrary);
};

void check_supported(const std::string& version) {
    if (!version.empty() && !target::is_supported_runtime(version)) {
        fail("the process ran on .NET {}, which is not supported. Run it on .NET 8 to 11.",
             version);
    }
}

RuntimeFiles find(Search search, const std::string& mapped_path, const std::string& chosen_folder,
                  const os::FileRoot* own_root, bool is_running) {
    if (!search.knows_the_build()) {
        fail("the runtime's own memory is missing, and nothing can be found without it.");
    }
    check_supported(search.version());
    const std::string own_folder = fs::path(mapped_path).parent_path();
    std::optional<RuntimeFiles> found;
    if (!chosen_folder.empty()) {
        std::vector<fs::path> folders{chosen_folder};
        add_installation(chosen_folder, folders);
        if (found = search.try_folders(folders); !found) {
            fail("the process ran on {}, but {} {}. Give --runtime a copy of {} from where it ran.",
                 search.wanted(own_folder), chosen_folder, search.refusal(), own_folder);
        }
    }
    if (!found && own_root != nullptr) {
        found = search.try_folder({own_root, own_folder});
    }
    if (!found) {
        found = search.try_folders(installed_runtimes());
    }
    if (!found && base_name(mapped_path) != kRuntimeLibrary) {
        fail("the program is a single file with {} in it, and cannot be read without that build's "
             "{}. "
             "Install that runtime, or give --runtime a folder with that file, which is in the "
             "runtime pack on NuGet.",
             search.wanted(own_folder), kDacLibrary);
    }
    if (!found && is_running) {
        fail(
            "the process runs {}, whose files in {} are gone or have been replaced, as by an "
            "update. Its memory cannot be read without that build's {}. Give --runtime a folder "
            "with that version, such as its runtime pack from NuGet; `clrscope dump capture` keeps "
            "the moment meanwhile.",
            search.wanted(own_folder), own_folder, kDacLibrary);
    }
    if (!found) {
        fail("the process ran on {}, which is not installed here, and cannot be read "
             "without that build's {}. It was in {}. That library is code, which is never loaded "
             "on the word of a dump: if you trust the folder, or have a copy, name it with "
             "--runtime.",
             search.wanted(own_folder), kDacLibrary, own_folder);
    }
    check_supported(found->version);
    return std::move(*found);
}

} // namespace

std::string without_deleted(const std::string& path) {
    constexpr std::string_view kDeleted = " (deleted)";
    return path.substr(0, path.size() - (path.ends_with(kDeleted) ? kDeleted.size() : 0));
}

std::vector<Elf64_Phdr> segments_at(Memory& memory, Address base) {
    const auto header = memory.get<Elf64_Ehdr>(base);
    if (!header || std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) {
        return {};
    }
    std::vector<Elf64_Phdr> segments(std::min(header->e_phnum, kMostSegments));
    if (!memory.read(base + header->e_phoff, segments.data(),
                     segments.size() * sizeof(Elf64_Phdr))) {
        return {};
    }
    return segments;
}

Fd open_in(const RootedFolder& folder, std::string_view name) {
    const std::string path = fmt::format("{}/{}", folder.path, name);
    return folder.root != nullptr ? folder.root->open_regular(path) : os::open_regular_file(path);
}

std::string build_id_at(Memory& memory, Address base) {
    for (const Elf64_Phdr& segment : segments_at(memory, base)) {
        if (segment.p_type == PT_NOTE) {
            const std::string notes = read_part(memory, base + segment.p_offset,
                                                std::min<size_t>(segment.p_filesz, kLargestNotes));
            if (const Bytes id = find_build_id(bytes_of(notes)); !id.empty()) {
                return to_hex(id);
            }
        }
    }
    return "";
}

RuntimeFiles find_runtime(Memory& memory, Address base, const std::string& mapped_path,
                          const std::string& chosen_folder, const os::FileRoot* own_root,
                          bool is_running) {
    return find({memory, base, mapped_path, false}, mapped_path, chosen_folder, own_root,
                is_running);
}

bool has_runtime_in_it(Memory& memory, Address base) {
    return !stamp_at(memory, base, false).empty();
}

RuntimeFiles find_runtime_of_file(Memory& file, const std::string& path,
                                  const std::string& chosen_folder, const os::FileRoot& own_root) {
    return find({file, 0, path, true}, path, chosen_folder, &own_root, true);
}

} // namespace clrscope::inspect
