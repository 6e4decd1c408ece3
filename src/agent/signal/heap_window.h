#pragma once

#include "agent/system/copy_area.h"

#include <algorithm>
#include <array>

namespace clrscope::agent {

// The only way by which a thread of the target looks at the managed heap. The kernel copies the
// bytes into an area that this thread has to itself, so a stale or made-up
// address gives an error and never a fault.
class HeapWindow {
public:
    static constexpr size_t kSize = 12288;
    static constexpr size_t kMostAtOnce = 64;

    explicit HeapWindow(CopyArea area) : area_(area) {}

    // Zero if it cannot be read.
    template <class T = Address> T get(Address address) {
        T value{};
        if (const uint8_t* bytes = find(address, sizeof value)) {
            std::memcpy(&value, bytes, sizeof value);
        }
        return value;
    }

    // Null if they cannot be read. They last until the next call.
    const uint8_t* find(Address address, size_t size) {
        if (const uint8_t* bytes = held(address, size)) {
            return bytes;
        }
        if (address < kLowest || size > kLine) {
            return nullptr;
        }
        const size_t index = turn_++ % kLines;
        // What follows is likely to be wanted too, and the same page cannot fault.
        const size_t wanted =
            std::max(size, std::min(kAhead, kSmallestPage - address % kSmallestPage));
        const size_t copied = area_.copy(address, wanted, index * kLine);
        starts_[index] = address;
        sizes_[index] = static_cast<uint16_t>(copied);
        return sizes_[index] >= size ? area_.bytes + index * kLine : nullptr;
    }

    // Fetches an object together with those that were allocated just before and after it.
    void expect_run(Address address) {
        const size_t after = std::min(kAfter, kSmallestPage - address % kSmallestPage);
        if (address >= kLowest && held(address, std::min(after, kAhead)) == nullptr) {
            const size_t before = std::min(kBefore, address % kSmallestPage);
            run_start_ = address - before;
            run_size_ = area_.copy(run_start_, before + after, kRunAt);
        }
    }

    // Fetches with one system call what is about to be read at the first few of these addresses.
    // Returns how many it has dealt with.
    size_t expect(std::span<const Address> addresses) {
        std::array<iovec, kMostExpected> parts{};
        size_t count = 0;
        size_t done = 0;
        for (; done < addresses.size() && count < parts.size(); ++done) {
            const Address address = addresses[done];
            const auto is_own = [&](const iovec& part) {
                return address_of(part.iov_base) == address;
            };
            if (address >= kLowest && std::ranges::none_of(std::span(parts).first(count), is_own) &&
                held(address, sizeof(Address)) == nullptr) {
                parts[count++] = {pointer_to(address), kLine};
                prefetch(address, kLine);
            }
        }
        if (count < 2) {
            return done;
        }
        while (turn_ % kLines + count > kLines) {
            sizes_[turn_++ % kLines] = 0;
        }
        size_t left = area_.copy(std::span(parts).first(count), turn_ % kLines * kLine);
        for (const iovec& part : std::span(parts).first(count)) {
            const size_t index = turn_++ % kLines;
            starts_[index] = address_of(part.iov_base);
            sizes_[index] = static_cast<uint16_t>(std::min(left, kLine));
            left -= sizes_[index];
        }
        return done;
    }

    // Puts the first word of each part in the place of its length, or zero.
    void read_words(std::span<iovec> parts) const {
        constexpr size_t kPlace = kLines * kLine;
        for (const iovec& part : parts) {
            prefetch(address_of(part.iov_base), sizeof(Address));
        }
        for (size_t done = 0; done < parts.size();) {
            const size_t count = area_.copy(parts.subspan(done), kPlace) / sizeof(Address);
            for (size_t index = 0; index < count; ++index) {
                std::memcpy(&parts[done++].iov_len, area_.bytes + kPlace + index * sizeof(Address),
                            sizeof(Address));
            }
            // A kernel may give up on all for one that is bad.
            if (count == 0) {
                const bool is_good = area_.copy(parts.subspan(done, 1), kPlace) == sizeof(Address);
                parts[done].iov_len = 0;
                std::memcpy(&parts[done++].iov_len, area_.bytes + kPlace,
                            is_good ? sizeof(Address) : 0);
            }
        }
    }

    void forget() { turn_ = run_size_ = 0; }

private:
    static constexpr Address kLowest = 0x10000;
    static constexpr size_t kAhead = 320;
    static constexpr size_t kLine = 384;
    static constexpr size_t kLines = 16;
    static constexpr size_t kMostExpected = 8;
    static constexpr size_t kRunAt = 8192;
    static constexpr size_t kBefore = 1024;
    static constexpr size_t kAfter = 2048;
    static_assert(kLines * kLine + kMostAtOnce * sizeof(Address) <= kRunAt &&
                  kRunAt + kBefore + kAfter <= kSize);

    // The kernel would wait for one part after the other. A prefetch cannot fault.
    static void prefetch(Address address, size_t size) {
        constexpr size_t kCacheLine = 64;
        for (size_t done = 0; done < size; done += kCacheLine) {
            __builtin_prefetch(pointer_to(address + done));
        }
    }

    const uint8_t* held(Address address, size_t size) const {
        if (const uint64_t skip = address - run_start_;
            skip < run_size_ && size <= run_size_ - skip) {
            return area_.bytes + kRunAt + skip;
        }
        for (size_t age = 1; age <= std::min(turn_, kLines); ++age) {
            const size_t index = (turn_ - age) % kLines;
            const uint64_t skip = address - starts_[index];
            if (skip < sizes_[index] && size <= sizes_[index] - skip) {
                return area_.bytes + index * kLine + skip;
            }
        }
        return nullptr;
    }

    CopyArea area_;
    size_t turn_ = 0;
    Address run_start_ = 0;
    size_t run_size_ = 0;
    std::array<Address, kLines> starts_{};
    std::array<uint16_t, kLines> sizes_{};
};

} // namespace clrscope::agent
