#pragma once

#include "base/cached_memory.h"
#include "clr/metadata.h"
#include "os/files.h"
#include "symbols/assembly_code.h"

#include <memory>

namespace clrscope::symbols {

// An assembly on disk, for what the agent does not send: IL, and an embedded PDB.
class AssemblyFile {
public:
    // Null if the file is no assembly.
    static std::unique_ptr<AssemblyFile> open(Fd file);

    explicit AssemblyFile(Fd file) : file_(std::move(file)), memory_(file_) {}

    std::string mvid() const;
    std::string pdb_id() const;
    // Like "SHA256:0a1b…", or empty.
    std::string pdb_checksum();
    std::optional<std::string> embedded_pdb();
    AssemblyCode* code() { return code_ ? &*code_ : nullptr; }

private:
    std::vector<uint8_t> il_of(uint32_t method_token);

    os::FileMemory file_;
    CachedMemory memory_;
    clr::PeImage image_;
    clr::Metadata metadata_;
    std::optional<AssemblyCode> code_;
};

} // namespace clrscope::symbols
