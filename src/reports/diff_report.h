#pragma once

#include "formats/output.h"
#include "profile/comparison.h"

namespace clrscope::reports {

struct DiffView {
    const profile::Comparison* comparison = nullptr;
    size_t rows = 0;
    std::optional<double> gate; // a share of the old total
    bool is_markdown = false;
};

void write_diff(const DiffView& view, formats::Output& out);
void write_diff_json(const DiffView& view, formats::Output& out);

// Why the gate fails. Empty if it holds.
std::string gate_failure(const DiffView& view);

} // namespace clrscope::reports
