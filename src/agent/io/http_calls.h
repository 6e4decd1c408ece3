#pragma once

#include "agent/features/contexts.h"
#include "agent/io/io_notes.h"

namespace clrscope::agent {

// The requests of HttpClient, and the name resolutions, connects and TLS handshakes that they
// cause. The runtime gives the start and the stop of each the same activity id.
class HttpCalls final : public Feature {
public:
    HttpCalls(const FeatureContext& context, Contexts* contexts);

    void add_needs(Needs& needs) const override;
    void on_event(const Event& event) override;
    bool take_need_for_other_events() override;
    void change_events() override;

private:
    void on_http_event(const Event& event);
    uint64_t method_of(const Event& event);

    FeatureContext context_;
    Contexts* contexts_;
    IoNotes notes_;
    LastingProvider http_;
    std::array<LastingProvider, 3> parts_; // from wire::Io::Dns on
    bool is_tracking_ = false;
};

} // namespace clrscope::agent
