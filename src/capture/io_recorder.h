#pragma once

#include "capture/note.h"
#include "capture/redaction.h"

namespace clrscope::capture {

// Pairs the starts and the ends of one process's outgoing operations.
class IoRecorder {
public:
    IoRecorder(const ProcessContext& context, bool keeps_literals)
        : context_(context), keeps_literals_(keeps_literals) {}

    void on_start(const Note& note, ByteReader& fields);
    void on_step(const Note& note, ByteReader& fields);
    // `start` is in the recording's time.
    void on_file(const Note& note, wire::Io io, Nanos start, ByteReader& fields);
    // Ends the queries whose readers have been open for too long to be part of them.
    void give_up(Nanos now);
    void finish(Nanos now);

private:
    struct Open {
        profile::Operation row;
        wire::Io io{};
        Address stack_pointer = 0;
        uint64_t parent = 0;
        Nanos returned = 0; // of a query
        bool may_be_outer = false;
        bool are_connects_unseen = false;
        std::vector<uint64_t> parts = {};
    };
    struct Part {
        uint64_t whole = 0;
        Nanos profile::Operation::* sum = nullptr;
        Nanos start = 0;
    };
    using Opens = absl::flat_hash_map<uint64_t, Open>;

    profile::LocationId label(profile::IoKind kind, const std::string& text);
    profile::LocationId label_of(wire::Io io, const Note& note, uint64_t detail);
    std::string http_text(Bytes payload, uint64_t method);
    void start_part(wire::Io io, const Note& note, uint64_t key, uint64_t parent);
    Opens::iterator open_for_connect(wire::Io io, const Note& note);
    Opens::iterator http_request(uint64_t key);
    void on_end(Opens::iterator open, uint64_t key, Nanos time);
    void write(Opens::iterator open, Nanos end);
    void give_back(uint64_t key, Nanos time);

    ProcessContext context_;
    bool keeps_literals_;
    PathTemplates paths_;
    Opens open_;
    absl::flat_hash_map<uint64_t, Part> parts_;
    absl::flat_hash_map<uint64_t, profile::Operation> held_;
    absl::flat_hash_map<uint64_t, uint32_t> pools_;
    absl::flat_hash_map<uint64_t, profile::LocationId> by_raw_text_; // by its hash
    std::array<absl::flat_hash_map<std::string, profile::LocationId>, profile::kIoKindNames.size()>
        labels_;
};

} // namespace clrscope::capture
