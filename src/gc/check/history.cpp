#include "gc/check/history.h"

namespace clrscope::gc {

void History::add(Address object, size_t size, Address type, Kind kind) {
    for (size_t index = 0; index <= kind; ++index) {
        Log& log = logs_[index];
        if (log.span.empty()) {
            log.span = {object, object};
        }
        log.draft.varint(object - log.span.end);
        log.draft.varint(size);
        log.draft.zigzag(static_cast<int64_t>(type - std::exchange(log.last_type, type)) / 8);
        log.span.end = object + size;
    }
}

void History::end_collection() {
    const Lock lock(mutex_);
    ++collections_;
    for (Log& log : logs_) {
        if (!log.draft.ok() || !log.bytes.append(log.draft.bytes())) {
            die("there is no memory left for its own lists");
        }
        push(log.pages, {collections_, std::exchange(log.span, {}), log.draft.size()});
        log.draft.clear();
        log.last_type = 0;
        if (log.bytes.size() + log.pages.size() * sizeof(Page) > log_size_) {
            drop_oldest(log);
        }
    }
}

// A good part at once, since the rest has to move up.
void History::drop_oldest(Log& log) const {
    size_t size = log.bytes.size() + log.pages.size() * sizeof(Page);
    size_t dropped = 0;
    drop_if(log.pages, 0, [&](const Page& page) {
        if (size <= log_size_ / 4 * 3 || page.collection + 2 > collections_) {
            return false;
        }
        size -= page.size + sizeof(Page);
        dropped += page.size;
        return true;
    });
    std::shift_left(log.bytes.begin(), log.bytes.end(), static_cast<ptrdiff_t>(dropped));
    log.bytes.shrink(log.bytes.size() - dropped);
}

wire::gc::Sighting History::search(const Page& page, Bytes bytes, Address address) {
    ByteReader reader(bytes);
    wire::gc::Sighting object{page.span.start};
    while (page.span.contains(address) && !reader.at_end() && object.address <= address) {
        object.address += object.size + reader.varint();
        object.size = reader.varint();
        object.type += static_cast<uint64_t>(reader.zigzag() * 8);
        if (address - object.address < object.size) {
            return object;
        }
    }
    return {};
}

wire::gc::Sighting History::find(Address address) {
    const Lock lock(mutex_);
    for (const Log& log : logs_) {
        const uint8_t* start = log.bytes.end();
        for (size_t index = log.pages.size(); index-- != 0;) {
            const Page& page = log.pages[index];
            start -= page.size;
            if (auto found = search(page, {start, page.size}, address); found.address != 0) {
                found.collections_ago = collections_ - page.collection + 1;
                return found;
            }
        }
    }
    return {};
}

} // namespace clrscope::gc
