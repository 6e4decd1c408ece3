#include "heap/summaries.h"

#include "clr/bcl/shown_types.h"
#include "clr/bcl/tasks.h"
#include "clr/bcl/threads.h"
#include "clr/managed_layout.h"
#include "heap/variable.h"
#include "support/text.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <ranges>

namespace clrscope::heap {
namespace {

namespace bcl = clr::bcl;
namespace shown = bcl::shown;

constexpr unsigned kDeepestLevel = 3;
constexpr size_t kLongestLine = 120;
constexpr size_t kItemsInLine = 8;
constexpr uint64_t kLongestQuote = 200;

using Known = std::optional<Summary>;

Summary quoted(const std::string& start, uint64_t length, uint64_t most = kLongestQuote) {
    return length <= most
               ? Summary{fmt::format("\"{}\"", start)}
               : Summary{fmt::format("\"{}\"... ({})", start, counted(length, "character")), false};
}

Known characters_at(const Place& place, Address start, std::optional<int64_t> length) {
    const auto count = static_cast<uint64_t>(length.value_or(0));
    const auto text =
        read_characters(place.source().memory(), start, std::min(count, kLongestQuote));
    return text && length ? Known(quoted(*text, count)) : Known();
}

// Those that hold plain text, as the body of a request does.
Known bytes_at(const Place& place, Address start, uint64_t length) {
    constexpr uint64_t kShortestText = 4;
    std::string text(std::min(length, kLongestQuote), '\0');
    const auto is_plain = [](char letter) {
        return (letter >= ' ' && letter <= '~') || letter == '\n' || letter == '\r' ||
               letter == '\t';
    };
    if (length < kShortestText || !place.source().memory().read(start, text.data(), text.size()) ||
        !std::ranges::all_of(text, is_plain)) {
        return {};
    }
    return Summary{
        fmt::format("Length = {} \"{}\"{}", length, text, length > text.size() ? "..." : ""),
        false};
}

// Parts between two brackets, as many as fit in a line.
class Listing {
public:
    // False if it is full.
    bool add(const Summary& part, std::string_view label = "") {
        is_cut_ = is_cut_ || (!text_.empty() && text_.size() + part.text.size() > kLongestLine);
        if (!is_cut_) {
            text_ += fmt::format("{}{}{}", text_.empty() ? "" : ", ", label, part.text);
            is_full_ = is_full_ && part.is_full;
        }
        return !is_cut_;
    }
    Summary between(std::string_view open, std::string_view close, bool has_more = false) const {
        const bool is_cut = is_cut_ || has_more;
        return {fmt::format("{}{}{}{}", open, text_,
                            !is_cut         ? ""
                            : text_.empty() ? "..."
                                            : ", ...",
                            close),
                is_full_ && !is_cut};
    }

private:
    std::string text_;
    bool is_cut_ = false;
    bool is_full_ = true;
};

// As Enum.ToString does it: the largest flags are taken first.
std::string enumerator_text(const Enumeration& type, uint64_t bits) {
    const auto exact = std::ranges::find(type.members, bits, &Enumerator::bits);
    if (exact != type.members.end() || !type.is_flags) {
        return exact != type.members.end() ? exact->name : "";
    }
    std::vector<std::string_view> names;
    for (const Enumerator& member : type.members | std::views::reverse) {
        if (member.bits != 0 && (bits & member.bits) == member.bits) {
            bits -= member.bits;
            names.insert(names.begin(), member.name);
        }
    }
    return bits == 0 ? fmt::format("{}", fmt::join(names, ", ")) : "";
}

std::string scalar_text(const Place& place, const Field& field) {
    const StructField* own = place.as_struct();
    const Enumeration* type = own != nullptr && own->enumeration != 0
                                  ? place.source().enumeration(own->enumeration)
                                  : nullptr;
    const auto bits = place.bits();
    const std::string name = type != nullptr && bits ? enumerator_text(*type, *bits) : "";
    const std::string text = name.empty() ? value_text(place.value()) : name;
    return field.kind == FieldKind::Char && bits ? fmt::format("'{}'", text) : text;
}

Known nullable(const Place& it, unsigned level) {
    const auto has_value = it[shown::kHasValue].number();
    return !has_value        ? Summary{"?"}
           : *has_value != 0 ? brief_summary_of(it[shown::kNullableValue], level)
                             : Summary{"null"};
}

Known tuple(const Place& it, unsigned level) {
    Listing listing;
    for (Place part = it; part && level++ < 4 * kDeepestLevel;) {
        auto fields = std::exchange(part, {}).fields();
        for (const auto& [name, field] : fields) {
            if (name == shown::kRestOfValueTuple || name == shown::kRestOfTuple) {
                part = field;
            } else {
                listing.add(brief_summary_of(field, level));
            }
        }
    }
    return listing.between("(", ")");
}

Known pair(const Place& it, unsigned level) {
    Listing listing;
    listing.add(brief_summary_of(it[bcl::kEntryKey], level + 1));
    listing.add(brief_summary_of(it[bcl::kEntryValue], level + 1));
    return listing.between("[", "]");
}

Known date_with_offset(const Place& it, unsigned) {
    const auto ticks = it[shown::kUtcTime].bits();
    const auto minutes = it[shown::kOffsetMinutes].number();
    if (!ticks || !minutes) {
        return {};
    }
    const uint64_t local = *ticks + static_cast<uint64_t>(*minutes) * 60 * kTicksPerSecond;
    return Summary{fmt::format("{}{}{:02}:{:02}", date_text(local & (UINT64_MAX >> 2U)),
                               *minutes < 0 ? '-' : '+', std::abs(*minutes / 60),
                               std::abs(*minutes % 60))};
}

Known date_only(const Place& it, unsigned) {
    const auto day = it[shown::kDayNumber].bits();
    const std::string text = date_text(day.value_or(0) * kTicksPerDay);
    return day ? Known(Summary{text.substr(0, text.find('T'))}) : Known();
}

Known time_only(const Place& it, unsigned) {
    const auto ticks = it[shown::kTicks].bits();
    return ticks ? Known(Summary{clock_text(*ticks)}) : Known();
}

template <class Wide> Known wide_integer(const Place& it, unsigned) {
    __extension__ using Bits = unsigned __int128;
    const auto lower = it[shown::kLowerHalf].bits();
    const auto upper = it[shown::kUpperHalf].bits();
    return lower && upper
               ? Known(Summary{fmt::format("{}", static_cast<Wide>(Bits{*upper} << 64U | *lower))})
               : Known();
}

// A part that is not set is -1.
Known version(const Place& it, unsigned) {
    std::vector<int64_t> parts;
    for (const auto& [name, field] : it.fields()) {
        if (const int64_t part = field.number().value_or(-1); part >= 0) {
            parts.push_back(part);
        }
    }
    return parts.empty() ? Known() : Known(Summary{fmt::format("{}", fmt::join(parts, "."))});
}

Known ip_address(const Place& it, unsigned) {
    const Place groups = it[shown::kIpV6];
    const auto number = it[shown::kIpV4].bits();
    std::array<uint16_t, 8> address{};
    for (size_t at = 0; at < address.size(); ++at) {
        address[at] = groups ? htons(static_cast<uint16_t>(groups.item(at).bits().value_or(0)))
                             : static_cast<uint16_t>(number.value_or(0) >> (at % 2 * 16));
    }
    std::array<char, INET6_ADDRSTRLEN> text{};
    inet_ntop(groups ? AF_INET6 : AF_INET, address.data(), text.data(), text.size());
    return number ? Known(Summary{text.data() +
                                  (groups && *number != 0 ? fmt::format("%{}", *number) : "")})
                  : Known();
}

// It is a list of chunks, the last first.
Known string_builder(const Place& it, unsigned) {
    constexpr size_t kMostChunks = 1'000'000;
    const auto start = it[shown::kChunkStart].bits();
    const auto last = it[shown::kChunkLength].bits();
    if (!start || !last) {
        return {};
    }
    std::u16string text(std::min(*start + *last, kLongestQuote), u'\0');
    Place chunk = it;
    for (size_t count = 0; chunk && count < kMostChunks;
         chunk = chunk[shown::kChunkBefore], ++count) {
        const uint64_t at = chunk[shown::kChunkStart].bits().value_or(0);
        const Place letters = at < text.size() ? chunk[shown::kChunkText] : Place();
        const uint64_t size =
            letters ? std::min(chunk[shown::kChunkLength].bits().value_or(0), text.size() - at) : 0;
        if (size != 0 && !it.source().memory().read(letters.items(), &text[at], size * 2)) {
            return {};
        }
    }
    return chunk ? Known() : quoted(to_utf8(text), *start + *last);
}

Known uri(const Place& it, unsigned level) {
    return summary_of(it[field_name(bcl::Field::UriText)], level);
}

// Only that of text is special.
Known memory(const Place& it, unsigned) {
    const Place object = it[shown::kMemoryObject];
    const uint64_t start = it[shown::kMemoryStart].bits().value_or(0) & INT32_MAX;
    const auto length = it[shown::kSliceLength].number();
    if (object.kind_of_items() == FieldKind::Char) {
        return characters_at(it, object.items() + 2 * start, length);
    }
    return object.kind_of_items() == FieldKind::UInt8 && length
               ? bytes_at(it, object.items() + start, static_cast<uint64_t>(*length))
               : Known();
}

Known span(const Place& it, unsigned level) {
    const std::string type = it.type_name();
    const std::string_view item = trimmed(std::string_view(type).substr(type.find('<') + 1), ">");
    const Address start = it[shown::kSpanStart].bits().value_or(0);
    const uint64_t length = it[shown::kSliceLength].bits().value_or(0);
    const auto kind = kind_named(item);
    if (const Known text = kind == FieldKind::Char    ? characters_at(it, start, length)
                           : kind == FieldKind::UInt8 ? bytes_at(it, start, length)
                                                      : Known()) {
        return text;
    }
    if (!kind || length == 0) {
        return Summary{fmt::format("Length = {}", length)};
    }
    const Type box = box_of(*kind);
    Listing listing;
    for (uint64_t at = 0; at < std::min(length, kItemsInLine); ++at) {
        listing.add(
            summary_of(Place::in_memory(it.source(), box, start + at * size_of(*kind)), level));
    }
    return listing.between(fmt::format("Length = {} {{ ", length), " }", length > kItemsInLine);
}

Known runtime_type(const Place& it, unsigned) {
    const std::string name = it.source().type_at(it[bcl::kTypeTable].bits().value_or(0));
    return name.empty() ? Known() : Known(Summary{fmt::format("typeof({})", name)});
}

std::string with_address(const Place& place, unsigned level) {
    const Summary own = summary_of(place, level + 1);
    return place.address() == 0 ? own.text
                                : fmt::format("{:#x} {}{}{}", place.address(), place.type_name(),
                                              own.text.empty() ? "" : " ", own.text);
}

Known weak_reference(const Place& it, unsigned level) {
    const auto handle = it[shown::kWeakHandle].bits();
    if (!handle) {
        return {};
    }
    const Address slot = *handle & ~clr::layout::kHandleFlags;
    return Summary{
        "Target = " +
        with_address(Place::object(it.source(), slot != 0 ? it.source().target_of_handle(slot) : 0),
                     level)};
}

Known lazy(const Place& it, unsigned level) {
    return Summary{it[shown::kLazyState].is_null()
                       ? "Value = " + brief_summary_of(it[shown::kLazyValue], level + 1).text
                       : "IsValueCreated = false",
                   false};
}

Known exception(const Place& it, unsigned level) {
    const Place message = it[bcl::kExceptionMessage];
    return message ? Known(Summary{summary_of(message, level).text, false}) : Known();
}

Known task(const Place& it, unsigned level) {
    const auto flags = it[field_name(bcl::Field::TaskFlags)].bits();
    if (!flags) {
        return {};
    }
    const auto* state = std::ranges::find_if(
        shown::kTaskStates, [&](const auto& each) { return (*flags & each.first) != 0; });
    std::string text =
        fmt::format("Status = {}", state != shown::kTaskStates.end() ? state->second : "Created");
    const Place result = it[shown::kTaskResult];
    if (const PathEnd fault = follow_path(it, shown::kWayToTaskException);
        fault.failed.empty() && fault.place) {
        text += fmt::format(", Exception = {} {}", fault.place.type_name(),
                            summary_of(fault.place, level + 1).text);
    } else if (text.ends_with("Completion") && result.state() != Place::State::Missing &&
               result.type_name() != shown::kEmptyResult) {
        text += ", Result = " + brief_summary_of(result, level + 1).text;
    }
    return Summary{text, false};
}

// That of a static method has itself as its target.
Known delegate(const Place& it, unsigned) {
    if (bcl::first_of(it, bcl::kDelegateHandlers).is_array()) {
        return {};
    }
    std::string method;
    for (const std::string_view field : bcl::kDelegateCode) {
        if (const Address code = it[field].bits().value_or(0); code != 0) {
            method = it.source().method_at(code);
            break;
        }
    }
    const Place target = it[field_name(bcl::Field::DelegateTarget)];
    if (target && target.address() != it.address()) {
        return Summary{fmt::format("{} on {:#x} {}", method.empty() ? "a method" : method,
                                   target.address(), target.type_name())};
    }
    return method.empty() ? Known() : Known(Summary{method});
}

Known by_its_type(const Place& place, unsigned level) {
    __extension__ using Signed = __int128;
    __extension__ using Unsigned = unsigned __int128;
    static const std::map<std::string_view, Known (*)(const Place&, unsigned)> kRules{
        {shown::kNullable, nullable},
        {shown::kValueTuple, tuple},
        {shown::kTuple, tuple},
        {shown::kPair, pair},
        {shown::kDateTimeOffset, date_with_offset},
        {shown::kDateOnly, date_only},
        {shown::kTimeOnly, time_only},
        {shown::kInt128, wide_integer<Signed>},
        {shown::kUInt128, wide_integer<Unsigned>},
        {shown::kVersion, version},
        {shown::kIpAddress, ip_address},
        {shown::kStringBuilder, string_builder},
        {shown::kMemory, memory},
        {shown::kReadOnlyMemory, memory},
        {shown::kSpan, span},
        {shown::kReadOnlySpan, span},
        {shown::kRuntimeType, runtime_type},
        {shown::kWeakReference, weak_reference},
        {shown::kLazy, lazy},
        {"System.Exception", exception},
        {class_name(bcl::Role::Uri), uri},
        {class_name(bcl::Role::Task), task},
        {class_name(bcl::Role::Delegate), delegate}};
    for (const std::string& type : place.lineage()) {
        if (const auto rule = kRules.find(type); rule != kRules.end()) {
            return rule->second(place, level);
        }
    }
    if (place.kind_of_items() == FieldKind::Char) {
        return characters_at(place, place.items(), place.length());
    }
    return place.kind_of_items() == FieldKind::UInt8
               ? bytes_at(place, place.items(), place.length())
               : Known();
}

Known by_its_entries(const Place& place, unsigned level) {
    const Entries entries(place, level < 2 ? kItemsInLine : 0);
    if (!entries.is_collection) {
        return {};
    }
    const std::string count =
        entries.count
            ? fmt::format("{} = {}", place.is_array() ? "Length" : "Count", *entries.count)
            : "";
    Listing listing;
    for (const auto& [key, value] : entries.first) {
        listing.add(brief_summary_of(value, level + 1),
                    key.state() == Place::State::Missing
                        ? ""
                        : fmt::format("[{}] = ", brief_summary_of(key, level + 1).text));
    }
    const auto says_nothing = [](const Entries::Entry& entry) {
        return entry.key.state() == Place::State::Missing &&
               entry.value.state() == Place::State::Inner && entry.value.as_scalar() != nullptr &&
               entry.value.value().index() == 0;
    };
    if (entries.first.empty() || says_nothing(entries.first[0])) {
        return Summary{count, entries.count == 0};
    }
    return listing.between(count + (count.empty() ? "{ " : " { "), " }", entries.has_more);
}

Summary by_its_fields(const Place& place, unsigned level) {
    const StructField* own = place.as_struct();
    const uint32_t length = own != nullptr ? own->length : 0;
    const auto fields = place.fields();
    Listing listing;
    for (const auto& [name, field] : fields) {
        if (!listing.add(brief_summary_of(field, level + 1),
                         length != 0 ? "" : fmt::format("{} = ", name))) {
            break;
        }
    }
    return listing.between(length != 0 ? fmt::format("Length = {} {{ ", length) : "{ ", " }",
                           length > fields.size());
}

} // namespace

Summary summary_of(const Place& place, unsigned level) {
    const Place it = place.content();
    if (!it) {
        return {it.is_null() ? "null" : "?"};
    }
    if (const Field* scalar = it.as_scalar()) {
        return {scalar_text(it, *scalar)};
    }
    if (it.is_string()) {
        const uint64_t most = level == 0 ? kLongestQuote : kLongestQuote / 4;
        const auto text = it.text(most);
        return text ? quoted(*text, it.length(), most)
                    : Summary{fmt::format("({})", counted(it.length(), "character"))};
    }
    if (level > kDeepestLevel) {
        return {it.address() != 0 ? "" : "{...}", false};
    }
    if (const Known known = by_its_type(it, level)) {
        return *known;
    }
    if (const Known known = by_its_entries(it, level)) {
        return *known;
    }
    return it.address() != 0 ? Summary{"", false} : by_its_fields(it, level);
}

Summary brief_summary_of(const Place& place, unsigned level) {
    const Summary own = summary_of(place, level);
    return own.text.empty() ? Summary{fmt::format("{{{}}}", place.type_name()), false} : own;
}

} // namespace clrscope::heap
