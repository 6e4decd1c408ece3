#pragma once

#include "base/bytes.h"
#include "base/sync.h"
#include "gc/memory.h"
#include "wire/collector.h"

namespace clrscope::gc {

// Which object was where at past collections, since the pages that they have left are gone. The
// rarer a kind of object, the further back its log reaches.
class History {
public:
    enum Kind : uint8_t {
        Any,
        WithoutReferences,
        Buffer, // an array without references
    };

    // Each log keeps this much, and always its last two collections.
    explicit History(size_t log_size) : log_size_(log_size) {}

    // In the order of their addresses. It goes into the logs of its kind and of the wider ones.
    void add(Address object, size_t size, Address type, Kind kind);
    void end_collection();

    // The newest object that covered this address. For any thread, also in a signal handler.
    wire::gc::Sighting find(Address address);

private:
    struct Page {
        uint64_t collection;
        Range span;
        size_t size;
    };
    struct Log {
        Vec<Page> pages; // the oldest first
        // Of all pages. Blocks of their own would pile up in the arenas of all threads.
        Vec<uint8_t> bytes;
        ByteWriter draft;
        Range span;
        Address last_type = 0;
    };

    static wire::gc::Sighting search(const Page& page, Bytes bytes, Address address);
    void drop_oldest(Log& log) const;

    size_t log_size_;
    Mutex mutex_;
    std::array<Log, 3> logs_;
    uint64_t collections_ = 0;
};

} // namespace clrscope::gc
