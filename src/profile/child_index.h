#pragma once

#include "base/key_map.h"
#include "profile/table.h"

namespace clrscope::profile {

// Finds the rows of a tree by their parent and their name. A map would hold each key once more,
// and take several times the room of the tree. `KeyOf` makes a number of a row.
template <class Id, class Row, class KeyOf> class ChildIndex {
public:
    // The table has only its root, and grows only through this.
    explicit ChildIndex(Table<Id, Row>& rows) : rows_(&rows), slots_(kFirstSize) {}

    // Adds the row unless one has its key.
    Id add(const Row& row) {
        if (rows_->size() > slots_.size() / 4 * 3) {
            grow();
        }
        Id& slot = slot_of(KeyOf()(row));
        return slot != Id{} ? slot : slot = rows_->add(row);
    }

private:
    static constexpr size_t kFirstSize = 1024;

    Id& slot_of(uint64_t key) {
        const size_t mask = slots_.size() - 1;
        size_t at = mix_bits(key) & mask;
        while (slots_[at] != Id{} && KeyOf()((*rows_)[slots_[at]]) != key) {
            at = (at + 1) & mask;
        }
        return slots_[at];
    }

    void grow() {
        const size_t size = slots_.size() * 2;
        slots_ = std::vector<Id>();
        slots_.resize(size);
        for (size_t row = 1; row < rows_->size(); ++row) {
            size_t at = mix_bits(KeyOf()((*rows_)[static_cast<Id>(row)])) & (size - 1);
            while (slots_[at] != Id{}) {
                at = (at + 1) & (size - 1);
            }
            slots_[at] = static_cast<Id>(row);
        }
    }

    Table<Id, Row>* rows_;
    std::vector<Id> slots_;
};

} // namespace clrscope::profile
