#include "capture/call_recorder.h"

#include "base/latency.h"
#include "profile/calls.h"

namespace clrscope::capture {

using namespace profile;

void CallRecorder::on_hook(ByteReader& fields) {
    const uint64_t hook = fields.varint();
    symbols::Function& function = hooks_[hook];
    function = context_.stacks->code().method_of(fields.varint())->function;
    function.name += fields.varint() != 0 ? kStepSuffix : "";
    if (fields.varint() != 0) {
        maybe_inlined_.push_back(hook);
    }
}

void CallRecorder::on_hooking(ByteReader& fields) {
    Hooking hooking{fields.varint(), fields.varint(), fields.varint(), {}};
    while (hooking.unhooked.size() < wire::kUnhookedKinds) {
        hooking.unhooked.push_back({fields.varint(), std::string(fields.text())});
    }
    for (ByteReader stopped(fields.blob()); !stopped.at_end();) {
        hooking.stopped.push_back(hooks_[stopped.varint()].name);
    }
    for (const uint64_t hook : maybe_inlined_) {
        if (!locations_.contains(hook) && hooking.unseen.count++ == 0) {
            hooking.unseen.first = hooks_[hook].name;
        }
    }
    if (hooking != written_) {
        written_ = std::move(hooking);
        context_.builder->writer().update(process_, written_);
    }
}

LocationId CallRecorder::location_of(uint64_t hook) {
    const auto [place, is_new] = locations_.try_emplace(hook);
    if (is_new) {
        place->second = context_.builder->location(hooks_[hook]);
    }
    return place->second;
}

void CallRecorder::on_calls(const Note& note, ByteReader& fields) {
    RecordingBuilder& builder = *context_.builder;
    auto& stacks = stacks_[note.thread];
    for (ByteReader rows(note.blob); !rows.at_end();) {
        const uint64_t node = rows.varint();
        const uint64_t parent = rows.varint();
        const LocationId method = location_of(rows.varint());
        if (!stacks.contains(node)) {
            const auto known = stacks.find(parent);
            const StackId caller =
                known != stacks.end() ? known->second
                : parent == 0         ? StackId::Empty
                                      : builder.stack(std::array{builder.marker(kTruncatedMarker)});
            stacks[node] = builder.under(caller, method);
        }
        const uint64_t calls = rows.varint();
        const auto count = static_cast<uint32_t>(std::min<uint64_t>(calls, UINT32_MAX));
        if (calls != 0) {
            builder.writer().add(kCallsMetric,
                                 {note.time, calls, stacks[node], note.thread, count});
        }
        builder.writer().add(kCallTimeMetric,
                             {note.time, rows.varint(), stacks[node], note.thread, count});
    }
    if (fields.varint() != 0) {
        stacks_.erase(note.thread);
    }
}

void CallRecorder::on_times(const Note& note) {
    for (ByteReader rows(note.blob); !rows.at_end();) {
        CallTimes row{
            note.time,     note.thread, location_of(rows.varint()), rows.varint(), rows.varint(),
            rows.varint(), {}};
        for (size_t count = rows.count(); count > 0; --count) {
            row.buckets.push_back(
                {static_cast<uint32_t>(rows.varint() % kLatencyBuckets), rows.varint()});
        }
        context_.builder->writer().add(row);
    }
}

} // namespace clrscope::capture
