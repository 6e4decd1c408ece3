#pragma once

#include "base/cached_memory.h"
#include "clr/metadata.h"
#include "support/files.h"
#include "symbols/csharp_names.h"
#include "symbols/il_calls.h"

#include <memory>

namespace clrscope::symbols {

// An assembly on disk, for what the agent does not send: IL, and an embedded PDB.
class AssemblyFile {
public:
    // Null if the file is no assembly.
    static std::unique_ptr<AssemblyFile> open(Fd file);

    explicit AssemblyFile(Fd file) : file_(std::move(file)), memory_(file_) {}

    std::string mvid() const;
    std::optional<std::string> embedded_pdb();

    std::vector<uint8_t> il_of(uint32_t method_token);
    // Takes the token of a call. Type arguments are not filled in.
    RawMethod method(uint32_t token);
    std::string method_name(uint32_t token) const;
    // The token of the method's definition if that is in this assembly, or zero.
    uint32_t definition_of(uint32_t token) const;
    bool forbids_inlining(uint32_t definition) const;

private:
    uint32_t without_instantiation(uint32_t token) const;
    uint32_t type_of_reference(uint32_t member_row);

    FileMemory file_;
    CachedMemory memory_;
    clr::PeImage image_;
    clr::Metadata metadata_;
};

} // namespace clrscope::symbols
