#pragma once

// Paths, texts and command lines of Windows, which every system reads in its files.

#include "base/bytes.h"
#include "support/text.h"

namespace clrscope {

inline std::string with_slashes(std::string path) {
    std::ranges::replace(path, '\\', '/');
    return path;
}

inline std::string from_utf16(std::string_view bytes) {
    std::u16string text(bytes.size() / 2, u'\0');
    std::memcpy(text.data(), bytes.data(), 2 * text.size());
    return to_utf8(text);
}

// It is enough to tell the program and its assembly.
inline std::vector<std::string> words_of_command(std::string_view line) {
    std::vector<std::string> words(1);
    bool is_quoted = false;
    for (const char letter : line) {
        if (letter == '"') {
            is_quoted = !is_quoted;
        } else if (letter == ' ' && !is_quoted) {
            words.emplace_back();
        } else {
            words.back() += letter;
        }
    }
    std::erase(words, "");
    return words;
}

// Of a process's record, whose address a thread's record has at 0x60. Both are empty if they cannot
// be read.
class ProcessParameters {
public:
    ProcessParameters(Memory& memory, Address process_block)
        : memory_(&memory), address_(memory.get<Address>(process_block + 0x20).value_or(0)) {}

    std::vector<std::string> arguments() const { return words_of_command(text_at(0x70)); }
    std::string working_folder() const { return text_at(0x38); }

    std::vector<std::string> environment() const {
        std::vector<uint8_t> bytes(size_t{1} << 20U);
        bytes.resize(memory_->read_some(memory_->get<Address>(address_ + 0x80).value_or(0), bytes));
        std::vector<std::string> entries = split(from_utf16(text_of(bytes)), '\0');
        entries.erase(std::ranges::find(entries, ""), entries.end());
        return entries;
    }

private:
    std::string text_at(size_t offset) const {
        std::string bytes(memory_->get<uint16_t>(address_ + offset).value_or(0), '\0');
        return memory_->read(memory_->get<Address>(address_ + offset + 8).value_or(0), bytes.data(),
                             bytes.size())
                   ? from_utf16(bytes)
                   : "";
    }

    Memory* memory_;
    Address address_;
};

} // namespace clrscope
