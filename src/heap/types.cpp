#include "heap/types.h"

#include "clr/names.h"
#include "support/text.h"
#include "symbols/csharp_names.h"

namespace clrscope::heap {
namespace {

// Brackets belong to the names of arrays.
std::string as_glob(std::string_view pattern) {
    const size_t brackets = std::min(pattern.find('['), pattern.size());
    return escaped(fmt::format("{}{}", symbols::without_keyword(pattern.substr(0, brackets)),
                               pattern.substr(brackets)),
                   "[]?\\");
}

bool ends_like(const std::string& glob, const std::string& name) {
    size_t depth = 0;
    for (size_t at = 0; at < name.size(); ++at) {
        if (depth == 0 && (at == 0 || name[at - 1] == '.') && matches_glob(glob, name.substr(at))) {
            return true;
        }
        depth += name[at] == '<' ? 1 : 0;
        depth -= name[at] == '>' && depth > 0 ? 1 : 0;
    }
    return false;
}

std::string without_last_arguments(const std::string& name) {
    size_t depth = 0;
    for (size_t at = name.size(); name.ends_with('>') && at-- > 0;) {
        depth += name[at] == '>' ? 1 : 0;
        if (name[at] == '<' && --depth == 0) {
            return name.substr(0, at);
        }
    }
    return name;
}

struct KindFacts {
    std::string_view name;
    size_t size;
};
// clang-format off
constexpr std::array<KindFacts, 19> kKinds{{
    {"", 8}, {"bool", 1}, {"char", 2}, {"sbyte", 1}, {"byte", 1}, {"short", 2}, {"ushort", 2},
    {"int", 4}, {"uint", 4}, {"long", 8}, {"ulong", 8}, {"float", 4}, {"double", 8}, {"nint", 8},
    {"decimal", 16}, {"DateTime", 8}, {"TimeSpan", 8}, {"Guid", 16}, {"", 0}}};
// clang-format on

} // namespace

std::string_view name_of(FieldKind kind) {
    return kKinds.at(static_cast<size_t>(kind)).name;
}

std::optional<FieldKind> kind_named(std::string_view name) {
    const auto* found = std::ranges::find(kKinds, name, &KindFacts::name);
    return found != kKinds.end() && !name.empty()
               ? std::optional(static_cast<FieldKind>(found - kKinds.begin()))
               : std::nullopt;
}

size_t size_of(FieldKind kind) {
    return kKinds.at(static_cast<size_t>(kind)).size;
}

std::string without_type_arguments(std::string_view name) {
    std::string plain;
    clr::append_without_type_arguments(plain, name);
    return plain;
}

std::vector<std::string> Type::lineage() const {
    std::vector all{without_type_arguments(spellings.usual.empty() ? name : spellings.usual)};
    std::ranges::transform(bases, std::back_inserter(all), without_type_arguments);
    return all;
}

bool Type::is(std::string_view plain_name) const {
    return std::ranges::count(lineage(), plain_name) != 0;
}

bool is_collection(const Type& type) {
    // Its own parts are nested in it, as in "LinkedList<int>.Enumerator".
    const std::string_view outer = std::string_view(type.name).substr(0, type.name.find('<'));
    const size_t arguments_end = type.name.rfind('>');
    return type.shape == Shape::Plain && type.name.starts_with("System.Collections.") &&
           (arguments_end == std::string::npos || arguments_end + 1 == type.name.size()) &&
           !outer.ends_with("Node") && !outer.ends_with("Segment") && !outer.ends_with("Comparer");
}

const Field* Type::field(std::string_view wanted) const {
    // A class's own field hides one of its base.
    const auto found = std::ranges::find(fields.rbegin(), fields.rend(), wanted, &Field::name);
    return found == fields.rend() ? nullptr : &*found;
}

std::string Type::slot_name(size_t slot) const {
    const auto found = std::ranges::find_if(fields, [&](const Field& each) {
        return each.offset == slots[slot] && each.kind == FieldKind::Reference;
    });
    if (found != fields.end()) {
        return found->name;
    }
    return item_size == sizeof(Address) ? "" : fmt::format("+{:#x}", slots[slot]);
}

std::optional<size_t> Type::slot_of(std::string_view field_name) const {
    const Field* found = field(field_name);
    const auto slot = found != nullptr ? std::ranges::find(slots, found->offset) : slots.end();
    return slot == slots.end() ? std::nullopt : std::optional<size_t>(slot - slots.begin());
}

std::vector<Type> filler_types() {
    std::vector<Type> types(kFirstRealType);
    types[kFreeType].name = "[free]";
    types[kUnreadType].name = "[unread]";
    return types;
}

void name_types(std::vector<Type>& types) {
    std::vector<symbols::Spellings> all;
    std::ranges::transform(types, std::back_inserter(all), &Type::spellings);
    const std::vector<std::string> names = symbols::distinct_names(all);
    for (size_t id = 0; id < types.size(); ++id) {
        types[id].name = names[id].empty() ? types[id].name : names[id];
    }
}

std::vector<bool> types_named(const std::vector<Type>& types, std::string_view pattern) {
    const std::string glob = as_glob(pattern);
    const bool exact = std::ranges::find(types, pattern, &Type::name) != types.end();
    std::vector<bool> named(types.size());
    for (TypeId id = kFirstRealType; id < types.size(); ++id) {
        const Type& type = types[id];
        const auto fits = [&](const std::string& name) {
            return ends_like(glob, name) || ends_like(glob, without_last_arguments(name));
        };
        named[id] =
            exact ? type.name == pattern
                  : fits(type.name) || fits(type.spellings.usual) || fits(type.spellings.qualified);
    }
    return named;
}

} // namespace clrscope::heap
