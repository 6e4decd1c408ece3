#pragma once

#include "profile/moves.h"
#include "profile/request_comparison.h"

namespace clrscope::profile {

// Of a 95% interval.
constexpr double kUsualDeviations = 1.96;

struct Change {
    Pair measured;
    Pair net; // with what has only moved counted to its caller on both sides
    Verdict verdict = Verdict::Same;

    // Half the 95% interval of the net change.
    double error() const;
};

// The share by which two runs of one program differ on a usual machine.
double usual_noise(const Analysis& analysis);

// Their totals say little, since one covers more time than the other and neither is a whole run.
bool differ_in_duration(const Analysis& before, const Analysis& after);

// Only the stacks of these endpoints, as a comparison by request has them.
CallTree tree_by_request(const Analysis& side, const EndpointScales& scales, bool is_old);

// Whether a row of a table has changed by more than sampling error and noise explain.
class SignificanceTest {
public:
    SignificanceTest(size_t rows, double noise);

    Change of(const Pair& measured, const Pair& net) const;

private:
    Verdict direction(const Pair& pair) const;

    double deviations_;
    double noise_;
};

// For parts that a Comparison has no row for, such as a group of functions or a node of a call
// tree.
class PartComparison {
public:
    // The old side is multiplied by `scale`, and has already been by `earlier_scale`.
    PartComparison(const Analysis& before, const Analysis& after, size_t rows, double scale,
                   double earlier_scale, double noise);

    Change of(uint64_t old_total, uint64_t new_total) const;

private:
    SignificanceTest test_;
    double scale_;
    std::array<double, 2> variances_;
};

struct FunctionChange {
    NameId name = 0;
    Change self;
    Change total;
};

struct StackChange {
    NodeId node = NodeId::Root; // in the tree that has the moves folded
    Change change;
};

struct Comparison {
    // `noise` is the share by which times differ between runs of one program.
    Comparison(const Analysis& old_side, const Analysis& new_side, double noise);

    const std::string& name_of(NameId name) const { return tree.names[name].text; }

    // Whether the total has grown by more than this share of the old one, or else a function has
    // without the total having fallen. Null for the total.
    std::optional<const FunctionChange*> growth_over(double share) const;

    uint64_t old_total() const { return total.net.sides[0].total; }

    const Analysis& before;
    const Analysis& after;
    // If there is one, the rest is of its endpoints alone, with the old side scaled to the new
    // side's requests.
    std::optional<RequestComparison> requests;
    double noise;
    PairedTree tree;
    std::vector<Move> moves;
    Change total;
    // The largest net change first.
    std::vector<FunctionChange> functions;
    std::vector<StackChange> stacks;
};

} // namespace clrscope::profile
