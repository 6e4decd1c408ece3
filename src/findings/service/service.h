#pragma once

// The rules about what makes requests slow. The cost of each finding is the time that requests lose
// to it.

#include "findings/finding.h"
#include "profile/operations.h"
#include "profile/request_times.h"

namespace clrscope::findings {

// What the rules share.
struct Service {
    explicit Service(const profile::Analysis& source);

    // The endpoint that loses the largest share of its time at these sites.
    struct Loss {
        const profile::EndpointTime* endpoint = nullptr;
        Nanos there = 0;
        Nanos everywhere = 0;

        double share() const;
        // "87.0% of the time of GET /orders"
        std::string text() const;
    };
    Loss loss_at(std::span<const profile::Site> sites) const;
    Loss loss_at(const profile::Site& site) const { return loss_at(std::span(&site, 1)); }

    // In backticks.
    std::string text_of(const profile::OperationSite& operation) const;
    // With the line that calls it, if that is the user's too.
    std::string place_and_caller(const profile::OperationSite& operation) const;

    const profile::Analysis& analysis;
    const profile::Profile& profile;
    std::vector<profile::EndpointTime> endpoints;
    std::vector<profile::OperationSite> operations;
};

// Adds those findings, puts consequences under their causes, and takes out what costs the requests
// too little to matter.
void find_in_service(const profile::Analysis& analysis, std::vector<Finding>& findings);

void find_n_plus_one(const Service& service, std::vector<Finding>& out);
void find_slow_operations(const Service& service, std::vector<Finding>& out);
void find_exhausted_pools(const Service& service, std::vector<Finding>& out);
void find_connection_churn(const Service& service, std::vector<Finding>& out);
void find_blocking_io(const Service& service, std::vector<Finding>& out);
void find_costly_calls(const Service& service, std::vector<Finding>& out);

} // namespace clrscope::findings
