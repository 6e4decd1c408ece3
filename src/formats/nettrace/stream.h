#pragma once

// The container of a .nettrace file, in format versions 4, 5 and 6.

#include "base/clock.h"
#include "formats/event_kind.h"
#include "formats/input.h"

#include <absl/container/flat_hash_map.h>

#include <deque>

namespace clrscope::formats::nettrace {

constexpr std::string_view kMagic = "Nettrace";

struct Header {
    uint32_t version = 0;
    Nanos unix_start = 0;
    uint64_t start_ticks = 0;
    uint64_t ticks_per_second = 0;
    uint32_t pointer_size = 0;
    uint32_t pid = 0;
    uint64_t sampling_rate = 0; // as the writer states it

    Nanos duration_of(uint64_t ticks) const;
};

struct Kind {
    std::string provider;
    uint32_t id = 0;
    EventKind described;
};

struct Thread {
    uint32_t pid = 0;
    uint32_t tid = 0;
    std::string name;
};

// Its numbers are places in the stream's lists.
struct Event {
    Nanos time = 0;
    Bytes payload;
    uint32_t kind = 0;
    uint32_t thread = 0;
    uint32_t stack = 0;
    bool follows_loss = false; // of events from the thread that wrote it
};

enum class Ending : uint8_t { None, Whole, Cut, Damaged };

class Stream {
public:
    explicit Stream(Input& input);

    // Reads on, and gives events in the order of time. They and their stacks are valid until the
    // next call.
    std::span<const Event> next();

    const Header& header() const { return header_; }
    Ending ending() const { return ending_; }
    uint64_t block_position() const { return block_position_; }
    uint64_t lost() const { return lost_; }

    // These two lists only grow.
    const std::deque<Kind>& kinds() const { return kinds_; }
    const std::deque<Thread>& threads() const { return threads_; }
    // Addresses, innermost first. The first stack is empty.
    const std::vector<Bytes>& stacks() const { return stacks_; }

private:
    // The numbers of version 6.
    enum class Block : uint8_t {
        End,
        Trace,
        Events,
        Metadata,
        SequencePoint,
        Stacks,
        Threads,
        RemovedThreads,
        Other,
    };
    struct Row;

    // In framing.cpp.
    void read_header();
    void read_trace(ByteReader& in);
    // The content is shorter than it should be if the file ends in it.
    std::pair<Block, Bytes> take_block();
    std::pair<Block, Bytes> take_object();
    bool take_whole(size_t size, Bytes& bytes);

    bool read_block(Block kind, Bytes content);
    template <class Visit> bool for_each_row(ByteReader in, const Visit& visit) const;
    bool read_events(Bytes content);
    bool read_metadata(ByteReader in);
    bool read_stacks(ByteReader in);
    bool read_sequence_point(ByteReader in);
    bool read_threads(ByteReader in);
    uint32_t thread_at(uint64_t key);
    // Returns whether events were lost.
    bool count_up(uint32_t& last, uint32_t number);
    void forget_stacks();

    Input* input_;
    Header header_;
    Ending ending_ = Ending::None;
    uint64_t block_position_ = 0;
    uint64_t lost_ = 0;
    bool at_sequence_point_ = false;

    std::deque<Kind> kinds_;
    std::deque<Thread> threads_;
    std::vector<Bytes> stacks_{1};
    std::vector<Event> events_;
    std::vector<std::vector<uint8_t>> event_blocks_;
    std::vector<std::vector<uint8_t>> stack_blocks_;
    absl::flat_hash_map<uint32_t, uint32_t> kind_places_;
    absl::flat_hash_map<uint64_t, uint32_t> thread_places_;
    absl::flat_hash_map<uint32_t, uint32_t> stack_places_;
    absl::flat_hash_map<uint64_t, uint32_t> sequence_numbers_; // by the thread that writes
};

} // namespace clrscope::formats::nettrace
