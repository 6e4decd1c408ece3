#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace clrscope::profile {

template <class Id> constexpr size_t index_of(Id id) {
    return static_cast<size_t>(id);
}

// A vector that takes only its own kind of index.
template <class Id, class Row> class Table {
public:
    Table() = default;
    explicit Table(size_t size, const Row& value = {}) : rows_(size, value) {}

    Id add(Row row) {
        rows_.push_back(std::move(row));
        return static_cast<Id>(rows_.size() - 1);
    }

    Row& operator[](Id id) { return rows_[index_of(id)]; }
    const Row& operator[](Id id) const { return rows_[index_of(id)]; }
    bool has(Id id) const { return index_of(id) < rows_.size(); }
    size_t size() const { return rows_.size(); }
    void grow_to(size_t size) { rows_.resize(std::max(size, rows_.size())); }
    void reserve(size_t size) { rows_.reserve(size); }

    auto begin() { return rows_.begin(); }
    auto end() { return rows_.end(); }
    auto begin() const { return rows_.begin(); }
    auto end() const { return rows_.end(); }

    template <class Visit> void for_each(const Visit& visit) const {
        for (size_t index = 0; index < rows_.size(); ++index) {
            visit(static_cast<Id>(index), rows_[index]);
        }
    }

    template <class Visit> void for_each_backwards(const Visit& visit) const {
        for (size_t index = rows_.size(); index-- > 0;) {
            visit(static_cast<Id>(index), rows_[index]);
        }
    }

    bool operator==(const Table&) const = default;

private:
    std::vector<Row> rows_;
};

} // namespace clrscope::profile
