#include "property.h"

#include <gtest/gtest-spi.h>
#include <rapidcheck.h>

#include <cstdlib>

namespace clrscope::test {
namespace {

void fix_seed() {
    // NOLINTBEGIN(concurrency-mt-unsafe): no test leaves a thread running.
    const char* given = std::getenv("RC_PARAMS");
    const std::string parameters = given != nullptr ? given : "";
    if (parameters.find("seed=") == std::string::npos) {
        setenv("RC_PARAMS", ("seed=1 " + parameters).c_str(), 1);
    }
    // NOLINTEND(concurrency-mt-unsafe)
}

// Held back from GoogleTest, which would report every step of the shrinking.
std::string first_failure_of(const std::function<void()>& body) {
    testing::TestPartResultArray failures;
    {
        const testing::ScopedFakeTestPartResultReporter reporter(&failures);
        body();
    }
    return failures.size() == 0 ? "" : testing::PrintToString(failures.GetTestPartResult(0));
}

} // namespace

void for_all(const std::function<void()>& body) {
    fix_seed();
    const auto result = rc::detail::checkTestable([&] {
        if (const std::string failure = first_failure_of(body); !failure.empty()) {
            RC_FAIL(failure);
        }
    });
    // RapidCheck's own report would bury the failure under every number that was drawn.
    if (rc::detail::FailureResult failure; result.match(failure)) {
        FAIL() << "In case " << failure.numSuccess + 1 << ": " << failure.description;
    }
    EXPECT_TRUE(result.is<rc::detail::SuccessResult>());
}

uint64_t pick_number(uint64_t low, uint64_t high) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

uint64_t pick_bits() {
    const uint64_t bits = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>());
    return bits >> pick(0, 63);
}

Data pick_bytes(size_t most) {
    Data data(pick(0, most));
    for (uint8_t& byte : data) {
        byte = pick<uint8_t>(0, UINT8_MAX);
    }
    return data;
}

std::string pick_text() {
    const Data data = pick_bytes(6);
    return {data.begin(), data.end()};
}

Data damaged(Data data) {
    for (size_t count = pick(1, 3); count > 0 && !data.empty(); --count) {
        const auto value = pick<uint8_t>(0, pick_flag() ? UINT8_MAX : 12);
        data[pick(0, data.size() - 1)] = value;
    }
    return data;
}

} // namespace clrscope::test
