#include "profile/memory.h"

#include "clr/runtime_events.h"

#include <cmath>
#include <numeric>

namespace clrscope::profile {
namespace {

struct Reason {
    std::string_view name;
    bool induced = false;
};

// By the runtime's numbers.
constexpr std::array<Reason, 18> kReasons{{{"allocation"},
                                           {"induced", true},
                                           {"low memory"},
                                           {"empty"},
                                           {"large allocation"},
                                           {"out of space"},
                                           {"out of large space"},
                                           {"induced, not forced", true},
                                           {"stress"},
                                           {"low memory, blocking"},
                                           {"induced, compacting", true},
                                           {"low memory in the host"},
                                           {"provisional mode"},
                                           {"low memory in the host, blocking"},
                                           {"background tuning"},
                                           {"background tuning, large"},
                                           {"background stepping"},
                                           {"induced, aggressive", true}}};

} // namespace

uint64_t estimated_bytes(clr::Weighing weighing, uint64_t size, uint64_t amount) {
    if (weighing == clr::Weighing::Poisson && size != 0 && amount != 0) {
        const auto bytes = static_cast<double>(size);
        const double chance = -std::expm1(-bytes / static_cast<double>(amount));
        return std::max(size, static_cast<uint64_t>(std::llround(bytes / chance)));
    }
    return std::max(size, amount);
}

Nanos Collection::pause() const {
    return std::accumulate(pauses.begin(), pauses.end(), Nanos{0});
}

uint64_t Collection::sum(uint64_t GenerationSizes::* field) const {
    uint64_t sum = 0;
    for (const GenerationSizes& each : sizes) {
        sum += each.*field;
    }
    return sum;
}

bool is_induced(uint32_t reason) {
    return reason < kReasons.size() && kReasons[reason].induced;
}

bool Collection::is_for_large_objects() const {
    return clr::is_for_large_allocation(reason);
}

std::string_view Collection::reason_name() const {
    return reason < kReasons.size() ? kReasons[reason].name : "unknown";
}

std::string_view Collection::kind_name() const {
    return kind == CollectionKind::Background   ? "background"
           : kind == CollectionKind::Foreground ? "foreground"
                                                : "blocking";
}

uint64_t Resident::total() const {
    return std::accumulate(parts.begin(), parts.end(), uint64_t{0});
}

uint64_t Resident::part(ResidentPart which) const {
    const auto index = static_cast<size_t>(which);
    return index < parts.size() ? parts[index] : 0;
}

} // namespace clrscope::profile
