#pragma once

#include "profile/analysis.h"
#include "support/text.h"

namespace clrscope::findings {

// An amount, and the sites that it comes from.
class Blame {
public:
    explicit Blame(const profile::Analysis& analysis) : analysis_(&analysis) {}

    void add(profile::Site site, uint64_t amount) {
        by_site_[site] += amount;
        total_ += amount;
    }
    void add(const profile::Allocation& allocation) {
        add(analysis_->sites.of(allocation.stack), allocation.bytes);
    }
    void add(const profile::Collection& collection) {
        add(analysis_->sites.of(collection.stack).line_alone(), 1);
    }

    uint64_t total() const { return total_; }

    // "93.0% of that is System.Int32 from Shop.Cart.Add (Cart.cs:12)". There must be a total.
    std::string largest_by_type() const {
        const auto [site, amount] = largest();
        return fmt::format("{} of that is {} from {}", format_share(amount, total_),
                           leaf_of(analysis_->profile, site), place_of(analysis_->profile, site));
    }
    // "3 came from Shop.Cart.Add (Cart.cs:12)"
    std::string largest_by_count() const {
        const auto [site, amount] = largest();
        return fmt::format("{} came from {}",
                           amount == total_ ? (amount == 1 ? "It" : "All") : format_count(amount),
                           place_of(analysis_->profile, site));
    }

private:
    std::pair<profile::Site, uint64_t> largest() const {
        return profile::ranked(by_site_, std::identity{}).front();
    }

    const profile::Analysis* analysis_;
    std::map<profile::Site, uint64_t> by_site_;
    uint64_t total_ = 0;
};

} // namespace clrscope::findings
