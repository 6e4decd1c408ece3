#pragma once

#include "formats/etl/record.h"
#include "formats/input.h"

#include <functional>

namespace clrscope::formats::etl {

bool looks_like_etl(Bytes start);

// The events of one or several .etl files. Each processor fills buffers of its own, so a file is
// not in the order of time, and what explains an event can come at its very end. The buffers are
// therefore kept, compressed if they are many, for a second reading.
class Trace {
public:
    using Visit = std::function<void(const Record&)>;

    explicit Trace(bool salvages) : salvages_(salvages) {}

    // Visits its events in the order of the file, without their `time`. `name` is for messages.
    void add_file(Input& input, const std::string& name, const Visit& visit);
    // After the last file.
    void in_order_of_time(const Visit& visit) const;

    Nanos time_of(uint64_t ticks) const;
    Nanos unix_start() const { return unix_start_; }
    Nanos end() const { return time_of(last_ticks_); }
    uint32_t pointer_size() const { return first_.pointer_size; }
    uint64_t lost_events() const { return lost_events_; }
    uint64_t lost_buffers() const { return lost_buffers_; }
    bool is_whole() const { return is_whole_; }

private:
    struct Header {
        uint32_t pointer_size = 0;
        uint32_t clock = 0;
        uint64_t ticks_per_second = 0;
        uint64_t ticks = 0;
        uint64_t start = 0; // the same moment, and the next two, as a FILETIME
        uint64_t boot = 0;
        uint64_t end = 0;
        uint32_t buffers = 0;
        bool is_circular = false;
    };
    enum class Packing : uint8_t { None, Xpress, Zstd };
    struct Buffer {
        std::vector<uint8_t> bytes;
        Packing packing = Packing::None;
        uint32_t size = 0;
        uint64_t first_ticks = 0;
    };
    enum class Step : uint8_t { Read, End, Cut, Damaged };

    static Step read_buffer(Input& input, Buffer& buffer);
    // Empty if it is damaged. It may be in `room`.
    static Bytes unpacked(const Buffer& buffer, std::vector<uint8_t>& room);
    Header read_header(const Record& record, const std::string& name);
    void keep(Buffer buffer, std::span<const Record> records);

    bool salvages_;
    Header first_;
    std::vector<Buffer> buffers_;
    uint64_t kept_bytes_ = 0;
    uint64_t start_ticks_ = UINT64_MAX;
    uint64_t last_ticks_ = 0;
    Nanos unix_start_ = 0;
    uint64_t lost_events_ = 0;
    uint64_t lost_buffers_ = 0;
    bool is_whole_ = true;
};

} // namespace clrscope::formats::etl
