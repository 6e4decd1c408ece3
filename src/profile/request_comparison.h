#pragma once

// Two recordings of a service serve different numbers of requests, so their totals say nothing.
// This compares what one request costs.

#include "profile/io.h"
#include "profile/paired_tree.h"

namespace clrscope::profile {

enum class Verdict : uint8_t { Same, More, Less, Moved };
constexpr std::array<std::string_view, 4> kVerdictNames{"same", "more", "less", "moved"};

// How many standard deviations a row must differ by, among so many.
double deviations_for(size_t rows);

// For each request, on the old side and on the new.
struct Figure {
    std::array<double, 2> sides{};
    double error = 0; // half the 95% interval of the change
    Verdict verdict = Verdict::Same;

    double change() const { return sides[1] - sides[0]; }
    bool grew_over(double share) const {
        return verdict == Verdict::More && change() > share * sides[0];
    }
};

struct OperationChange {
    IoKind kind = IoKind::Sql;
    std::string text;
    Figure count;
    Figure time;
};

struct EndpointChange {
    std::string name;
    std::array<uint64_t, 2> requests{};
    Figure duration; // the median
    Figure cost;     // in the selected metric
    std::vector<OperationChange> operations = {};
};

struct RequestComparison {
    // Nothing unless both sides have enough timed requests to one endpoint.
    static std::optional<RequestComparison> of(const Analysis& before, const Analysis& after,
                                               double noise);

    // By how much the load differed, from 1 up. Times may differ by more under another load.
    double load_ratio = 1;
    double noise = 0;                      // of the selected metric, with that
    std::vector<EndpointChange> endpoints; // those that took most time first
    std::vector<std::string> left_out;     // with too few requests on a side
    EndpointScales scales;
};

} // namespace clrscope::profile
