#include "profile/stack_edits.h"

#include "clr/purposes.h"
#include "profile/category.h"

namespace clrscope::profile {

void drop_explained_frames(Profile& profile) {
    enum Kind : uint8_t { Other, Purpose, Native, Nameless };
    const std::string unknown = std::string(kRuntimePrefix).append(clr::purpose::kOther);
    Table<LocationId, Kind> kinds;
    for (const Location& location : profile.locations) {
        const Function& function = profile.functions[location.frames[0].function];
        kinds.add(function.is_purpose() && function.name != unknown ? Purpose
                  : function.kind == FunctionKind::Nameless         ? Nameless
                  : function.kind == FunctionKind::Native           ? Native
                                                                    : Other);
    }
    const auto module_of = [&](const Stack& stack) {
        return profile.functions[profile.locations[stack.location].frames[0].function].module;
    };
    Table<StackId, StackId> purposes(profile.stacks.size());
    for (size_t index = 1; index < profile.stacks.size(); ++index) {
        const auto id = static_cast<StackId>(index);
        Stack& stack = profile.stacks[id];
        const Kind kind = kinds[stack.location];
        purposes[id] = kind == Purpose ? id
                       : kind != Other ? purposes[stack.parent]
                                       : StackId::Empty;
        // A name such as malloc covers the rest of its library, but start_thread not the runtime.
        if (const Stack& above = profile.stacks[stack.parent];
            kind == Nameless && purposes[id] != StackId::Empty) {
            stack = module_of(above) == module_of(stack) ? above : profile.stacks[purposes[id]];
        }
    }
}

bool stays_with_own_code(const Profile& profile, const Function& function) {
    const auto category = own_category(profile, function);
    return category == Category::User || category == Category::Agent || function.is_label() ||
           function.name == kTruncatedMarker;
}

void keep_own_code(Profile& profile) {
    Table<FunctionId, uint8_t> stays;
    for (const Function& function : profile.functions) {
        stays.add(stays_with_own_code(profile, function) ? 1 : 0);
    }
    Table<LocationId, std::optional<LocationId>> own_parts;
    for (size_t index = 0, count = profile.locations.size(); index < count; ++index) {
        Location part = profile.locations[static_cast<LocationId>(index)];
        const size_t dropped = std::erase_if(
            part.frames, [&](const Frame& frame) { return stays[frame.function] == 0; });
        own_parts.add(part.frames.empty()
                          ? std::nullopt
                          : std::optional(dropped == 0 ? static_cast<LocationId>(index)
                                                       : profile.locations.add(std::move(part))));
    }
    const LocationId not_mine =
        profile.locations.add({{{profile.functions.add({std::string(kNotMineMarker)})}}});
    for (size_t index = 1; index < profile.stacks.size(); ++index) {
        Stack& stack = profile.stacks[static_cast<StackId>(index)];
        const auto own = own_parts[stack.location];
        if (!own) {
            stack = stack.parent != StackId::Empty ? profile.stacks[stack.parent]
                                                   : Stack{StackId::Empty, not_mine};
            continue;
        }
        const bool is_label =
            profile.functions[profile.locations[*own].frames[0].function].is_label();
        const bool is_first =
            stack.parent != StackId::Empty && profile.stacks[stack.parent].location == not_mine;
        stack = {is_first && !is_label ? StackId::Empty : stack.parent, *own};
    }
}

} // namespace clrscope::profile
