#pragma once

#include "heap/analysis.h"

#include <functional>
#include <variant>

namespace clrscope::heap {

using Cell = std::variant<std::monostate, int64_t, double, std::string>;

// "objects(address, type, ...), refs(...)".
std::string schema_text();

// One SELECT over a heap. It is checked when it is made, before any process is paused for it.
class Query {
public:
    explicit Query(const std::string& text);
    ~Query();

    bool needs_values() const;
    std::vector<std::string> columns() const;
    // `is_enough` is asked many times a second, also while no row comes, and ends the query.
    void run(Analysis& analysis, const std::function<void(const std::vector<Cell>&)>& take_row,
             std::function<bool()> is_enough = nullptr);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace clrscope::heap
