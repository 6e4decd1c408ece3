#pragma once

#include "base/vec.h"

#include <cstdint>

namespace clrscope {

// 32 well-mixed bits. One multiplication alone leaves nearby addresses in clusters.
inline uint64_t mix_bits(uint64_t key) {
    key *= 0x9E3779B97F4A7C15ULL;
    return ((key ^ (key >> 32U)) * 0x9E3779B97F4A7C15ULL) >> 32U;
}

// A hash map from non-zero 64-bit keys, for the same places as Vec. Any change to the map ends
// the life of the pointers that it gave out.
template <class V> class KeyMap {
public:
    V* find(uint64_t key) {
        if (count_ == 0 || key == 0) {
            return nullptr;
        }
        Cell& cell = cells_[position(key)];
        return cell.key == key ? &cell.value : nullptr;
    }

    bool put(uint64_t key, const V& value) {
        if (key == 0 || ((count_ + 1) * 4 > cells_.size() * 3 && !grow())) {
            return false;
        }
        Cell& cell = cells_[position(key)];
        count_ += cell.key == 0 ? 1 : 0;
        cell = {key, value};
        return true;
    }

    // For a cache, which starts again once it holds `most` entries.
    void put_within(size_t most, uint64_t key, const V& value) {
        if (count_ >= most) {
            clear();
        }
        put(key, value);
    }

    void erase(uint64_t key) {
        if (find(key) == nullptr) {
            return;
        }
        // Later cells of the same run move back, so that look-ups need no tombstones.
        const size_t mask = cells_.size() - 1;
        size_t hole = position(key);
        for (size_t at = (hole + 1) & mask; cells_[at].key != 0; at = (at + 1) & mask) {
            const size_t home = mix_bits(cells_[at].key) & mask;
            if (((at - home) & mask) >= ((at - hole) & mask)) {
                cells_[hole] = cells_[at];
                hole = at;
            }
        }
        cells_[hole].key = 0;
        --count_;
    }

    void clear() {
        std::fill(cells_.begin(), cells_.end(), Cell{});
        count_ = 0;
    }

    void swap(KeyMap& other) noexcept {
        cells_.swap(other.cells_);
        std::swap(count_, other.count_);
    }

    size_t size() const { return count_; }

private:
    struct Cell {
        uint64_t key = 0;
        V value{};
    };

    size_t position(uint64_t key) const {
        const size_t mask = cells_.size() - 1;
        size_t at = mix_bits(key) & mask;
        while (cells_[at].key != 0 && cells_[at].key != key) {
            at = (at + 1) & mask;
        }
        return at;
    }

    bool grow() {
        Vec<Cell> other;
        if (!other.resize(std::max<size_t>(64, cells_.size() * 2))) {
            return false;
        }
        std::fill(other.begin(), other.end(), Cell{});
        cells_.swap(other);
        for (const Cell& cell : other) {
            if (cell.key != 0) {
                cells_[position(cell.key)] = cell;
            }
        }
        return true;
    }

    Vec<Cell> cells_;
    size_t count_ = 0;
};

} // namespace clrscope
