#pragma once

// Properties that draw their input as they go and check it with GoogleTest's assertions.
// RapidCheck's headers are slow to compile, so property.cpp alone includes them.

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace clrscope::test {

using Data = std::vector<uint8_t>;

// Runs `body` on many inputs, and shrinks the first that fails. The seed is fixed unless
// RC_PARAMS gives one.
void for_all(const std::function<void()>& body);

// Both ends are included. It shrinks towards `low`.
uint64_t pick_number(uint64_t low, uint64_t high);
// Of any length in bits, so that small numbers and huge ones both come up.
uint64_t pick_bits();
Data pick_bytes(size_t most);
std::string pick_text();

template <class T = size_t> T pick(uint64_t low, uint64_t high) {
    return static_cast<T>(pick_number(low, high));
}

inline bool pick_flag() {
    return pick(0, 1) != 0;
}

// Overwrites a few bytes. Unlike random bytes, the result gets past a parser's first checks.
Data damaged(Data data);

} // namespace clrscope::test
