#include "capture/scope_recorder.h"

#include "support/text.h"
#include "wire/scope.h"

namespace clrscope::capture {

using namespace profile;

ScopeRecorder::Parsed& ScopeRecorder::parsed(std::u16string_view text) {
    constexpr size_t kMostScopesKnown = 20'000;
    if (known_.size() >= kMostScopesKnown) {
        known_.clear();
    }
    const auto [place, is_new] = known_.try_emplace(std::u16string(text));
    Parsed& own = place->second;
    if (!is_new) {
        return own;
    }
    for (const std::string& field : split(to_utf8(text), wire::kScopeSeparator)) {
        const auto kind = static_cast<wire::ScopeField>(field[0]);
        const size_t equals = field.find('=');
        if (kind == wire::ScopeField::Test) {
            own.tests.push_back(field.substr(1));
        } else if (kind == wire::ScopeField::Region) {
            own.rest.regions.push_back(field.substr(1));
        } else if (kind == wire::ScopeField::Label && equals != std::string::npos) {
            own.rest.labels[field.substr(1, equals - 1)] = field.substr(equals + 1);
        }
    }
    return own;
}

std::string ScopeRecorder::running_of(std::span<const std::string> tests) const {
    const auto found = std::ranges::find_if(tests, [&](const std::string& name) {
        const auto test = tests_.find(name);
        return test == tests_.end() || !test->second.has_ended();
    });
    return found != tests.end() ? *found : "";
}

ScopeId ScopeRecorder::id_of(std::u16string_view text) {
    if (text.empty()) {
        return ScopeId::None;
    }
    Parsed& own = parsed(text);
    const auto [place, is_new] = own.ids.try_emplace(running_of(own.tests));
    if (is_new) {
        const Scope row{place->first, own.rest.regions, own.rest.labels};
        place->second = row != Scope{} ? builder_->writer().add(row) : ScopeId::None;
    }
    return place->second;
}

ScopeId ScopeRecorder::unread() {
    return unread_ = unread_ != ScopeId::None
                         ? unread_
                         : builder_->writer().add(Scope{.test = "", .is_unread = true});
}

// Cases of one method that run at once are paired in order, which keeps their sum right.
void ScopeRecorder::on_test_step(std::u16string_view text, wire::TestStep step, Nanos time) {
    const std::vector<std::string>& tests = parsed(text).tests;
    if (tests.empty() || !running_of(std::span(tests).first(tests.size() - 1)).empty()) {
        return;
    }
    Test& test = tests_[tests.back()];
    if (step == wire::TestStep::Begins) {
        test.starts.push_back(time);
    } else if (!test.starts.empty()) {
        const Nanos start = test.starts.front();
        const bool is_timed = step == wire::TestStep::Ends;
        test.starts.pop_front();
        test.may_go_on = test.may_go_on || !is_timed;
        builder_->writer().add(TestRun{start, process_, builder_->text(tests.back()), is_timed,
                                       is_timed ? elapsed(start, time) : 0});
    }
}

void ScopeRecorder::finish() {
    for (auto& [name, test] : tests_) {
        for (const Nanos start : std::exchange(test.starts, {})) {
            builder_->writer().add(TestRun{start, process_, builder_->text(name)});
        }
    }
}

} // namespace clrscope::capture
