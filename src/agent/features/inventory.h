#pragma once

#include "agent/feature.h"
#include "agent/unload_hold.h"
#include "clr/bcl/collections.h"
#include "clr/bcl/diagnostics.h"

namespace clrscope::agent {

// The process's event sources, with what is enabled in each, and its meters. No interface of the
// runtime lists them.
class Inventory final : public Feature {
public:
    explicit Inventory(const FeatureContext& context) : context_(context) {}

    void on_batch(Nanos now) override {
        ManagedObjects& objects = *context_.objects;
        // A source can be of a class that is being unloaded.
        const UnloadHold hold(context_.notes->sampler());
        if (now < due_ || context_.notes->is_client_behind() || !objects.begin()) {
            return;
        }
        read_sources();
        read_meters();
        if (!objects.is_valid()) {
            return;
        }
        due_ = now + kInterval;
        wire::Message message(*context_.out, wire::Type::Inventory);
        message.numbers(sources_.size());
        for (const Source& source : sources_) {
            message.text(source.name.view())
                .numbers(source.level, source.keywords, source.interval);
        }
        message.numbers(meters_.size());
        for (const ShortText<255>& meter : meters_) {
            message.text(meter.view());
        }
    }

private:
    using Object = ManagedObjects::Object;

    static constexpr Nanos kInterval = 900 * kMillisecond;
    static constexpr size_t kMostListed = 256;
    static constexpr uint64_t kTicksPerMillisecond = 10'000;

    struct Source {
        ShortText<255> name;
        uint32_t level;
        uint64_t keywords;
        uint32_t interval;
    };

    void read_sources() {
        sources_.clear();
        const Object list = context_.objects->static_field(bcl::kEventSources);
        list[bcl::kListItems].for_each_item([&](const Object& weak) {
            const Object source = weak.weak_target();
            if (!source || sources_.size() == kMostListed) {
                return;
            }
            const Object settings = source[bcl::kEventSourceProvider][bcl::kProviderSettings];
            const bool on = settings.value<uint8_t>(bcl::kSettingsEnabled) != 0;
            sources_.push({source[bcl::kEventSourceName].text(),
                           on ? settings.value<uint8_t>(bcl::kSettingsLevel) + 1U : 0,
                           on ? settings.value<uint64_t>(bcl::kSettingsKeywords) : 0,
                           counter_interval(source.address)});
        });
    }

    void read_meters() {
        ManagedObjects& objects = *context_.objects;
        meters_.clear();
        if (metrics_library_ == 0) {
            metrics_library_ = objects.module_named(bcl::kDiagnosticsLibrary);
        }
        const Object list = objects.static_field(bcl::kMeters, metrics_library_);
        list[bcl::kListItems].for_each_item([&](const Object& meter) {
            if (meters_.size() < kMostListed) {
                meters_.push(meter[bcl::kMeterName].text());
            }
        });
    }

    uint32_t counter_interval(Address source) {
        uint64_t interval = 0;
        context_.objects->static_field(bcl::kCounterGroups).for_each_item([&](const Object& weak) {
            if (const Object group = weak.weak_target();
                group[bcl::kGroupSource].address == source) {
                interval = context_.runtime.traits().has_counter_interval_in_ticks
                               ? group.value<uint64_t>(bcl::kGroupTicks) / kTicksPerMillisecond
                               : group.value<uint32_t>(bcl::kGroupMilliseconds);
            }
        });
        return static_cast<uint32_t>(interval);
    }

    FeatureContext context_;
    Nanos due_ = 0;
    clr::ModuleId metrics_library_ = 0;
    Vec<Source> sources_;
    Vec<ShortText<255>> meters_;
};

} // namespace clrscope::agent
