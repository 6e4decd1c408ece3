#pragma once

#include "profile/ids.h"
#include "profile/table.h"

namespace clrscope::profile {

// A value for each stack. Most stacks are only the callers of others, and take four bytes here.
template <class Value> class StackValues {
public:
    StackValues() = default;
    explicit StackValues(size_t stacks) : places_(stacks) {}

    // Its place among the values, which it gets if it has none.
    uint32_t add(StackId stack) {
        if (places_[stack] == 0) {
            places_[stack] = static_cast<uint32_t>(values_.size());
            values_.emplace_back();
        }
        return places_[stack];
    }
    // Zero if it has none.
    uint32_t place_of(StackId stack) const { return places_[stack]; }
    size_t place_count() const { return values_.size(); }
    Value& at(size_t place) { return values_[place]; }
    const Value& operator[](StackId stack) const { return values_[places_[stack]]; }

    // Those that have a place, in the order of their ids.
    template <class Visit> void for_each(const Visit& visit) const {
        places_.for_each([&](StackId stack, uint32_t place) {
            if (place != 0) {
                visit(stack, values_[place]);
            }
        });
    }

private:
    Table<StackId, uint32_t> places_;
    std::vector<Value> values_{1};
};

} // namespace clrscope::profile
