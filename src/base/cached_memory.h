#pragma once

#include "base/key_map.h"
#include "base/memory.h"
#include "base/pages.h"

#include <array>

namespace clrscope {

// For many small reads from a source that costs a system call and does not change.
class CachedMemory final : public Memory {
public:
    explicit CachedMemory(Memory& source) : source_(&source) {}
    explicit operator bool() const { return static_cast<bool>(cache_); }

    size_t read_some(Address address, std::span<uint8_t> out) override {
        size_t done = 0;
        while (done < out.size()) {
            const size_t offset = (address + done) % kBlockSize;
            const Bytes block = block_at(address + done - offset);
            if (offset >= block.size()) {
                break;
            }
            const size_t count = std::min(out.size() - done, block.size() - offset);
            std::memcpy(&out[done], &block[offset], count);
            done += count;
        }
        return done;
    }

    void forget() { cache_->tags.fill({}); }

private:
    static constexpr size_t kBlockSize = 512;
    static constexpr size_t kBlockCount = 1024;
    struct Tag {
        Address start;
        size_t size;
    };
    struct Cache {
        std::array<Tag, kBlockCount> tags;
        std::array<std::array<uint8_t, kBlockSize>, kBlockCount> blocks;
    };

    Bytes block_at(Address start) {
        const size_t index = mix_bits(start / kBlockSize) % kBlockCount;
        Tag& tag = cache_->tags[index];
        if (tag.start != start || tag.size == 0) {
            tag = {start, source_->read_some(start, cache_->blocks[index])};
        }
        return Bytes(cache_->blocks[index]).first(tag.size);
    }

    Memory* source_;
    Pages<Cache> cache_;
};

} // namespace clrscope
