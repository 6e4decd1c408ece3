#pragma once

#include "capture/recording_builder.h"
#include "wire/protocol.h"

#include <deque>

namespace clrscope::capture {

// Turns the scopes of one process into rows, and times its tests. See wire/scope.h.
class ScopeRecorder {
public:
    ScopeRecorder(RecordingBuilder& builder, profile::ProcessId process)
        : builder_(&builder), process_(process) {}

    profile::ScopeId id_of(std::u16string_view text);
    // Of a stack whose scope could not be read.
    profile::ScopeId unread();
    void on_test_step(std::u16string_view text, wire::TestStep step, Nanos time);
    // Writes the tests that have not ended.
    void finish();

private:
    struct Parsed {
        // A test can call another one, and a thread that it has started can outlive it.
        std::vector<std::string> tests;
        profile::Scope rest;
        std::map<std::string, profile::ScopeId> ids; // by test
    };
    struct Test {
        std::deque<Nanos> starts; // of the calls that have not ended
        bool may_go_on = false;

        bool has_ended() const { return starts.empty() && !may_go_on; }
    };

    Parsed& parsed(std::u16string_view text);
    // The outermost one that has not ended. Empty if there is none.
    std::string running_of(std::span<const std::string> tests) const;

    RecordingBuilder* builder_;
    profile::ProcessId process_;
    absl::flat_hash_map<std::u16string, Parsed> known_;
    std::map<std::string, Test> tests_;
    profile::ScopeId unread_ = profile::ScopeId::None;
};

} // namespace clrscope::capture
