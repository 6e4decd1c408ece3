#include "heap/facts.h"

#include <array>

namespace clrscope::heap {

std::string_view name_of(Generation generation) {
    constexpr std::array<std::string_view, kGenerations> kNames{"gen0", "gen1", "gen2",
                                                                "loh",  "poh",  "frozen"};
    return kNames.at(static_cast<size_t>(generation));
}

std::string_view name_of(RootKind kind) {
    constexpr std::array<std::string_view, 7> kNames{
        "static", "thread-static", "handle", "frozen", "stack", "register", "finalizer-queue"};
    return kNames.at(static_cast<size_t>(kind));
}

std::string_view name_of(HandleKind kind) {
    constexpr std::array<std::string_view, 12> kNames{
        "weak",      "weak-long",    "strong",    "pinned",   "variable",      "ref-counted",
        "dependent", "async-pinned", "sized-ref", "weak-com", "weak-interior", "other"};
    return kNames.at(static_cast<size_t>(kind));
}

} // namespace clrscope::heap
