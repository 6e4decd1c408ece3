#pragma once

#include "capture/note.h"
#include "capture/sampling.h"
#include "formats/event_payload.h"

namespace clrscope::capture {

// The log of the events of the providers that were asked for, in one process.
class EventRecorder {
public:
    EventRecorder(RecordingBuilder& builder, std::vector<Provider> providers)
        : builder_(&builder), providers_(std::move(providers)) {}

    void on_kind(const Note& note, ByteReader& fields) {
        const uint64_t kind = fields.varint();
        if (const uint64_t provider = fields.varint(); provider < providers_.size()) {
            kinds_[kind] =
                formats::read_event_kind(providers_[provider].name, fields.varint32(), note.blob);
        }
    }

    void on_event(const Note& note, ByteReader& fields) {
        if (const auto kind = kinds_.find(fields.varint()); kind != kinds_.end()) {
            builder_->event(note.time, note.thread, kind->second.name,
                            formats::payload_text(kind->second, note.blob));
        }
    }

private:
    RecordingBuilder* builder_;
    std::vector<Provider> providers_;
    absl::flat_hash_map<uint64_t, formats::EventKind> kinds_;
};

} // namespace clrscope::capture
