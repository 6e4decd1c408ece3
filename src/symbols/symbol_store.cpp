#include "symbols/symbol_store.h"

#include "support/error.h"
#include "support/text.h"

#include <filesystem>
#include <mutex>

namespace clrscope::symbols {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostIndexedFiles = 200'000;

// Ids and names come from a target or a file, and go into paths and addresses.
bool is_hex_id(std::string_view id) {
    return id.size() > 2 && id.size() <= 128 &&
           id.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_plain_name(std::string_view name) {
    return !name.starts_with('.') && std::ranges::all_of(name, [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               contains("._-+", std::string(1, static_cast<char>(letter)));
    });
}

// A PDB may have been built on Windows.
std::string file_name(std::string_view path) {
    return std::string(path.substr(path.find_last_of("/\\") + 1));
}

// The GUID in its usual order of digits, which is not that of its bytes.
std::string pdb_key(const std::string& name, const std::string& id, uint32_t age = UINT32_MAX) {
    std::string guid;
    for (const size_t byte : {3U, 2U, 1U, 0U, 5U, 4U, 7U, 6U}) {
        guid += id.substr(byte * 2, 2);
    }
    return fmt::format("{0}/{1}{2}{3:X}/{0}", to_lower(name), guid, id.substr(16, 16), age);
}

// Null for another library than the runtime's, and while a file cannot be read.
std::shared_ptr<const RuntimeFunctions> runtime_functions_of(const Module& module,
                                                             const os::FileRoot& root) {
    // A single-file program has the runtime and the JIT in its executable.
    const bool is_library = contains(base_name(module.path), ".so");
    if (is_library && !base_name(module.path).starts_with("libcoreclr.")) {
        return nullptr;
    }
    // It takes about 50 ms, and `watch` has a store for each process and each of its segments.
    static std::mutex mutex;
    static std::map<std::string, std::shared_ptr<const RuntimeFunctions>> by_build;
    const std::lock_guard lock(mutex);
    if (const auto known = by_build.find(module.id); known != by_build.end()) {
        return known->second;
    }
    const Fd file = root.open_regular(module.path);
    const auto image = has_build_id(file, module.id) ? NativeImage::read(file) : std::nullopt;
    if (!image) {
        return nullptr;
    }
    const auto jit = is_library
                         ? NativeImage::read(root.open_regular(
                               fs::path(module.path).replace_filename(clr::kJitLibrary).string()))
                         : image;
    auto functions = std::make_shared<const RuntimeFunctions>(*image, jit ? &*jit : nullptr);
    if (jit && !module.id.empty()) {
        by_build[module.id] = functions;
    }
    return functions;
}

} // namespace

SymbolStore::SymbolStore(SymbolSources sources) : folders_(std::move(sources.folders)) {
    if (!sources.server.empty()) {
        server_.emplace(sources.server);
    }
}

const std::multimap<std::string, std::string>& SymbolStore::files_by_name() {
    if (!files_by_name_) {
        files_by_name_.emplace();
        for (const std::string& folder : folders_) {
            std::error_code error;
            fs::recursive_directory_iterator item(
                folder, fs::directory_options::skip_permission_denied, error);
            for (; item != fs::end(item) && files_by_name_->size() < kMostIndexedFiles;
                 item.increment(error)) {
                files_by_name_->emplace(to_lower(item->path().filename().string()),
                                        item->path().string());
            }
        }
    }
    return *files_by_name_;
}

void SymbolStore::offer(const std::string& name, std::function<Fd()> open) {
    offered_.emplace(to_lower(name), std::move(open));
}

bool SymbolStore::search(const Wanted& wanted, const Accept& accept) {
    for (const std::string& name : wanted.names) {
        const auto [first, last] = offered_.equal_range(to_lower(name));
        if (std::any_of(first, last, [&](const auto& item) { return accept(item.second()); })) {
            return true;
        }
    }
    std::vector<std::string> folders = folders_;
    folders.push_back(symbol_cache_folder());
    for (const std::string& folder : folders) {
        for (const std::string& key : wanted.keys) {
            if (accept(os::open_regular_file(fmt::format("{}/{}", folder, key)))) {
                return true;
            }
        }
    }
    for (const std::string& name : wanted.names) {
        const auto [first, last] = files_by_name().equal_range(to_lower(name));
        if (std::any_of(first, last, [&](const auto& item) {
                return accept(os::open_regular_file(item.second));
            })) {
            return true;
        }
    }
    for (const std::string& key : wanted.keys) {
        if (const Fd file = server_ ? server_->fetch(key, wanted.checksum) : Fd()) {
            if (accept(file)) {
                return true;
            }
            SymbolServer::discard(key);
        }
    }
    return false;
}

const ElfSymbols& SymbolStore::native(const Module& module, const os::FileRoot& root) {
    const auto [place, is_new] = native_.try_emplace(module);
    ElfSymbols& symbols = place->second;
    if (!is_new) {
        return symbols;
    }
    const Accept accept = [&](const Fd& file) {
        return symbols.add_file(file, module.id) && symbols.is_complete();
    };
    const std::string name = file_name(module.path);
    if (name.starts_with("linux-vdso")) {
        symbols.add_own_vdso(module.id);
        return symbols;
    }
    if (accept(root.open_regular(module.path)) || !is_hex_id(module.id)) {
        return symbols;
    }
    const std::string by_id = fmt::format("{}.debug", module.id.substr(2));
    const std::string system =
        fmt::format("/usr/lib/debug/.build-id/{}/{}", module.id.substr(0, 2), by_id);
    if (accept(root.open_regular(module.path + ".dbg")) || accept(root.open_regular(system)) ||
        accept(os::open_regular_file(system))) {
        return symbols;
    }
    // Microsoft's protocol pads the id to 20 bytes; the second key is debuginfod's.
    search({{fmt::format("_.debug/elf-buildid-sym-{:0<40}/_.debug", module.id),
             fmt::format("{}{}/debuginfo", kDebuginfodKeys, module.id)},
            {by_id, module.id + ".debug", name + ".dbg", name + ".debug", name}},
           accept);
    return symbols;
}

const WindowsSymbols& SymbolStore::of_windows(const Module& module) {
    constexpr size_t kAgeAt = 2 * sizeof(clr::Guid);
    const auto [place, is_new] = of_windows_.try_emplace(module.id);
    WindowsSymbols& symbols = place->second;
    if (is_new && module.id.size() == kAgeAt + 2 * sizeof(uint32_t) && is_hex_id(module.id)) {
        const std::string name = file_name(module.pdb_path);
        Wanted wanted{{}, {name}};
        if (is_plain_name(name)) {
            const uint32_t age = parse_number<uint32_t>(module.id.substr(kAgeAt), 16).value_or(0);
            wanted.keys.push_back(pdb_key(name, module.id, __builtin_bswap32(age)));
        }
        search(wanted, [&](const Fd& file) { return symbols.add_file(file, module); });
    }
    return symbols;
}

std::optional<std::string> SymbolStore::native_name(const Module& module, const os::FileRoot& root,
                                                    uint64_t offset) {
    if (!kIsWindows) {
        return native(module, root).name_at(offset);
    }
    const auto [exports, is_new] = exports_.try_emplace(module);
    if (is_new) {
        exports->second.add_exports(root.open_regular(module.path), module);
        // The linker leaves it beside the library.
        offer(file_name(module.pdb_path),
              [path = fs::path(module.path).replace_filename(file_name(module.pdb_path)).string()] {
                  return os::FileRoot().open_regular(path);
              });
    }
    auto function = of_windows(module).function_at(offset);
    function = function ? function : exports->second.function_at(offset);
    return function ? std::optional(function->name) : std::nullopt;
}

const RuntimeFunctions& SymbolStore::runtime(const Module& module, const os::FileRoot& root) {
    static const RuntimeFunctions kNone;
    const auto [place, is_new] = runtimes_.try_emplace(module);
    if (is_new) {
        place->second = runtime_functions_of(module, root);
    }
    return place->second ? *place->second : kNone;
}

PortablePdb* SymbolStore::pdb(const Module& module, const os::FileRoot& root) {
    // A .nettrace file has only the GUID of the id.
    if ((module.id.size() != 2 * sizeof(clr::PdbId) && module.id.size() != 2 * sizeof(clr::Guid)) ||
        !is_hex_id(module.id)) {
        return nullptr;
    }
    const auto [place, is_new] = pdbs_.try_emplace(module.id);
    std::unique_ptr<PortablePdb>& pdb = place->second;
    if (!is_new) {
        return pdb.get();
    }
    const auto take = [&](std::optional<std::string> bytes) {
        pdb = bytes ? PortablePdb::parse(std::move(*bytes), module.id) : nullptr;
        return pdb != nullptr;
    };
    Wanted wanted;
    const auto take_embedded = [&](Fd file) {
        const auto assembly = file ? AssemblyFile::open(std::move(file)) : nullptr;
        // The search sees the assembly before it asks a server.
        if (assembly && assembly->pdb_id().starts_with(module.id)) {
            wanted.checksum = assembly->pdb_checksum();
        }
        return assembly && take(assembly->embedded_pdb());
    };
    const Accept accept = [&](const Fd& file) {
        return file &&
               (take_embedded(os::duplicate(file)) || take(os::read_all(file, kLargestPdb)));
    };
    const std::string name = file_name(module.pdb_path);
    if (!accept(root.open_regular(fs::path(module.path).replace_filename(name).string())) &&
        !take_embedded(root.open_regular(module.path)) &&
        !accept(root.open_regular(module.pdb_path))) {
        wanted.names = {name, file_name(module.path)};
        if (is_plain_name(name)) {
            wanted.keys.push_back(pdb_key(name, module.id));
        }
        search(wanted, accept);
    }
    return pdb.get();
}

AssemblyFile* SymbolStore::assembly(const std::string& path, const std::string& mvid,
                                    const os::FileRoot& root) {
    const auto [place, is_new] = assemblies_.try_emplace(mvid);
    if (Fd file = is_new ? root.open_regular(path) : Fd()) {
        auto assembly = AssemblyFile::open(std::move(file));
        place->second = assembly && assembly->mvid() == mvid ? std::move(assembly) : nullptr;
    }
    return place->second.get();
}

} // namespace clrscope::symbols
