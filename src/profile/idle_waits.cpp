// A loop calls its handlers, so it waits nearer to the root than they do, and it waits before and
// after them. A thread can also go through phases, each with a wait of its own.

#include "profile/idle_waits.h"

#include "profile/sites.h"
#include "support/text.h"

namespace clrscope::profile {
namespace {

// A thread that does not wake has a sample of about 250 ms.
constexpr Nanos kUnbrokenSample = 240 * kMillisecond;

struct Place {
    size_t depth;
    Blocker blocker;
    FunctionId function;
    uint32_t line;

    auto operator<=>(const Place&) const = default;
};

struct Candidate {
    Place place{};
    std::vector<Span> spans;
    Nanos time = 0;
    size_t wakes = 0;
    StackId stack = StackId::Empty;

    Span extent() const { return {spans.front().start, spans.back().end}; }
    bool recurs() const { return wakes >= 2; }
};

std::vector<Candidate> candidates_of(Blocking& blocking, History::Samples blocked, Span life,
                                     const Spans& pauses) {
    std::map<Place, Candidate> by_place;
    for (const Sample* sample : blocked) {
        const Blocking::Verdict& verdict = blocking.of(sample->stack);
        const Frame& frame = verdict.waiter;
        const Place place{verdict.user_frames, verdict.blocker, frame.function,
                          frame.line != 0 ? frame.line : frame.il_offset};
        Candidate& candidate = by_place[place];
        candidate.place = place;
        candidate.stack = sample->stack;
        candidate.spans.push_back(span_of(*sample));
        candidate.time += elapsed(pauses.overlap(span_of(*sample)), sample->weight);
        candidate.wakes += sample->weight < kUnbrokenSample ? 1 : 0;
    }
    std::vector<Candidate> candidates;
    for (auto& [place, candidate] : by_place) {
        if (!is_lock(place.blocker) && candidate.time >= life.length() / 100) {
            candidates.push_back(std::move(candidate));
        }
    }
    // Where a handler is inlined in the loop, it is more likely to sleep than to wait for work.
    std::ranges::stable_sort(candidates, {}, [](const Candidate& each) {
        return std::tuple(each.place.depth, std::max(each.place.blocker, Blocker::Join),
                          ~each.time);
    });
    return candidates;
}

bool is_idle_too(const Candidate& candidate, const std::vector<const Candidate*>& chosen) {
    const Place& place = candidate.place;
    const auto is_twin = [&](const Candidate* other) {
        return std::tie(place.depth, place.blocker, place.function) ==
               std::tie(other->place.depth, other->place.blocker, other->place.function);
    };
    // What follows a loop's last wait may be a handler that hangs.
    const auto is_apart = [&](const Candidate* other) {
        return candidate.extent().end <= other->extent().start ||
               (candidate.extent().start >= other->extent().end && !other->recurs());
    };
    return chosen.empty() || std::ranges::any_of(chosen, is_twin) ||
           (candidate.recurs() && std::ranges::all_of(chosen, is_apart));
}

constexpr std::array<std::string_view, 2> kMessageWaits{"NtUserGetMessage", "NtUserWaitMessage"};

// A window's thread is idle in these, however deep they lie, as in the loop of a modal dialog.
bool waits_for_message(const std::string& name) {
    return std::ranges::count(kMessageWaits, name) != 0;
}

IdleWaits waits_in(const Profile& profile, History::Samples blocked, const auto& is_idle) {
    std::map<StackId, bool> known;
    std::vector<Span> spans;
    std::optional<StackId> stack;
    for (const Sample* sample : blocked) {
        const auto [place, is_new] = known.try_emplace(sample->stack);
        if (is_new) {
            place->second =
                std::ranges::any_of(frames_of(profile, sample->stack), [&](const Frame& frame) {
                    return is_idle(profile.functions[frame.function].name);
                });
        }
        if (place->second) {
            spans.push_back(span_of(*sample));
            stack = sample->stack;
        }
    }
    return {Spans(std::move(spans)), stack};
}

} // namespace

IdleWaits find_idle_waits(const Profile& profile, Blocking& blocking, History::Samples blocked,
                          Span life, const Spans& pauses, const std::string& function) {
    if (!function.empty()) {
        return waits_in(profile, blocked, [&](const std::string& name) {
            return matches_glob(function, name) || matches_glob("*." + function, name);
        });
    }
    if (IdleWaits loop = waits_in(profile, blocked, waits_for_message); loop.stack) {
        return loop;
    }
    const std::vector<Candidate> candidates = candidates_of(blocking, blocked, life, pauses);
    std::vector<const Candidate*> chosen;
    std::vector<Span> spans;
    for (const Candidate& candidate : candidates) {
        if (is_idle_too(candidate, chosen)) {
            chosen.push_back(&candidate);
            spans.insert(spans.end(), candidate.spans.begin(), candidate.spans.end());
        }
    }
    return {Spans(std::move(spans)),
            chosen.empty() ? std::nullopt
                           : std::optional(std::ranges::max(chosen, {}, &Candidate::time)->stack)};
}

} // namespace clrscope::profile
