#pragma once

#include "agent/io/io_notes.h"
#include "agent/io/probes.h"

namespace clrscope::agent {

// The operations of the database clients that have probes.
class ProbedCalls final : public Feature {
public:
    explicit ProbedCalls(const FeatureContext& context) : notes_(context) {}

    void start() override { probes::add_listener(probes::Use::Operations); }
    void stop(bool) override { probes::remove_listener(probes::Use::Operations); }

    void on_probe(const ProbeCall& call) override {
        if (call.io == wire::Io::Await) {
            return;
        }
        const std::u16string_view text(
            pointer_to<const char16_t>(call.object + clr::layout::kCharacters),
            call.object != 0 ? *pointer_to<uint32_t>(call.object + clr::layout::kLength) : 0);
        const uint64_t key =
            io_key(KeyOrigin::Probe, (uint64_t{call.key} << 8U) | static_cast<uint64_t>(call.io));
        if (call.step) {
            notes_.step(*call.step, key, 0, call.stack_pointer);
        } else if (call.io == wire::Io::Open) {
            const uint64_t pool = hash_of_text(bytes_of_items(std::span(text)));
            notes_.start({call.io, key, pool, 0, call.stack_pointer}, {});
        } else {
            notes_.start({call.io, key, 0, static_cast<uint64_t>(call.client), call.stack_pointer},
                         cut_statement(bytes_of_items(std::span(text))));
        }
    }

private:
    IoNotes notes_;
};

} // namespace clrscope::agent
