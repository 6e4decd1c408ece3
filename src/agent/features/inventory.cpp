#include "agent/features/inventory.h"

#include "agent/unload_hold.h"

namespace clrscope::agent {
namespace {

constexpr Nanos kInterval = 900 * kMillisecond;
constexpr size_t kMostListed = 256;
constexpr uint16_t kFirstRuntimeWithTimeSpan = 11;

} // namespace

void Inventory::on_batch(Nanos now) {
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
        message.text(source.name.view()).numbers(source.level, source.keywords, source.interval);
    }
    message.numbers(meters_.size());
    for (const ShortText<255>& meter : meters_) {
        message.text(meter.view());
    }
}

void Inventory::read_sources() {
    ManagedObjects& objects = *context_.objects;
    sources_.clear();
    const Address list = objects.reference(objects.core_library(), all_sources_);
    objects.for_each_item(objects.reference(list, "_items"), [&](Address weak) {
        const Address source = objects.weak_target(weak);
        if (source == 0 || sources_.size() == kMostListed) {
            return;
        }
        const Address provider =
            objects.reference(objects.reference(source, "m_eventPipeProvider"), "_eventProvider");
        const bool on = objects.value<uint8_t>(provider, "_enabled") != 0;
        sources_.push({objects.text(objects.reference(source, "m_name")),
                       on ? objects.value<uint8_t>(provider, "_level") + 1U : 0,
                       on ? objects.value<uint64_t>(provider, "_anyKeywordMask") : 0,
                       counter_interval(source)});
    });
}

uint32_t Inventory::counter_interval(Address source) {
    ManagedObjects& objects = *context_.objects;
    uint32_t interval = 0;
    objects.for_each_item(
        objects.reference(objects.core_library(), all_groups_), [&](Address weak) {
            const Address group = objects.weak_target(weak);
            if (objects.reference(group, "_eventSource") == source) {
                interval = context_.runtime.version().major < kFirstRuntimeWithTimeSpan
                               ? objects.value<uint32_t>(group, "_pollingIntervalInMilliseconds")
                               : static_cast<uint32_t>(
                                     objects.value<uint64_t>(group, "_pollingInterval") / 10'000);
            }
        });
    return interval;
}

void Inventory::read_meters() {
    ManagedObjects& objects = *context_.objects;
    meters_.clear();
    if (metrics_library_ == 0) {
        metrics_library_ = objects.module_named("System.Diagnostics.DiagnosticSource.dll");
    }
    const Address list = objects.reference(metrics_library_, all_meters_);
    objects.for_each_item(objects.reference(list, "_items"), [&](Address meter) {
        if (meters_.size() < kMostListed) {
            meters_.push(objects.text(objects.reference(meter, "<Name>k__BackingField")));
        }
    });
}

} // namespace clrscope::agent
