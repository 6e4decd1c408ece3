#pragma once

#include <array>
#include <string>
#include <string_view>

namespace clrscope::jobs {

struct KnownPart {
    std::string_view method;
    int tenths; // of the CPU time that all parts take
};

// Each runs the same loop, and the last one sleeps in its place.
constexpr std::array<KnownPart, 4> kKnownParts{
    {{"One", 1}, {"Three", 3}, {"Six", 6}, {"Sleep", 0}}};
constexpr std::string_view kSelfTestName = "SelfTest"; // of its assembly and its class

// An assembly that calls those parts in turn for this long. It is made here, so that clrscope stays
// one file that builds without the .NET SDK.
std::string self_test_program(int milliseconds);

} // namespace clrscope::jobs
