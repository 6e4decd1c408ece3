#include "symbols/native_image.h"

#include "base/processor.h"

#include <algorithm>

namespace clrscope::symbols {
namespace {

template <class T> T value_in(std::string_view bytes, Address address) {
    return ByteReader(bytes_of(bytes.substr(std::min<size_t>(address, bytes.size())))).fixed<T>();
}

// By the signed number in the low `bits`.
Address moved(Address address, uint64_t number, unsigned bits) {
    return address +
           static_cast<uint64_t>(static_cast<int64_t>(number << (64 - bits)) >> (64 - bits));
}

} // namespace

// From .eh_frame_hdr, in the one encoding that linkers write.
bool NativeImage::read_functions(Address table) {
    constexpr uint32_t kUsualEncodings = 0x3B03'1B01;
    constexpr Address kSizeInEntry = 12;
    if (value_in<uint32_t>(bytes_, table) != kUsualEncodings) {
        return false;
    }
    is_start_.resize(bytes_.size());
    const size_t count = std::min<size_t>(value_in<uint32_t>(bytes_, table + 8), bytes_.size() / 8);
    for (Address row = table + 12; row < table + 12 + 8 * count; row += 8) {
        const Address start = moved(table, value_in<uint32_t>(bytes_, row), 32);
        const Address entry = moved(table, value_in<uint32_t>(bytes_, row + 4), 32);
        const Address end = start + value_in<uint32_t>(bytes_, entry + kSizeInEntry);
        if (start < end && end <= bytes_.size() &&
            (functions_.empty() || functions_.back().end <= start)) {
            functions_.push_back({start, end});
            is_start_[start] = true;
        }
    }
    return !functions_.empty();
}

bool NativeImage::starts_function(Address address) const {
    return address < is_start_.size() && is_start_[address];
}

const NativeImage::Function* NativeImage::function_at(Address address) const {
    const auto found = std::ranges::upper_bound(functions_, address, {}, &Function::end);
    return found != functions_.end() && found->start <= address ? &*found : nullptr;
}

uint64_t NativeImage::word_at(Address address) const {
    return value_in<uint64_t>(bytes_, address);
}

std::string_view NativeImage::text_at(Address address) const {
    const std::string_view text = address != 0 && address < bytes_.size() ? &bytes_[address] : "";
    return std::ranges::all_of(text, [](char letter) { return letter >= ' ' && letter <= '~'; })
               ? text
               : "";
}

bool NativeImage::has_bytes_at(Address address, std::string_view bytes) const {
    return address < bytes_.size() && std::string_view(bytes_).substr(address).starts_with(bytes);
}

std::vector<NativeImage::Reference> NativeImage::references(const Function& function) const {
    std::vector<Reference> found;
    if (function.start < function.end && function.end <= bytes_.size()) {
        kIsArm64 ? add_arm64(function, found) : add_x64(function, found);
    }
    return found;
}

void NativeImage::add(Reference reference, std::vector<Reference>& out) const {
    if (reference.to != reference.from &&
        (reference.kind == Reference::Pointer ? reference.to < bytes_.size()
                                              : starts_function(reference.to))) {
        out.push_back(reference);
    }
}

// Every byte is tried as the start of an instruction, which is many times faster than decoding.
// Bytes inside an instruction hardly ever lead to the very start of a function or of a text.
void NativeImage::add_x64(const Function& function, std::vector<Reference>& out) const {
    const auto byte = [&](Address at) { return static_cast<uint8_t>(bytes_[at]); };
    const auto target = [&](Address at) {
        return moved(at + 4, value_in<uint32_t>(bytes_, at), 32);
    };
    for (Address at = function.start; at + 5 <= function.end; ++at) {
        const uint8_t first = byte(at);
        if (first == 0xE8 || first == 0xE9) {
            add({function.start, target(at + 1), first == 0xE8 ? Reference::Call : Reference::Jump},
                out);
        } else if (first == 0x0F && (byte(at + 1) & 0xF0U) == 0x80) {
            add({function.start, target(at + 2), Reference::Jump}, out);
        } else if ((first | 4U) == 0x4C && byte(at + 1) == 0x8D && (byte(at + 2) & 0xC7U) == 5) {
            add({function.start, target(at + 3), Reference::Pointer}, out);
        }
    }
}

void NativeImage::add_arm64(const Function& function, std::vector<Reference>& out) const {
    std::array<Address, 32> pages{}; // that adrp has put into each register
    for (Address at = function.start; at < function.end; at += 4) {
        const auto code = value_in<uint32_t>(bytes_, at);
        const uint64_t offset = ((code >> 3U) & 0x1F'FFFCU) | ((code >> 29U) & 3U);
        if ((code & 0x7C00'0000U) == 0x1400'0000U) {
            add({function.start, moved(at, uint64_t{code} << 2U, 28),
                 (code >> 31U) != 0 ? Reference::Call : Reference::Jump},
                out);
        } else if ((code & 0x9F00'0000U) == 0x9000'0000U) {
            pages[code & 31U] = moved(at & ~Address{0xFFF}, offset << 12U, 33);
        } else if ((code & 0x9F00'0000U) == 0x1000'0000U) {
            add({function.start, moved(at, offset, 21), Reference::Pointer}, out);
        } else if (const Address page = pages[(code >> 5U) & 31U];
                   (code & 0xFFC0'0000U) == 0x9100'0000U && page != 0) {
            add({function.start, page + ((code >> 10U) & 0xFFFU), Reference::Pointer}, out);
        }
    }
}

} // namespace clrscope::symbols
