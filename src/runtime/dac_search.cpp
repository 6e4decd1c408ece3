#include "runtime/dac_search.h"

#include "base/short_text.h"
#include "clr/versions.h"
#include "runtime/dac/library.h"
#include "support/error.h"
#include "support/text.h"
#include "target/discovery.h"

namespace clrscope::runtime {
namespace {

constexpr std::string_view kDacLibrary = "libmscordaccore.so";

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
        auto dac = os::read_all(open_in(opened, kDacLibrary), kLargestLibrary);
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
        adapt_dac(*dac);
        // What is loaded is what was checked, whoever may read the file and however it is mounted.
        Fd copy(os::memory_file("dac"));
        if (!os::write_all(copy.get(), bytes_of(*dac))) {
            fail("cannot make a copy of {} in memory: {}.", kDacLibrary, errno_text());
        }
        return RuntimeFiles{std::move(opened), std::move(copy), version_in(stamp)};
    }

    std::optional<RuntimeFiles> try_folders(const std::vector<fs::path>& folders) {
        for (const fs::path& folder : folders) {
            if (auto found = try_folder({nullptr, folder.string()})) {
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

} // namespace

void check_supported(const std::string& version) {
    if (!version.empty() && !target::is_supported_runtime(version)) {
        fail("the process ran on .NET {}, which is not supported. Run it on {}.", version,
             clr::supported_versions().view());
    }
}

std::string without_deleted(const std::string& path) {
    constexpr std::string_view kDeleted = " (deleted)";
    return path.substr(0, path.size() - (path.ends_with(kDeleted) ? kDeleted.size() : 0));
}

Fd open_in(const RootedFolder& folder, std::string_view name) {
    const std::string path = fmt::format("{}/{}", folder.path, name);
    return folder.root != nullptr ? folder.root->open_regular(path) : os::open_regular_file(path);
}

RuntimeFiles find_runtime(Memory& memory, Address base, const std::string& mapped_path,
                          const std::string& chosen_folder, const os::FileRoot* own_root,
                          bool is_running) {
    Search search(memory, base, mapped_path, base == 0);
    if (!search.knows_the_build()) {
        fail("the runtime's own memory is missing, and nothing can be found without it.");
    }
    check_supported(search.version());
    const std::string own_folder = fs::path(mapped_path).parent_path().string();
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
             "{}. Install that runtime, or give --runtime a folder with that file, which is in "
             "the runtime pack on NuGet.",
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

} // namespace clrscope::runtime
