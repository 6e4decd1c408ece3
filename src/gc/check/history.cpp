#include "gc/check/history.h"

namespace clrscope::gc {

History::~History() {
    for (const Log& log : logs_) {
        for (const Page& page : log.pages) {
            std::free(page.bytes);
        }
    }
}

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
        const Bytes draft = log.draft.bytes();
        auto* copy = static_cast<uint8_t*>(std::malloc(draft.size() + 1));
        if (copy == nullptr || !log.draft.ok()) {
            die("there is no memory left for its own lists");
        }
        std::ranges::copy(draft, copy);
        push(log.pages, {collections_, std::exchange(log.span, {}), copy, draft.size()});
        log.size += draft.size() + sizeof(Page);
        log.draft.clear();
        log.last_type = 0;
        if (log.size <= log_size_) {
            continue;
        }
        // A good part at once, since the rest has to move up.
        drop_if(log.pages, 0, [&](const Page& page) {
            if (log.size <= log_size_ / 8 * 7 || page.collection + 2 > collections_) {
                return false;
            }
            log.size -= page.size + sizeof(Page);
            std::free(page.bytes);
            return true;
        });
    }
}

wire::gc::Sighting History::search(const Page& page, Address address) {
    ByteReader reader({page.bytes, page.size});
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
        for (size_t index = log.pages.size(); index-- != 0;) {
            if (wire::gc::Sighting found = search(log.pages[index], address); found.address != 0) {
                found.collections_ago = collections_ - log.pages[index].collection + 1;
                return found;
            }
        }
    }
    return {};
}

} // namespace clrscope::gc
