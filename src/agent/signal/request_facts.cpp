#include "agent/signal/request_facts.h"

#include "agent/own_process.h"
#include "agent/signal/async_locals.h"

namespace clrscope::agent {
namespace {

constexpr size_t kWord = sizeof(Address);

uint64_t hexadecimal(std::u16string_view digits, size_t first) {
    constexpr size_t kDigits = 16;
    uint64_t value = 0;
    for (size_t at = first; at < first + kDigits && first + kDigits <= digits.size(); ++at) {
        value = (value << 4U) | ((digits[at] + (digits[at] > u'9' ? 9U : 0U)) & 0xFU);
    }
    return value;
}

uint64_t span_of(ObjectReader& objects, Address activity) {
    return hexadecimal(objects.text(objects.field(activity, Field::ActivitySpan), 16), 0);
}

// Returns the new length.
size_t append(wire::RequestFacts& facts, size_t length, std::u16string_view text) {
    for (size_t at = 0; at < text.size() && length < facts.name.size(); ++at) {
        facts.name[length++] = text[at] != 0 ? text[at] : u'\uFFFD';
    }
    return length;
}

} // namespace

std::optional<Address> current_activity(ObjectReader& objects, Address execution_context,
                                        Address key) {
    if (!objects.source().shapes.knows(Role::Activity)) {
        return 0;
    }
    const auto locals = async_locals_of(objects, execution_context);
    for (size_t index = 0; locals && index < locals->count; ++index) {
        const auto value = [&] { return objects.window().get(locals->value_place(index)); };
        if (key != 0 && objects.window().get(locals->key_place(index)) == key) {
            return value();
        }
        // The key is made with the first Activity, if ever, and is learnt a moment later.
        if (key == 0 && objects.as(Role::Activity, value()) != 0) {
            return std::nullopt;
        }
    }
    return locals && locals->is_whole ? std::optional(Address{0}) : std::nullopt;
}

void read_ids(ObjectReader& objects, Address activity, wire::RequestFacts& facts) {
    // They are made as it starts, which is just after it.
    objects.window().expect_run(activity);
    objects.window().expect(std::array{objects.field(activity, Field::ActivitySpan),
                                       objects.field(activity, Field::ActivityTrace)});
    facts.span = span_of(objects, activity);
    const auto trace = objects.text(objects.field(activity, Field::ActivityTrace), 32);
    facts.trace = {hexadecimal(trace, 0), hexadecimal(trace, 16)};
}

void describe_activity(ObjectReader& objects, Address activity, ContextSource::Activity& out) {
    constexpr size_t kDeepest = 64;
    wire::RequestFacts& facts = out.facts;
    out.span = span_of(objects, activity);
    for (size_t depth = 0; depth < kDeepest; ++depth) {
        const Address parent = objects.field(activity, Field::ActivityParent);
        if (objects.as(Role::Activity, parent) == 0) {
            break;
        }
        activity = parent;
    }
    out.outermost = activity;
    facts = {};
    read_ids(objects, activity, facts);
    append(facts, 0, objects.text(objects.field(activity, Field::ActivityName), facts.name.size()));
}

// The field is the last of a generic class, which no name leads to before an object is met.
Address host_context_of(ObjectReader& objects, Address connection) {
    constexpr size_t kLastFields = 3;
    const size_t end = objects.size_of(connection) - kWord;
    auto& known = objects.source().beyond_connections;
    auto& [last_host, last_feature, last_active] = known[mix_bits(connection) % known.size()];
    objects.window().expect(std::array{connection + end - kLastFields * kWord,
                                       objects.place_of(connection, Field::ConnectionEndpoint),
                                       objects.place_of(connection, Field::ConnectionMethod),
                                       last_host.load(), last_feature.load(), last_active.load()});
    for (size_t back = 1; back <= kLastFields; ++back) {
        if (const Address host =
                objects.as(Role::HostContext, objects.at(connection, end - back * kWord))) {
            const Address feature = objects.field(host, Field::HostActivityFeature);
            if (host != last_host || feature != last_feature) {
                last_host = host;
                last_feature = feature;
                last_active = objects.place_of(objects.field(host, Field::HostHttpContext),
                                               Field::HttpIsActive);
            }
            return host;
        }
    }
    return 0;
}

std::optional<Route> describe_request(ObjectReader& objects, Address connection,
                                      wire::RequestFacts& facts) {
    const Address host = host_context_of(objects, connection);
    const Address endpoint = objects.field(connection, Field::ConnectionEndpoint);
    facts = {.start = time_of_timestamp(objects.field<uint64_t>(host, Field::HostStart))};
    const Address activity =
        objects.field(objects.field(host, Field::HostActivityFeature), Field::FeatureActivity);
    // One that began before the recording has no start.
    if (facts.start == 0 && activity == 0 &&
        (endpoint == 0 || objects.field(host, Field::HostHttpContext) == 0)) {
        return std::nullopt;
    }
    return Route{endpoint, objects.field(connection, Field::ConnectionMethod), activity};
}

bool name_endpoint(ObjectReader& objects, const Route& source, wire::RequestFacts& facts) {
    const Address endpoint = source.endpoint;
    constexpr size_t kLongestMethod = 16;
    const size_t longest = facts.name.size();
    const Role role = objects.shape_of(endpoint).role;
    if (role != Role::Endpoint && role != Role::RouteEndpoint) {
        return false;
    }
    size_t length = append(facts, 0, objects.text(source.method, kLongestMethod));
    length = append(facts, length, length != 0 ? u" " : u"");
    const Address route =
        role == Role::RouteEndpoint
            ? objects.field(objects.field(endpoint, Field::EndpointPattern), Field::PatternText)
            : 0;
    std::u16string_view text = objects.text(route, longest);
    // One such route serves many actions.
    if (route == 0 || text.find(u"{controller") != text.npos ||
        text.find(u"{action") != text.npos) {
        text = objects.text(objects.field(endpoint, Field::EndpointName), longest);
    } else if (!text.starts_with(u'/')) {
        length = append(facts, length, u"/");
    }
    append(facts, length, text);
    return route != 0 && !text.empty();
}

} // namespace clrscope::agent
