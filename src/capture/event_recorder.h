#pragma once

#include "capture/note.h"
#include "capture/sampling.h"
#include "formats/counter_events.h"

namespace clrscope::capture {

// The log of the events of the providers that were asked for, in one process.
class EventRecorder {
public:
    EventRecorder(RecordingBuilder& builder, const Sampling& sampling)
        : builder_(&builder), providers_(sampling.providers), during_(sampling.during),
          is_paused_(!during_.empty()) {
        constexpr std::string_view kKey = "RefreshInterval=";
        for (const Provider& provider : providers_) {
            if (const size_t at = provider.arguments.find(kKey); at != std::string::npos) {
                interval_ =
                    std::max(std::strtod(&provider.arguments[at + kKey.size()], nullptr), 0.1);
            }
        }
    }

    void on_kind(const Note& note, ByteReader& fields) {
        const uint64_t kind = fields.varint();
        if (const uint64_t provider = fields.varint(); provider < providers_.size()) {
            kinds_[kind] =
                formats::read_event_kind(providers_[provider].name, fields.varint32(), note.blob);
        }
    }

    void on_event(const Note& note, ByteReader& fields) {
        const auto kind = kinds_.find(fields.varint());
        if (kind == kinds_.end()) {
            return;
        }
        if (const std::string_view name = kind->second.name;
            !during_.empty() && name.starts_with(during_)) {
            const std::string_view ending = name.substr(during_.size());
            is_paused_ = ending == "Stop" || (is_paused_ && ending != "Start");
        }
        builder_->event(note.time, note.thread, kind->second.name,
                        formats::payload_text(kind->second, note.blob));
        for (const auto& reading : formats::counter_readings(kind->second, note.blob, interval_)) {
            builder_->writer().add(profile::Counter{
                note.time, note.thread, builder_->text(reading.name), builder_->text(reading.unit),
                std::bit_cast<uint64_t>(reading.value)});
        }
    }

    // Samples do not count now: see Sampling::during.
    bool is_paused() const { return is_paused_; }

private:
    RecordingBuilder* builder_;
    std::vector<Provider> providers_;
    std::string during_;
    bool is_paused_;
    double interval_ = 1; // of meters, in seconds
    absl::flat_hash_map<uint64_t, formats::EventKind> kinds_;
};

} // namespace clrscope::capture
