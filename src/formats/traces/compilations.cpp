#include "formats/traces/compilations.h"

#include "clr/runtime_events.h"
#include "symbols/reflection_names.h"

#include <ranges>

namespace clrscope::formats::traces {

using namespace profile;

void Compilations::on_start(Happening& event) {
    // One that has failed has no end, and they nest only through a static constructor.
    constexpr size_t kDeepest = 64;
    std::vector<Open>& open = open_[event.thread];
    if (open.size() == kDeepest) {
        open.erase(open.begin());
    }
    open.push_back({event.fields.fixed<uint64_t>(), event.time});
}

void Compilations::on_load(Happening& event) {
    ByteReader& in = event.fields;
    const auto [method, module, start] = in.fixed<std::array<uint64_t, 3>>();
    const auto [size, token, flags] = in.fixed<std::array<uint32_t, 3>>();
    std::vector<Open>& open = open_[event.thread];
    const auto found = std::ranges::find(open | std::views::reverse, method, &Open::method);
    if (found == open.rend() || !in.ok()) {
        return;
    }
    const Nanos whole = elapsed(found->start, event.time);
    done_.push_back({event.time, elapsed(found->nested, whole), event.thread,
                     code_->location(event, start), flags});
    open.erase(std::prev(found.base()), open.end());
    if (!open.empty()) {
        open.back().nested += whole;
    }
}

void Compilations::finish() {
    Profile& profile = builder_->profile();
    SampleBlocks blocks;
    for (const Done& each : done_) {
        Function function = profile.functions[profile.locations[each.code].frames[0].function];
        function.name = symbols::compiled_name({function.name, function.kind, nullptr});
        const StackId tier = builder_->under(
            {}, builder_->marker(fmt::format("{}{}", kJitPrefix, clr::tier_name(each.flags))));
        const LocationId method = builder_->location({{{builder_->function(function)}}});
        builder_->add(blocks, {each.time, each.own, builder_->under(tier, method), each.thread});
    }
    if (!blocks.empty()) {
        builder_->declare(kJitMetric, Unit::Nanoseconds, "");
        profile.samples.emplace(kJitMetric, std::move(blocks));
    }
}

} // namespace clrscope::formats::traces
