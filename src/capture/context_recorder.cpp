#include "capture/context_recorder.h"

#include "base/short_text.h"

namespace clrscope::capture {
namespace {

using namespace profile;

// What a hash table of a few MB holds.
constexpr size_t kMostKnown = 57'000;
// It tells nothing of the endpoint.
constexpr std::string_view kActivityOfRequest = "Microsoft.AspNetCore.Hosting.HttpRequestIn";

std::string name_of(const wire::RequestFacts& facts) {
    const std::string name(
        ShortText<1023>().append_utf16({facts.name.data(), facts.name.size()}).view());
    return name != kActivityOfRequest ? name : "";
}

} // namespace

ContextRecorder::Known& ContextRecorder::known(const wire::RequestFacts& facts) {
    if (recent_.size() >= kMostKnown) {
        // One that goes on is soon met again.
        older_ = std::exchange(recent_, {});
    }
    const std::string name = name_of(facts);
    const uint64_t key = facts.span != 0    ? facts.span
                         : facts.start != 0 ? facts.start
                                            : absl::HashOf(name);
    const auto [place, is_new] = recent_.try_emplace(key);
    Known& own = place->second;
    if (const auto old = is_new ? older_.find(key) : older_.end(); old != older_.end()) {
        own = old->second;
    }
    own.row.process = parts_.process;
    own.row.trace_high = facts.trace[0];
    own.row.trace_low = facts.trace[1];
    if (!own.is_named) {
        own.row.endpoint =
            parts_.builder->text(name.empty() ? std::string(kUnfinishedEndpoint) : name);
        own.is_named = !name.empty();
    }
    return own;
}

RequestId ContextRecorder::request_of(const wire::RequestFacts& facts) {
    Known& own = known(facts);
    if (own.id == RequestId::None || (own.is_named && !own.is_name_written)) {
        own.id = parts_.builder->writer().put(own.id, own.row);
        own.is_name_written = own.is_named;
    }
    return own.id;
}

void ContextRecorder::on_request_end(const RawContext& context, ByteReader& fields) {
    const Nanos end = fields.varint();
    if (context.requests.empty()) {
        return;
    }
    const wire::RequestFacts& facts = context.requests[0];
    Known& own = known(facts);
    if (!own.is_named) {
        own.row.endpoint = parts_.builder->text(std::string(kNoRoute));
    }
    own.is_named = own.is_name_written = own.row.is_timed = true;
    own.row.start = parts_.local_time(facts.start);
    own.row.duration = elapsed(facts.start, end);
    own.id = parts_.builder->writer().put(own.id, own.row);
}

ScopeId ContextRecorder::scope_of(const RawContext* context) {
    return !scopes_             ? ScopeId::None
           : context == nullptr ? scopes_->unread()
                                : scopes_->id_of(context->scope_text());
}

Context ContextRecorder::request_context_of(const LogicalStacks::Result& chain,
                                            const RawContext* context) {
    if (!parts_.sampling->has(wire::kRequests)) {
        return {};
    }
    if (context == nullptr) {
        if (unread_ == RequestId::None) {
            unread_ = parts_.builder->writer().put(
                unread_,
                Request{parts_.process, parts_.builder->text(std::string(kUnreadEndpoint))});
        }
        return {StackId::Empty, unread_};
    }
    const wire::RequestFacts* facts = chain.request != nullptr ? chain.request
                                      : context->activity != 0
                                          ? &context->requests[context->activity - 1]
                                          : nullptr;
    return facts != nullptr ? Context{StackId::Empty, request_of(*facts),
                                      context->span != 0 ? context->span : facts->span}
                            : Context{};
}

StackId ContextRecorder::with_context(StackId stack, const LogicalStacks::Frames& frames,
                                      bool is_blocked) {
    RecordingBuilder& builder = *parts_.builder;
    const std::vector<LocationId> physical = frames.whole();
    const LogicalStacks::Result none;
    const LogicalStacks::Result& chain =
        parts_.sampling->has(wire::kContexts | wire::kRequests) ? logical_.of_thread(frames) : none;
    // A thread that a request has started keeps its Activity, and can be idle for good.
    const RawContext* raw = frames.context;
    const bool is_idle_heir = is_blocked && raw != nullptr && !chain.has_root &&
                              chain.request == nullptr && raw->activity != 0 &&
                              name_of(raw->requests[raw->activity - 1]).empty();
    Context context = is_idle_heir ? Context{} : request_context_of(chain, raw);
    context.scope = scope_of(raw);
    request_start_ = chain.request != nullptr ? parts_.local_time(chain.request->start) : 0;
    if (parts_.sampling->has(wire::kContexts) && !std::ranges::equal(chain.locations, physical)) {
        context.logical = builder.stack(chain.locations);
    }
    if (context == Context{}) {
        return stack;
    }
    if (variants_.size() >= kMostKnown) {
        variants_.clear();
    }
    StackId fresh = StackId::Empty;
    StackId& place = context.request == RequestId::None
                         ? variants_[{stack, context.logical, context.scope}]
                         : fresh;
    return place = place != StackId::Empty ? place : builder.variant(physical, context);
}

void ContextRecorder::on_queued(ByteReader& fields) {
    const Nanos time = parts_.local_time(fields.varint());
    const Nanos weight = fields.varint();
    const auto facts = ByteReader(fields.blob()).fixed<wire::RequestFacts>();
    parts_.builder->writer().add(QueuedWork{time, parts_.process, request_of(facts), weight});
}

void ContextRecorder::on_await(ThreadId thread, const RawContext& raw, ByteReader& fields) {
    RecordingBuilder& builder = *parts_.builder;
    const Nanos end = parts_.local_time(fields.varint());
    const Nanos duration = fields.varint();
    const uint32_t count = fields.varint32();
    const LogicalStacks::Result& chain = logical_.of_await(raw);
    Context context = request_context_of(chain, &raw);
    context.scope = scope_of(&raw);
    const StackId stack = context == Context{} ? builder.stack(chain.locations)
                                               : builder.variant(chain.locations, context);
    builder.writer().add(kAwaitsMetric, {end, std::min(duration, end), stack, thread, count, true});
}

} // namespace clrscope::capture
