#include "runtime/windows_runtime.h"

#include "base/short_text.h"
#include "runtime/dac_search.h"
#include "support/error.h"
#include "support/text.h"

#include <fmt/format.h>

namespace clrscope::runtime {
namespace {

using formats::Minidump;

constexpr const char* kWindowsDac = "mscordaccore.dll";
constexpr const char* kWindowsRuntime = "coreclr.dll";

// Its time stamp and its size in memory.
using ImageId = std::array<uint32_t, 2>;

ImageId id_of(Fd file) {
    os::FileMemory image(std::move(file));
    const Address header = image.get<uint32_t>(0x3C).value_or(0);
    return {image.get<uint32_t>(header + 8).value_or(0),
            image.get<uint32_t>(header + 80).value_or(0)};
}

// A folder holds this build if its `file` has the `id`.
struct Build {
    const Minidump::Module* module = nullptr;
    std::string version;
    const char* file = kWindowsRuntime;
    ImageId id{};
};

// A single-file program has the runtime in its executable, with a record for debuggers.
std::optional<Build> build_in_executable(Minidump& dump) {
    constexpr std::string_view kMark("DotNetRuntimeInfo\0", 18);
    constexpr size_t kIndexSize = 24;
    const Minidump::Module& program = dump.modules[0];
    std::vector<uint8_t> bytes(std::min<size_t>(program.size, kLargestLibrary));
    bytes.resize(dump.read_some(program.base, bytes));
    for (size_t at = 0; (at = text_of(bytes).find(kMark, at)) != std::string_view::npos; ++at) {
        ByteReader in(Bytes(bytes).subspan(at));
        in.take(kMark.size() + 2);
        const auto layout = in.fixed<uint32_t>();
        in.take(kIndexSize);
        ByteReader dac(in.take(kIndexSize));
        in.take(kIndexSize);
        const auto [major, minor, build] = in.fixed<std::array<uint32_t, 3>>();
        if (in.ok() && layout - 2 < 100 && dac.byte() == sizeof(ImageId)) {
            return Build{&program, version_in(fmt::format("{}.{}.{}", major, minor, build)),
                         kWindowsDac, dac.fixed<ImageId>()};
        }
    }
    return std::nullopt;
}

std::optional<Build> build_in(Minidump& dump) {
    if (const Minidump::Module* own = dump.module_named(kWindowsRuntime)) {
        return Build{
            own,
            own->version[0] != 0 ? version_in(fmt::format("{}", fmt::join(own->version, "."))) : "",
            kWindowsRuntime,
            {own->time_stamp, own->size}};
    }
    return build_in_executable(dump);
}

} // namespace

std::string windows_runtime_version(Minidump& dump) {
    return build_in(dump).value_or(Build()).version;
}

WindowsRuntime find_windows_runtime(Minidump& dump, const std::string& chosen_folder,
                                    const std::string& known_lack) {
    const auto build = build_in(dump);
    if (!build) {
        fail("the dump shows no {}. {}", kWindowsRuntime,
             !known_lack.empty()
                 ? known_lack
                 : "It is not of a .NET process, or of a NativeAOT one, which cannot be read.");
    }
    check_supported(build->version);
    std::vector<fs::path> folders{chosen_folder};
    add_installation(chosen_folder, folders);
    for (const fs::path& folder : chosen_folder.empty() ? installed_runtimes() : folders) {
        Fd dac = os::open_regular_file((folder / kWindowsDac).string());
        if (dac && id_of(os::open_regular_file((folder / build->file).string())) == build->id) {
            return {build->module->base, build->version, std::move(dac)};
        }
    }
    const std::string& path = build->module->path;
    fail("the process ran on .NET {}, which is not {}, and cannot be read without that build's {}. "
         "It was in {}. "
         "That library is code, which is never loaded on the word of a dump: if you trust the "
         "folder, or have a "
         "copy, name it with --runtime. The runtime pack on NuGet has it too.",
         build->version, chosen_folder.empty() ? "installed here" : "in " + chosen_folder,
         kWindowsDac, path.substr(0, path.size() - base_name(path).size()));
}

} // namespace clrscope::runtime
