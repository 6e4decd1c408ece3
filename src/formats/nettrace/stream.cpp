// What the blocks hold.

#include "formats/nettrace/stream.h"

namespace clrscope::formats::nettrace {
namespace {

// Events are sorted between sequence points. If a writer sets none, then in pieces of this many.
constexpr size_t kMostHeldEvents = 1'000'000;
constexpr size_t kMostHeldBlocks = 1024;
constexpr size_t kGuid = 16;

enum RowFlag : uint8_t {
    HasKind = 1,
    HasWriter = 2,
    HasThread = 4,
    HasStack = 8,
    HasActivity = 16, // in version 6, labels
    HasRelatedActivity = 32,
    HasSize = 128,
};

enum class ThreadFact : uint8_t { Name = 1, Pid, Tid, Other };

} // namespace

struct Stream::Row {
    uint32_t kind = 0;
    uint32_t sequence = 0;
    uint64_t writer = 0;
    uint64_t thread = 0;
    uint32_t stack = 0;
    uint64_t ticks = 0;
    uint32_t size = 0;
    Bytes payload;

    // What it does not give is as in the row before.
    void read_compressed(ByteReader& in, bool is_version_6) {
        const uint8_t flags = in.byte();
        kind = (flags & HasKind) != 0 ? in.varint32() : kind;
        if ((flags & HasWriter) != 0) {
            sequence += in.varint32();
            writer = in.varint();
            in.varint(); // the processor
        }
        sequence += kind != 0 || is_version_6 ? 1 : 0;
        thread = (flags & HasThread) != 0 ? in.varint() : thread;
        stack = (flags & HasStack) != 0 ? in.varint32() : stack;
        ticks += in.varint();
        if (!is_version_6) {
            in.take(((flags & HasActivity) != 0 ? kGuid : 0) +
                    ((flags & HasRelatedActivity) != 0 ? kGuid : 0));
        } else if ((flags & HasActivity) != 0) {
            in.varint();
        }
        size = (flags & HasSize) != 0 ? in.varint32() : size;
        payload = in.take(size);
    }

    void read_plain(ByteReader& in, bool is_version_6) {
        in.fixed<uint32_t>(); // its size
        kind = in.fixed<uint32_t>() & uint32_t{INT32_MAX};
        sequence = in.fixed<uint32_t>();
        thread = in.fixed<uint64_t>();
        writer = in.fixed<uint64_t>();
        in.fixed<uint32_t>(); // the processor
        stack = in.fixed<uint32_t>();
        ticks = in.fixed<uint64_t>();
        in.take(is_version_6 ? sizeof(uint32_t) : 2 * kGuid);
        payload = in.take(in.fixed<uint32_t>());
        in.take(is_version_6 ? 0 : std::min((0 - in.position()) % 4, in.remaining()));
    }
};

Stream::Stream(Input& input) : input_(&input) {
    read_header();
}

std::span<const Event> Stream::next() {
    events_.clear();
    event_blocks_.clear();
    if (std::exchange(at_sequence_point_, false)) {
        forget_stacks();
    }
    while (ending_ == Ending::None && !at_sequence_point_ && events_.size() < kMostHeldEvents &&
           event_blocks_.size() < kMostHeldBlocks) {
        const auto [kind, content] = take_block();
        if (!read_block(kind, content) && ending_ == Ending::None) {
            ending_ = Ending::Damaged;
        }
    }
    if (!std::ranges::is_sorted(events_, {}, &Event::time)) {
        std::ranges::stable_sort(events_, {}, &Event::time);
    }
    return events_;
}

void Stream::forget_stacks() {
    stacks_.resize(1);
    stack_places_.clear();
    stack_blocks_.clear();
}

bool Stream::read_block(Block kind, Bytes content) {
    ByteReader in(content);
    switch (kind) {
    case Block::Events:
        return read_events(event_blocks_.emplace_back(content.begin(), content.end()));
    case Block::Metadata:
        return read_metadata(in);
    case Block::SequencePoint:
        return read_sequence_point(in);
    case Block::Stacks:
        return read_stacks(ByteReader(stack_blocks_.emplace_back(content.begin(), content.end())));
    case Block::Threads:
        return read_threads(in);
    case Block::RemovedThreads:
        while (!in.at_end()) {
            const uint64_t key = in.varint();
            count_up(sequence_numbers_[key], in.varint32() + 1);
            sequence_numbers_.erase(key);
            thread_places_.erase(key);
        }
        return in.ok();
    default:
        return true;
    }
}

template <class Visit> bool Stream::for_each_row(ByteReader in, const Visit& visit) const {
    const auto header_size = in.fixed<uint16_t>();
    const bool is_compressed = (in.fixed<uint16_t>() & 1U) != 0;
    in.take(header_size - 2 * sizeof(uint16_t));
    const bool is_version_6 = header_.version >= 6;
    for (Row row; !in.at_end();) {
        if (is_compressed) {
            row.read_compressed(in, is_version_6);
        } else {
            row.read_plain(in, is_version_6);
        }
        if (!in.ok() || !visit(row)) {
            return false;
        }
    }
    return in.ok();
}

bool Stream::count_up(uint32_t& last, uint32_t number) {
    // It goes back where a new thread has the id of an old one.
    const auto missing = static_cast<int32_t>(number - last - 1);
    lost_ += static_cast<uint64_t>(std::max(missing, 0));
    last = number;
    return missing > 0;
}

uint32_t Stream::thread_at(uint64_t key) {
    const auto [place, is_new] = thread_places_.try_emplace(key, threads_.size());
    if (is_new) {
        threads_.push_back({header_.pid, static_cast<uint32_t>(key), ""});
    }
    return place->second;
}

bool Stream::read_events(Bytes content) {
    // Most rows share these with the one before.
    std::optional<Row> before;
    Event event;
    uint32_t* sequence = nullptr;
    return for_each_row(ByteReader(content), [&](const Row& row) {
        if (!before || row.kind != before->kind) {
            const auto found = kind_places_.find(row.kind);
            if (found == kind_places_.end()) {
                return false;
            }
            event.kind = found->second;
        }
        if (!before || row.stack != before->stack) {
            const auto found = stack_places_.find(row.stack);
            event.stack = found != stack_places_.end() ? found->second : 0;
        }
        if (!before || row.thread != before->thread) {
            event.thread = thread_at(row.thread);
        }
        if (sequence == nullptr || row.writer != before->writer) {
            sequence = &sequence_numbers_[row.writer];
        }
        event.follows_loss = count_up(*sequence, row.sequence);
        event.time = header_.duration_of(elapsed(header_.start_ticks, row.ticks));
        event.payload = row.payload;
        events_.push_back(event);
        before = row;
        return true;
    });
}

bool Stream::read_metadata(ByteReader in) {
    const auto add = [&](uint32_t key, Kind kind) {
        kind_places_[key] = static_cast<uint32_t>(kinds_.size());
        kinds_.push_back(std::move(kind));
    };
    if (header_.version < 6) {
        return for_each_row(in, [&](const Row& row) {
            ByteReader fields(row.payload);
            const auto key = fields.fixed<uint32_t>();
            const std::string provider = wide_text(fields);
            const Bytes rest = row.payload.subspan(fields.position());
            const auto id = fields.fixed<uint32_t>();
            add(key, {provider, id, read_event_kind(provider, id, rest, header_.pointer_size)});
            return fields.ok();
        });
    }
    for (in.take(in.fixed<uint16_t>()); !in.at_end();) {
        ByteReader row(in.take(in.fixed<uint16_t>()));
        const uint32_t key = row.varint32();
        const std::string provider(row.text());
        const uint32_t id = row.varint32();
        if (!row.ok()) {
            return false;
        }
        add(key, {provider, id, read_event_kind_6(provider, id, row, header_.pointer_size)});
    }
    return in.ok();
}

bool Stream::read_stacks(ByteReader in) {
    auto key = in.fixed<uint32_t>();
    for (auto count = in.fixed<uint32_t>(); count > 0 && in.ok(); --count) {
        stack_places_[key++] = static_cast<uint32_t>(stacks_.size());
        stacks_.push_back(in.take(in.fixed<uint32_t>()));
    }
    return in.ok();
}

bool Stream::read_sequence_point(ByteReader in) {
    constexpr uint32_t kForgetThreads = 1;
    constexpr uint32_t kForgetKinds = 2;
    const bool is_version_6 = header_.version >= 6;
    at_sequence_point_ = true;
    in.fixed<uint64_t>(); // its time
    const uint32_t flags = is_version_6 ? in.fixed<uint32_t>() : 0;
    for (auto count = in.fixed<uint32_t>(); count > 0 && in.ok(); --count) {
        uint32_t& last = sequence_numbers_[is_version_6 ? in.varint() : in.fixed<uint64_t>()];
        const uint32_t reached = is_version_6 ? in.varint32() : in.fixed<uint32_t>();
        if (uint32_t own = last; in.ok() && count_up(own, reached + 1)) {
            last = reached;
        }
    }
    if ((flags & kForgetThreads) != 0) {
        thread_places_.clear();
        sequence_numbers_.clear();
    }
    if ((flags & kForgetKinds) != 0) {
        kind_places_.clear();
    }
    return in.ok();
}

bool Stream::read_threads(ByteReader in) {
    while (!in.at_end()) {
        ByteReader row(in.take(in.fixed<uint16_t>()));
        thread_places_[row.varint()] = static_cast<uint32_t>(threads_.size());
        Thread& thread = threads_.emplace_back(Thread{header_.pid, 0, ""});
        for (auto fact = ThreadFact::Name; !row.at_end() && fact <= ThreadFact::Other;) {
            fact = row.fixed<ThreadFact>();
            if (fact == ThreadFact::Name) {
                thread.name = row.text();
            } else if (fact == ThreadFact::Pid || fact == ThreadFact::Tid) {
                (fact == ThreadFact::Pid ? thread.pid : thread.tid) =
                    static_cast<uint32_t>(row.varint());
            } else if (fact == ThreadFact::Other) {
                row.text();
                row.text();
            }
        }
        if (!row.ok()) {
            return false;
        }
    }
    return in.ok();
}

} // namespace clrscope::formats::nettrace
