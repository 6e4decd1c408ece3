#pragma once

// In check mode each object lies in a cell: its header, itself, and a red zone if it has no
// references, since only such objects are handed to native code as buffers.

#include "gc/object.h"

namespace clrscope::gc {

// The runtime uses only the upper half of the header, so the cell is described in the lower half.
class Cell {
public:
    static constexpr uint8_t kZoneByte = 0xFD;
    static constexpr size_t kSmallest = 3 * kWord;

    explicit Cell(Address object) : object_(object) {}

    static size_t zone_for(size_t size) { return std::min<size_t>(32 + size / 32 * kWord, 512); }

    // In zeroed memory, before the object has a type.
    void set_up(size_t exact_size, size_t zone, bool never_moves) const {
        const size_t size = round_up(exact_size, kWord);
        note() = {.never_moves = never_moves,
                  .slack = static_cast<uint8_t>((size - exact_size) & 7U),
                  .zone_words = static_cast<uint8_t>(zone / kWord),
                  .seal = seal_of(size)};
        if (zone != 0) {
            fill({start() + exact_size, start() + size + zone}, kZoneByte);
        }
    }

    Address start() const { return object_ - kHeader; }
    // `size` is the object's.
    size_t size_with(size_t size) const { return size + note().zone_words * kWord; }
    bool is_sealed_for(size_t size) const { return note().seal == seal_of(size); }

    // From the first byte behind the object that has changed to the last. The runtime rounds the
    // size of some objects up before it asks, and those bytes are zeros.
    Range damage(size_t exact_size) const;

    // A write has reached the last byte of its red zone.
    bool is_breached(size_t exact_size) const {
        return damage(exact_size).end == start() + size_with(round_up(exact_size, kWord));
    }

    bool never_moves() const { return note().never_moves; }
    // It is a copy that the last collection made, or one that it left in place.
    bool is_settled() const { return note().is_settled; }
    void set_settled(bool is_settled) const { note().is_settled = is_settled; }

    // The whole header then holds the new address. The method table stays, as the runtime reads it.
    bool has_moved() const { return note().has_moved; }
    Address new_address() const { return at(start()) - 1; }
    void set_moved(Address copy) const { at(start()) = copy + 1; }

private:
    struct [[gnu::may_alias]] Note {
        bool has_moved : 1 = false;
        bool is_settled : 1 = false;
        bool never_moves : 1;
        uint8_t slack : 3;
        uint8_t zone_words;
        uint16_t seal;
    };
    static_assert(sizeof(Note) == 4);

    static uint16_t seal_of(size_t size) { return static_cast<uint16_t>(size / kWord ^ 0xA5C3U); }
    Note& note() const { return *pointer_to<Note>(start()); }

    Address object_;
};

// From the first byte that differs to the last.
inline Range difference_from(Range range, uint8_t byte) {
    const auto* bytes = pointer_to<uint8_t>(range.start);
    if (range.empty() || (bytes[0] == byte && memcmp(bytes, bytes + 1, range.size() - 1) == 0)) {
        return {};
    }
    for (; !range.empty() && at<uint8_t>(range.start) == byte; ++range.start) {
    }
    for (; !range.empty() && at<uint8_t>(range.end - 1) == byte; --range.end) {
    }
    return range;
}

inline Range Cell::damage(size_t exact_size) const {
    if (note().zone_words == 0) {
        return {};
    }
    const Address end = start() + round_up(exact_size, kWord);
    const Range zeros = difference_from({start() + exact_size, end - note().slack}, 0);
    const Range zone =
        difference_from({end - note().slack, end + note().zone_words * kWord}, kZoneByte);
    return zeros.empty() ? zone : Range{zeros.start, std::max(zeros.end, zone.end)};
}

} // namespace clrscope::gc
