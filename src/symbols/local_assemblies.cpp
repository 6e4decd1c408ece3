#include "symbols/local_assemblies.h"

namespace clrscope::symbols {

AssemblyCode* LocalAssemblies::code_of(const Module& module) {
    const auto [place, is_new] = files_.try_emplace(module);
    std::unique_ptr<AssemblyFile>& file = place->second;
    if (Fd opened =
            is_new && !module.id.empty() ? os::FileRoot().open_regular(module.path) : Fd()) {
        file = AssemblyFile::open(std::move(opened));
        if (file && !file->pdb_id().starts_with(module.id)) {
            file.reset();
        }
        all_.add(file ? file->code() : nullptr);
    }
    return file ? file->code() : nullptr;
}

} // namespace clrscope::symbols
