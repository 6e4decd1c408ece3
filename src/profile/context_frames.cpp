#include "profile/context_frames.h"

#include <absl/container/flat_hash_map.h>

namespace clrscope::profile {
namespace {

class ContextFrames {
public:
    ContextFrames(Profile& profile, std::string group_by)
        : profile_(&profile), group_by_(std::move(group_by)) {}

    // Empty if the context has no frames.
    StackId root_of(const Context& context) {
        const bool has_request = context.request != RequestId::None;
        const TextId endpoint = profile_->requests[context.request].endpoint;
        const auto [place, is_new] = roots_.try_emplace({has_request, endpoint, context.scope});
        if (!is_new) {
            return place->second;
        }
        StackId& root = place->second;
        const auto add = [&](std::string_view prefix, const std::string& name) {
            root = child(root, marker(std::string(prefix) + name));
        };
        const Scope& scope = profile_->scopes[context.scope];
        if (has_request) {
            add(kEndpointPrefix, profile_->texts[endpoint]);
        }
        if (!scope.test.empty()) {
            add(kTestPrefix, scope.test);
        }
        if (const auto label = scope.labels.find(group_by_); label != scope.labels.end()) {
            add(kLabelPrefix, label->first + "=" + label->second);
        }
        for (const std::string& region : scope.regions) {
            add(kRegionPrefix, region);
        }
        return root;
    }

    StackId under(StackId root, StackId stack) {
        const Stack leaf = profile_->stacks[stack];
        const auto [place, is_new] = copies_.try_emplace({root, leaf.parent, leaf.location});
        if (is_new) {
            std::vector<LocationId> missing;
            for (; stack != StackId::Empty; stack = profile_->stacks[stack].parent) {
                missing.push_back(profile_->stacks[stack].location);
            }
            for (size_t index = missing.size(); index-- != 0;) {
                root = child(root, missing[index]);
            }
            place->second = root;
        }
        return place->second;
    }

private:
    StackId child(StackId parent, LocationId location) {
        StackId& own = children_[{parent, location}];
        return own = own != StackId::Empty ? own : profile_->stacks.add({parent, location});
    }

    LocationId marker(const std::string& name) {
        const auto [place, is_new] = markers_.try_emplace(name);
        return is_new ? place->second =
                            profile_->locations.add({{{profile_->functions.add({name})}}, 0})
                      : place->second;
    }

    Profile* profile_;
    std::string group_by_;
    std::map<std::string, LocationId> markers_;
    absl::flat_hash_map<std::tuple<bool, TextId, ScopeId>, StackId> roots_;
    absl::flat_hash_map<std::tuple<StackId, StackId, LocationId>, StackId> copies_;
    absl::flat_hash_map<std::pair<StackId, LocationId>, StackId> children_;
};

} // namespace

void add_context_frames(Profile& profile, const std::string& group_by) {
    ContextFrames frames(profile, group_by);
    for (size_t index = 0; index < profile.contexts.size(); ++index) {
        const auto id = static_cast<StackId>(index);
        Context& context = profile.contexts[id];
        if (const StackId root = frames.root_of(context); root != StackId::Empty) {
            context.logical =
                frames.under(root, context.logical != StackId::Empty ? context.logical : id);
        }
    }
}

bool names_a_scope(std::string_view frame) {
    return frame.starts_with(kTestPrefix) || frame.starts_with(kRegionPrefix) ||
           frame.starts_with(kLabelPrefix);
}

} // namespace clrscope::profile
