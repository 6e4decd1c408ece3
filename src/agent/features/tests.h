#pragma once

#include "agent/features/contexts.h"
#include "agent/features/test_marks.h"
#include "agent/signal/async_locals.h"

namespace clrscope::agent {

// Marks the tests of each assembly as it is loaded, and tells when they begin and end.
class Tests final : public Feature {
public:
    Tests(const FeatureContext& context, Contexts* contexts)
        : context_(context), contexts_(contexts) {}

    void on_callback(const Callback& callback) override {
        if (callback.slot == clr::callback::kModuleLoadFinished &&
            clr::succeeded(static_cast<clr::HResult>(callback.arguments[1])) &&
            test_marks::put_into(context_.runtime, callback.arguments[0]) != 0) {
            contexts_->want_scopes();
            contexts_->wait_for_scopes([] { return true; });
        }
    }

    // A reading fails while the class of the thread's context or of its map is new.
    void on_test_step(const wire::TestStep& step) override {
        constexpr size_t kMostTries = 20;
        const std::array numbers{static_cast<uint64_t>(step)};
        const auto read = [](ContextReader& reader, const unwind::StackView&) {
            return read_scope(reader.objects(), reader.execution_context_of(own_tid()),
                              reader.context()) &&
                   reader.context().head.scope != 0;
        };
        const auto tell = [&](const Context& context) {
            context_.notes->add({wire::Type::TestStep, {numbers, {}, &context}});
            return true;
        };
        for (size_t tries = 0; tries < kMostTries && contexts_->reads_scopes(); ++tries) {
            if (contexts_->read_surely(read, tell)) {
                return;
            }
            contexts_->wait_for_learning();
        }
        context_.notes->count_loss(wire::Loss::Events, 0);
    }

    void on_batch(Nanos) override { send_failures(); }
    void finish() override { send_failures(); }

private:
    void send_failures() {
        if (const uint64_t now = test_marks::failures(); std::exchange(sent_, now) != now) {
            wire::Message(*context_.out, wire::Type::UnmarkedTests).numbers(now);
        }
    }

    FeatureContext context_;
    Contexts* contexts_;
    uint64_t sent_ = 0;
};

} // namespace clrscope::agent
