#pragma once

#include "agent/features/allocator_hook.h"
#include "agent/features/contexts.h"
#include "agent/unload_hold.h"

namespace clrscope::agent {

// Turns the regions of the Clrscope library on, in a process that has loaded it. Other processes
// get no EventPipe session and no contexts by this.
class LibraryRegions final : public Feature {
public:
    LibraryRegions(const FeatureContext& context, Contexts* contexts, bool with_assertions)
        : context_(context), contexts_(contexts), with_assertions_(with_assertions) {}

    void started() override {
        const UnloadHold hold(context_.notes->sampler());
        Vec<clr::ModuleId> modules;
        context_.runtime.modules(modules);
        if (std::ranges::any_of(modules, [&](clr::ModuleId each) { return is_library(each); })) {
            want();
        }
    }

    // The next thing that the thread does may be to enter a region.
    void on_callback(const Callback& callback) override {
        if (callback.slot == clr::callback::kModuleLoadFinished &&
            clr::succeeded(static_cast<clr::HResult>(callback.arguments[1])) &&
            is_library(callback.arguments[0])) {
            want();
            contexts_->wait_for_scopes([this] { return has_subscribed_.load(); });
        }
    }

    bool take_need_for_other_events() override {
        return is_wanted_ && !std::exchange(has_asked_, true);
    }

    void change_events() override {
        Subscription own{{}, UINT64_MAX, clr::kVerbose};
        own.provider.append(wire::kLibrarySource);
        context_.subscriptions->add_one(context_.slot, own);
        has_subscribed_ = true;
    }

    void on_event(const Event& event) override {
        const auto id = static_cast<wire::LibraryEvent>(event.id);
        if (!is_wanted_ || event.is_runtimes_own ||
            (id != wire::LibraryEvent::MissedRegion &&
             id != wire::LibraryEvent::WantsEveryObject) ||
            !is_of_library(event)) {
            return;
        }
        ByteReader fields(event.payload);
        if (id == wire::LibraryEvent::MissedRegion) {
            context_.notes->add({wire::Type::MissedRegion, {{}, wire::take_wide_text(fields)}});
        } else if (with_assertions_) {
            allocator_hook::pick_every_object(fields.fixed<uint32_t>() != 0);
        }
    }

private:
    bool is_library(clr::ModuleId module) const {
        clr::Path path;
        return context_.runtime.module_info(module, &path) &&
               base_name(path.view()) == wire::kLibraryFile;
    }

    // Each load context can have a copy of the library, with a provider of its own.
    bool is_of_library(const Event& event) const {
        ProviderName name;
        context_.runtime.provider_name(event.provider, name);
        return name.view() == wire::kLibrarySource;
    }

    void want() {
        is_wanted_ = true;
        contexts_->want_scopes();
        wake_session(context_.notes->sampler());
    }

    FeatureContext context_;
    Contexts* contexts_;
    bool with_assertions_;
    std::atomic<bool> is_wanted_{false};
    bool has_asked_ = false;
    std::atomic<bool> has_subscribed_{false};
};

} // namespace clrscope::agent
