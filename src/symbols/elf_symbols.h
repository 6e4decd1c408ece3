#pragma once

#include "base/fd.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct Dwarf;
struct Elf;

namespace clrscope::symbols {

bool has_build_id(const Fd& file, const std::string& build_id);

// The functions of one native library, from the library and from its debug file.
class ElfSymbols {
public:
    // Both take symbols only from an image with this build id, and say whether they did.
    bool add_file(const Fd& file, const std::string& build_id);
    bool add_own_vdso(const std::string& build_id);

    // False while only exported names are known.
    bool is_complete() const { return complete_; }

    // The demangled name of the function that holds the address. A nearby name is no answer.
    std::optional<std::string> name_at(uint64_t address) const;
    // The file and the line, where the file with the symbols has DWARF too. Zero if not.
    std::pair<std::string, uint32_t> line_at(uint64_t address) const;

private:
    struct Symbol {
        uint64_t start;
        uint64_t size;
        size_t name;
    };

    bool add(Elf* elf, const std::string& build_id);
    void add_variants(const Fd& file);
    void sort_and_drop_aliases();

    std::vector<Symbol> symbols_;
    std::vector<Symbol> choosers_;
    std::string names_;
    bool complete_ = false;
    Fd complete_file_;
    mutable std::optional<std::shared_ptr<Dwarf>> dwarf_;
};

} // namespace clrscope::symbols
