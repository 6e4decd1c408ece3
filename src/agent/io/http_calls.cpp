#include "agent/io/http_calls.h"

#include "clr/bcl/diagnostics.h"

namespace clrscope::agent {
namespace {

// The first two are alike in all four providers.
constexpr uint32_t kStartEvent = 1;
constexpr uint32_t kStopEvent = 2;
constexpr uint32_t kRequestFailedEvent = 3;
constexpr uint32_t kLeftQueueEvent = 6;

// Of the task library. It brings no event, and turns activity ids on.
constexpr std::string_view kTaskLibrary = "System.Threading.Tasks.TplEventSource";
constexpr uint64_t kFlowActivityIds = 0x80;

uint64_t key_of_activity(const clr::Guid* activity) {
    std::array<uint64_t, 2> halves{};
    if (activity != nullptr) {
        std::memcpy(halves.data(), activity, sizeof halves);
    }
    const uint64_t low = mix_bits(halves[0]) ^ mix_bits(~halves[1]);
    const uint64_t high = mix_bits(halves[1] + low) ^ mix_bits(~halves[0]);
    return (halves[0] | halves[1]) != 0 ? io_key(KeyOrigin::Activity, (high << 28U) ^ low) : 0;
}

// Up to its query.
std::u16string_view path_in(Bytes payload) {
    constexpr size_t kEnough = 64;
    ByteReader fields(payload);
    take_wide_text(fields); // scheme
    take_wide_text(fields); // host
    fields.fixed<int32_t>();
    const Bytes bytes = take_wide_text(fields);
    const std::u16string_view path(reinterpret_cast<const char16_t*>(bytes.data()),
                                   std::min(bytes.size() / 2, kEnough));
    return path.substr(0, path.find(u'?'));
}

} // namespace

HttpCalls::HttpCalls(const FeatureContext& context, Contexts* contexts)
    : context_(context), contexts_(contexts), notes_(context),
      http_(context.runtime, "System.Net.Http"),
      parts_{{{context.runtime, "System.Net.NameResolution"},
              {context.runtime, "System.Net.Sockets"},
              {context.runtime, "System.Net.Security"}}} {}

void HttpCalls::add_needs(Needs& needs) const {
    needs.events(kTaskLibrary, kFlowActivityIds, clr::kInformational);
    needs.events(http_.name(), kUnusedKeyword, clr::kInformational);
    for (const LastingProvider& part : parts_) {
        needs.events(part.name(), kUnusedKeyword, clr::kInformational);
    }
}

// While any event of the task library is on, every await is slower. The ids stay on without it.
bool HttpCalls::take_need_for_other_events() {
    ManagedObjects& objects = *context_.objects;
    if (is_tracking_ || !objects.begin()) {
        return false;
    }
    is_tracking_ =
        objects.static_field(bcl::kActivityTracker)[bcl::kTrackerCurrent] && objects.is_valid();
    return is_tracking_;
}

void HttpCalls::change_events() {
    context_.subscriptions->remove_one(context_.slot, kTaskLibrary, kFlowActivityIds);
}

void HttpCalls::on_event(const Event& event) {
    if (event.is_runtimes_own || event.id > kLeftQueueEvent) {
        return;
    }
    if (http_.has_sent(event)) {
        return on_http_event(event);
    }
    for (size_t index = 0; index < parts_.size() && event.id <= kStopEvent; ++index) {
        if (!parts_[index].has_sent(event)) {
            continue;
        }
        if (event.id == kStopEvent) {
            notes_.step(wire::IoStep::Succeeded, key_of_activity(event.activity));
        } else if (event.id == kStartEvent) {
            notes_.start({static_cast<wire::Io>(static_cast<size_t>(wire::Io::Dns) + index),
                          key_of_activity(event.activity), key_of_activity(event.related_activity)},
                         {});
        }
    }
}

void HttpCalls::on_http_event(const Event& event) {
    const uint64_t key = key_of_activity(event.activity);
    if (event.id == kStartEvent && key == 0) {
        notes_.count_loss();
    } else if (event.id == kStartEvent) {
        const uint64_t method = method_of(event);
        notes_.start({wire::Io::Http, key, key_of_activity(event.related_activity), method},
                     event.payload);
    } else if (event.id == kStopEvent) {
        notes_.step(wire::IoStep::HttpStopped, key);
    } else if (event.id == kRequestFailedEvent) {
        notes_.step(wire::IoStep::WillFail, key);
    } else if (event.id == kLeftQueueEvent) {
        const auto milliseconds = ByteReader(event.payload).fixed<double>();
        notes_.step(wire::IoStep::LeftQueue, key,
                    static_cast<uint64_t>(std::max(milliseconds, 0.) * kMillisecond));
    }
}

// The event does not tell it. The request is the nearest one with the event's path above the frames
// that write the event, which can hold stale words. The activity id lies in one of those.
uint64_t HttpCalls::method_of(const Event& event) {
    constexpr size_t kBatch = 8;
    constexpr size_t kLongestUri = 180;
    const std::u16string_view path = path_in(event.payload);
    contexts_->wait_for_class(Role::HttpRequest);
    uint64_t method = 0;
    const auto read = [&](ContextReader& reader, const unwind::StackView& stack) {
        ObjectReader& objects = reader.objects();
        Address found = 0;
        const auto consider = [&](Address, Address object, const Shape& shape) {
            if (shape.role != Role::HttpRequest) {
                return true;
            }
            const Address uri =
                objects.field(objects.field(object, Field::RequestUri), Field::UriText);
            const bool fits =
                objects.text(uri, kLongestUri).find(path) != std::u16string_view::npos;
            found = fits || found == 0 ? object : found;
            return !fits;
        };
        if (const Address id = address_of(event.activity);
            id - stack.low() < stack.bytes().size()) {
            reader.search({}, stack.from(id), kBatch, consider);
        }
        if (found == 0) {
            reader.search({}, stack, kBatch, consider);
        }
        const auto text = objects.text(
            objects.field(objects.field(found, Field::RequestMethod), Field::MethodText),
            sizeof method);
        method = 0;
        for (size_t index = 0; index < text.size(); ++index) {
            method |= (uint64_t{text[index]} & UINT8_MAX) << (CHAR_BIT * index);
        }
        return true;
    };
    return contexts_->read_surely(read, [](const Context&) { return true; }) ? method : 0;
}

} // namespace clrscope::agent
