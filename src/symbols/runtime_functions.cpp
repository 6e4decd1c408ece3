#include "symbols/runtime_functions.h"

#include "support/text.h"
#include "symbols/csharp_names.h"
#include "symbols/runtime_tables.h"

#include <set>
#include <unordered_map>

namespace clrscope::symbols {
namespace {

namespace purpose = clr::purpose;
using Reference = NativeImage::Reference;

// Beside those in the JIT's table: the quick allocators, and the lookups of precompiled code.
bool has_unlisted_helpers(std::string_view own) {
    return own == purpose::kAllocation || own == purpose::kGenericLookup;
}

class PurposeFinder {
public:
    explicit PurposeFinder(const NativeImage& runtime) : runtime_(&runtime) {
        for (const NativeImage::Function& function : runtime.functions()) {
            for (const Reference& each : runtime.references(function)) {
                (runtime.starts_function(each.to) ? to_code_ : to_data_).push_back(each);
            }
        }
    }

    std::vector<Address> users_of(std::string_view text) const {
        std::vector<Address> users;
        for (const Reference& each : to_data_) {
            if (runtime_->has_bytes_at(each.to, text)) {
                users.push_back(each.from);
            }
        }
        return users;
    }

    // The first role that a function is given stays.
    void give(Address function, Role role) { roles.try_emplace(function, role); }

    void add_landmarks(bool of_pointers) {
        for (const clr::Landmark& landmark : clr::kLandmarks) {
            if (of_pointers != (landmark.reach == clr::Landmark::PointedTo)) {
                continue;
            }
            for (const Address user : users_of(landmark.text)) {
                const Role role{of_pointers ? Role::Entry : Role::Inner, landmark.purpose};
                for (const Address function :
                     of_pointers ? targets(user, Reference::Pointer) : std::set{user}) {
                    give(function, role);
                }
                for (const Reference& each : to_code_) {
                    if (landmark.reach == clr::Landmark::Callers && each.to == user) {
                        give(each.from, role);
                    }
                }
            }
        }
    }

    // Generic types and arrays are loaded from further down this way of calls.
    void add_type_loader() {
        const std::vector<Address> builders = users_of(clr::kTypeBuilderText);
        const auto is_builder = [&](Address each) {
            return std::ranges::count(builders, each) != 0;
        };
        for (const Address loader : users_of(clr::kTypeLoadText)) {
            constexpr size_t kMostCalls = 8;
            for (const Address function : way_to(loader, is_builder, kMostCalls)) {
                give(function, {Role::Inner, purpose::kTypeLoading});
            }
        }
    }

    // The linker makes one of functions with the same code, which can then have several purposes.
    void add_named(const std::vector<NamedFunction>& functions,
                   std::span<const clr::NamePatterns> table) {
        for (const auto& [start, name] : functions) {
            if (const std::string_view own = purpose_by_name(table, name); !own.empty()) {
                Role& role = roles.try_emplace(start, Role{Role::Entry, own}).first->second;
                role = role.rank == Role::Entry && role.purpose != own ? Role{Role::Runtime} : role;
            }
        }
    }

    // A helper that ends in a jump leaves no frame, so the function that it jumps to stands for it.
    // The quick helpers that the runtime puts in place as it starts jump to the slow ones.
    void follow_jumps() {
        std::map<Address, std::set<std::string_view>> claims;
        for (const Reference& each : to_code_) {
            if (each.kind == Reference::Jump) {
                claims[each.to].insert(entry_purpose(each.from));
            }
        }
        for (const auto& [function, all] : claims) {
            const std::string_view own = *all.rbegin();
            if (all.size() - all.count("") == 1 && (all.size() == 1 || has_unlisted_helpers(own))) {
                give(function, {Role::Entry, own});
            }
        }
        for (const Reference& each : to_code_) {
            if (const std::string_view own =
                    each.kind == Reference::Jump ? entry_purpose(each.to) : "";
                has_unlisted_helpers(own)) {
                give(each.from, {Role::Entry, own});
            }
        }
    }

    // One function puts all the quick allocators in place, and some of them are known by now.
    void add_allocators() {
        constexpr ptrdiff_t kFewestKnown = 2;
        std::map<Address, std::set<Address>> handed_out;
        for (const Reference& each : to_code_) {
            if (each.kind == Reference::Pointer) {
                handed_out[each.from].insert(each.to);
            }
        }
        for (const auto& [user, all] : handed_out) {
            const auto known = std::ranges::count(
                all, purpose::kAllocation, [&](Address each) { return entry_purpose(each); });
            if (known >= kFewestKnown && 2 * static_cast<size_t>(known) >= all.size()) {
                std::ranges::for_each(
                    all, [&](Address each) { give(each, {Role::Entry, purpose::kAllocation}); });
            }
        }
    }

    // Stubs enter the runtime through a thunk that nothing there calls. It saves the registers and
    // calls one worker, which is never far from its landmark.
    void add_thunks() {
        constexpr size_t kMostCalls = 3;
        std::set<Address> called;
        for (const Reference& each : to_code_) {
            if (each.kind == Reference::Call) {
                called.insert(each.to);
            }
        }
        const auto is_landmark = [&](Address each) {
            const auto found = roles.find(each);
            return found != roles.end() && found->second.rank == Role::Inner &&
                   (found->second.purpose == purpose::kMethodPreparation ||
                    found->second.purpose == purpose::kInterfaceDispatch ||
                    found->second.purpose == purpose::kTieredCompilation);
        };
        for (const NativeImage::Function& function : runtime_->functions()) {
            if (!called.contains(function.start) &&
                targets(function.start, Reference::Call).size() == 1) {
                if (const auto way = way_to(function.start, is_landmark, kMostCalls);
                    !way.empty()) {
                    give(function.start, {Role::Thunk, roles[way.front()].purpose});
                }
            }
        }
    }

    std::unordered_map<Address, Role> roles;

private:
    std::string_view entry_purpose(Address function) const {
        const auto found = roles.find(function);
        return found != roles.end() && found->second.rank == Role::Entry ? found->second.purpose
                                                                         : "";
    }

    std::set<Address> targets(Address function, Reference::Kind kind) const {
        std::set<Address> found;
        for (const Reference& each :
             std::ranges::equal_range(to_code_, function, {}, &Reference::from)) {
            if (each.kind == kind) {
                found.insert(each.to);
            }
        }
        return found;
    }

    // The fewest calls that lead to a goal, from that back. Empty if there is no such way.
    template <class IsGoal>
    std::vector<Address> way_to(Address start, const IsGoal& is_goal, size_t most) const {
        std::unordered_map<Address, Address> callers{{start, 0}};
        for (std::vector<Address> front{start}; most-- > 0;) {
            for (const Address caller : std::exchange(front, {})) {
                for (const Reference& each :
                     std::ranges::equal_range(to_code_, caller, {}, &Reference::from)) {
                    if (each.kind == Reference::Pointer ||
                        !callers.try_emplace(each.to, caller).second) {
                        continue;
                    }
                    front.push_back(each.to);
                    if (is_goal(each.to)) {
                        std::vector<Address> way;
                        for (Address at = each.to; at != start; at = callers[at]) {
                            way.push_back(at);
                        }
                        return way;
                    }
                }
            }
        }
        return {};
    }

    const NativeImage* runtime_;
    std::vector<Reference> to_code_; // by where they are
    std::vector<Reference> to_data_;
};

} // namespace

bool matches_any(std::string_view patterns, const std::string& name) {
    return std::ranges::any_of(split(patterns, ' '), [&](const std::string& pattern) {
        return matches_glob(pattern, name);
    });
}

std::string_view purpose_by_name(std::span<const clr::NamePatterns> table,
                                 const std::string& name) {
    const auto found = std::ranges::find_if(
        table, [&](const auto& row) { return matches_any(row.patterns, name); });
    return found != table.end() ? found->purpose : "";
}

Role role_as_caller(const std::string& method) {
    return has_framework_name(method) || method.starts_with("Interop.")
               ? Role{Role::Runtime, purpose_by_name(clr::kCallerPurposes, method)}
               : Role{};
}

RuntimeFunctions::RuntimeFunctions(const NativeImage& runtime, const NativeImage* jit) {
    PurposeFinder finder(runtime);
    if (finder.users_of(clr::kPrestubText).empty()) {
        return;
    }
    if (jit == &runtime) {
        for (const Address user :
             finder.users_of(text_of(bytes_of_items(std::span(clr::kCompilationText))))) {
            finder.give(user, {Role::Jit});
        }
    }
    finder.add_landmarks(false);
    finder.add_type_loader();
    if (jit != nullptr) {
        finder.add_named(find_jit_helpers(runtime, *jit), clr::kHelperPurposes);
    }
    finder.add_named(find_managed_entry_points(runtime), clr::kCallPurposes);
    finder.follow_jumps();
    finder.add_allocators();
    finder.follow_jumps();
    finder.add_landmarks(true);
    finder.add_thunks();
    for (const auto& [start, role] : finder.roles) {
        known_[runtime.function_at(start)->end] = {start, role};
    }
}

Role RuntimeFunctions::role_at(uint64_t offset) const {
    const auto found = known_.upper_bound(offset);
    return found != known_.end() && found->second.first <= offset ? found->second.second
                                                                  : Role{Role::Runtime};
}

} // namespace clrscope::symbols
