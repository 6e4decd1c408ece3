#include "clr/bcl/holders.h"
#include "heap/variable.h"
#include "inspect/dump/inspector.h"
#include "support/text.h"

namespace clrscope::inspect {
namespace {

// The environment comes before runtimeconfig.json.
std::string setting_of(Inspector& inspector, std::string_view name) {
    for (const std::string_view prefix : {"DOTNET_", "COMPlus_"}) {
        const std::string variable = fmt::format("{}GC{}", prefix, name);
        if (const auto value = inspector.dac.image().variable(variable);
            value && parse_address(*value) != 0) {
            return fmt::format("{}={}", variable, *value);
        }
    }
    const heap::Place settings = heap::Place::object(
        inspector.values, inspector.static_field({bcl::kAppContext, bcl::kAppSettings}).address());
    for (const std::string_view prefix : {"System.GC.", "GC"}) {
        const std::string key = fmt::format("{}{}", prefix, name);
        if (const heap::PathEnd end = follow_path(settings, fmt::format("[\"{}\"]", key));
            end.failed.empty()) {
            return fmt::format("{}={} in runtimeconfig.json", key,
                               trimmed(brief_text(end.place), "\""));
        }
    }
    return "";
}

// With a limit, the GC reserves five times as much for its regions. The runtime's own data has the
// exact number, and nothing there fits if the reservation follows from another rule.
uint64_t limit_behind_reservation(Inspector& inspector) {
    constexpr uint64_t kFactor = 5;
    constexpr uint64_t kLargestData = uint64_t{2} << 20U;
    const auto [start, end] = inspector.known.layout.reserved;
    const process::Module* library = inspector.code.library_at(inspector.dac.image().runtime_base);
    if (library == nullptr || start == end) {
        return 0;
    }
    const Address last = (library->base + library->size) / sizeof(Address) * sizeof(Address);
    for (Address at = last - std::min(kLargestData, library->size / kSmallestPage * kSmallestPage);
         at < last; at += sizeof at) {
        if (const uint64_t word = inspector.dac.word_at(at);
            word < end - start && end - start - word * kFactor < kSmallestPage) {
            return word;
        }
    }
    return 0;
}

} // namespace

process::HeapLimit read_heap_limit(Inspector& inspector) {
    std::string setting;
    for (const std::string_view name : {"HeapHardLimitSOH", "HeapHardLimitSOHPercent"}) {
        if (setting = setting_of(inspector, name); !setting.empty()) {
            const auto [start, end] = inspector.known.layout.reserved;
            return {end - start, setting + ", and its likes for large and pinned objects"};
        }
    }
    setting = setting_of(inspector, "HeapHardLimit");
    return {limit_behind_reservation(inspector),
            setting.empty() ? setting_of(inspector, "HeapHardLimitPercent") : setting};
}

} // namespace clrscope::inspect
