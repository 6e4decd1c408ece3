#include "formats/etl/stacks.h"

#include "clr/runtime_events.h"
#include "formats/etl/kinds.h"

#include <algorithm>

namespace clrscope::formats::etl {

uint32_t Stacks::list_of(Bytes addresses, size_t pointer_size) {
    if (addresses.size() < pointer_size) {
        return 0;
    }
    const auto [place, is_new] = lists_by_hash_.try_emplace(
        absl::HashOf(text_of(addresses), pointer_size), static_cast<uint32_t>(lists_.size()));
    if (is_new) {
        std::vector<Address>& list = lists_.emplace_back(addresses.size() / pointer_size);
        for (size_t index = 0; index < list.size(); ++index) {
            std::memcpy(&list[index], &addresses[index * pointer_size], pointer_size);
        }
    }
    return place->second;
}

void Stacks::add(uint32_t tid, uint64_t event_ticks, const Record& record, uint32_t list) {
    if (const std::vector<Address>& addresses = lists_[list]; !addresses.empty()) {
        const Part part = addresses.back() >= kernel_start_    ? Part::Kernel
                          : addresses.front() >= kernel_start_ ? Part::Both
                                                               : Part::User;
        threads_[tid].pieces.push_back({event_ticks, record.ticks, list, part});
    }
}

void Stacks::learn_modern(const Record& record) {
    for (const Item item : {Item::Stack32, Item::Stack64}) {
        // It starts with a number that ties two parts together, as their order does too.
        if (const Bytes bytes = record.item(item); bytes.size() > sizeof(uint64_t)) {
            add(record.tid, record.ticks, record,
                list_of(bytes.subspan(sizeof(uint64_t)), item == Item::Stack32 ? 4 : 8));
        }
    }
    constexpr uint16_t kStack = 82;
    constexpr uint16_t kPrivateStack = 151;
    const std::string_view provider = runtime_provider(record);
    if (provider.empty() || provider == clr::kRundownProvider) {
        return;
    }
    Piece piece{record.ticks, record.ticks, 0, Part::RuntimeEvent};
    if (record.id == (provider == clr::kRuntimeProvider ? kStack : kPrivateStack)) {
        ByteReader in(record.payload);
        in.fixed<uint32_t>(); // the runtime's instance
        const uint64_t size = uint64_t{in.fixed<uint32_t>()} * record.pointer_size;
        piece.content =
            list_of(in.take(std::min<uint64_t>(size, in.remaining())), record.pointer_size);
        piece.part = Part::Managed;
    }
    threads_[record.tid].pieces.push_back(piece);
}

void Stacks::learn(const Record& record) {
    using enum Classic;
    ByteReader in(record.payload);
    if (record.classic == None) {
        learn_modern(record);
    } else if (record.classic == FileHeader) {
        kernel_start_ = kernel_start(record.pointer_size);
    } else if (record.classic == StackKeyDeleted || record.classic == StackKeyAtEnd) {
        auto& meanings = keys_[record.pointer(in)];
        meanings.emplace_back(record.ticks, list_of(in.take(in.remaining()), record.pointer_size));
    } else if (record.classic == Stack || record.classic == KernelStackKey ||
               record.classic == UserStackKey) {
        const auto ticks = in.fixed<uint64_t>();
        const auto [pid, tid] = in.fixed<std::array<uint32_t, 2>>();
        if (record.classic == Stack) {
            add(tid, ticks, record, list_of(in.take(in.remaining()), record.pointer_size));
        } else {
            threads_[tid].pieces.push_back(
                {ticks, record.ticks, record.pointer(in),
                 record.classic == UserStackKey ? Part::User : Part::Kernel, true});
        }
    }
}

// A key has other meanings before and after.
uint32_t Stacks::resolved(const Piece& piece) const {
    if (!piece.is_key) {
        return static_cast<uint32_t>(piece.content);
    }
    const auto found = keys_.find(piece.content);
    if (found == keys_.end()) {
        return 0;
    }
    const auto next = std::ranges::lower_bound(found->second, std::pair(piece.logged_ticks, 0U));
    return next != found->second.end() ? next->second : 0;
}

void Stacks::join(OfThread& thread) const {
    std::ranges::stable_sort(thread.pieces, {}, &Piece::logged_ticks);
    std::vector<Joined>& all = thread.of_etw;
    std::vector<size_t> in_kernel;
    std::optional<uint64_t> runtime_event;
    for (const Piece& piece : thread.pieces) {
        const uint32_t list = resolved(piece);
        if (piece.part == Part::RuntimeEvent) {
            runtime_event = piece.event_ticks;
        } else if (piece.part == Part::Managed) {
            if (const auto ticks = std::exchange(runtime_event, std::nullopt)) {
                thread.of_runtime.push_back({*ticks, list});
            }
        } else if (piece.part == Part::User) {
            // It is the outer part of all that the thread has done in the kernel meanwhile.
            bool is_used = false;
            for (const size_t each : std::exchange(in_kernel, {})) {
                all[each].outer = list;
                is_used = is_used || all[each].ticks == piece.event_ticks;
            }
            if (!is_used) {
                all.push_back({piece.event_ticks, 0, list});
            }
        } else {
            if (piece.part == Part::Kernel) {
                in_kernel.push_back(all.size());
            }
            all.push_back({piece.event_ticks, list});
        }
    }
    std::ranges::stable_sort(all, {}, &Joined::ticks);
    thread.pieces = {};
}

void Stacks::settle() {
    for (auto& [key, meanings] : keys_) {
        std::ranges::sort(meanings);
    }
    for (auto& [tid, thread] : threads_) {
        join(thread);
    }
    keys_ = {};
    lists_by_hash_ = {};
}

Stacks::Found& Stacks::of(uint32_t tid, uint64_t ticks, bool is_of_runtime) {
    found_.addresses.clear();
    const auto thread = threads_.find(tid);
    if (thread == threads_.end()) {
        return found_;
    }
    const auto take_from = [&](const std::vector<Joined>& all) {
        const auto own = std::ranges::lower_bound(all, ticks, {}, &Joined::ticks);
        if (own != all.end() && own->ticks == ticks) {
            for (const uint32_t list : {own->inner, own->outer}) {
                found_.addresses.insert(found_.addresses.end(), lists_[list].begin(),
                                        lists_[list].end());
            }
        }
        return !found_.addresses.empty();
    };
    found_.is_managed = is_of_runtime && take_from(thread->second.of_runtime);
    if (!found_.is_managed) {
        take_from(thread->second.of_etw);
    }
    return found_;
}

} // namespace clrscope::formats::etl
