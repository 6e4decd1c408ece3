#pragma once

#include "agent/feature.h"

namespace clrscope::agent {

// The process's event sources, with what is enabled in each, and its meters. No interface of the
// runtime lists them.
class Inventory final : public Feature {
public:
    explicit Inventory(const FeatureContext& context) : context_(context) {}

    void on_batch(Nanos now) override;

private:
    struct Source {
        ShortText<255> name;
        uint32_t level;
        uint64_t keywords;
        uint32_t interval;
    };

    void read_sources();
    void read_meters();
    uint32_t counter_interval(Address source);

    FeatureContext context_;
    Nanos due_ = 0;
    clr::ModuleId metrics_library_ = 0;
    Vec<Source> sources_;
    Vec<ShortText<255>> meters_;
};

} // namespace clrscope::agent
