#pragma once

#include "formats/output.h"

namespace clrscope::reports {

template <class Rows> auto first_of(const Rows& rows, size_t most) {
    return std::span(rows).first(std::min(most, rows.size()));
}

// Columns as wide as their first thousand rows. Every cell is made printable.
class TextTable {
public:
    // `sides` has '<' or '>' for each column.
    TextTable(formats::Output& out, std::string sides, std::vector<std::string> titles = {})
        : out_(&out), sides_(std::move(sides)), widths_(sides_.size()) {
        if (!titles.empty()) {
            add(std::move(titles));
        }
    }

    void set_sides(std::string sides) { sides_ = std::move(sides); }

    void add(std::vector<std::string> row) {
        constexpr size_t kMeasuredRows = 1000;
        constexpr size_t kWidestPadded = 60;
        for (size_t column = 0; column < row.size(); ++column) {
            row[column] = printable(row[column]);
            if (!has_written_) {
                widths_[column] =
                    std::max(widths_[column], std::min(row[column].size(), kWidestPadded));
            }
        }
        rows_.push_back(std::move(row));
        if (rows_.size() == kMeasuredRows) {
            finish();
        }
    }

    void finish() {
        for (const auto& row : std::exchange(rows_, {})) {
            std::string line;
            for (size_t column = 0; column < row.size(); ++column) {
                line += sides_[column] == '>'
                            ? fmt::format("{:>{}}  ", row[column], widths_[column])
                            : fmt::format("{:<{}}  ", row[column], widths_[column]);
            }
            out_->print("{}\n", line.erase(line.find_last_not_of(' ') + 1));
        }
        has_written_ = true;
    }

private:
    formats::Output* out_;
    std::string sides_;
    std::vector<size_t> widths_;
    std::vector<std::vector<std::string>> rows_;
    bool has_written_ = false;
};

// Cells for any kind of output. All columns but the last have figures.
struct Cells {
    std::vector<std::string> titles;
    std::vector<std::vector<std::string>> rows = {};
};

// After an empty line. Nothing if it has no rows.
inline void write_text_table(const Cells& cells, formats::Output& out) {
    if (!cells.rows.empty()) {
        out.write("\n");
        TextTable table(out, std::string(cells.titles.size() - 1, '>') + "<", cells.titles);
        std::ranges::for_each(cells.rows, [&](const auto& row) { table.add(row); });
        table.finish();
    }
}

} // namespace clrscope::reports
