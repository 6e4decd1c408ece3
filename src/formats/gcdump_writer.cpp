#include "formats/gcdump.h"
#include "formats/gcdump_file.h"

#include <map>

namespace clrscope::formats {
namespace {

using namespace heap;
using gcdump::Tag;

constexpr uint32_t kFileVersion = 10;
constexpr uint32_t kLeastFileReader = 8;
// Places in the file are signed numbers of 32 bits.
constexpr uint64_t kLargestGcdump = INT32_MAX;

// The groups that PerfView knows, from the outside in.
std::vector<std::string> groups_of(const Heap& heap, const Root& root) {
    const std::string field = fmt::format("[static var {}]", heap.texts[root.name]);
    switch (root.kind) {
    case RootKind::Static:
        return {"[static vars]", field};
    case RootKind::ThreadStatic:
        return {"[thread static vars]", field};
    case RootKind::Handle:
        return {"[other roots]", root.is_pinned ? "[pinning Handles]" : "[strong Handles]"};
    case RootKind::Frozen:
        return {"[other roots]", "[frozen Handles]"};
    case RootKind::Finalizer:
        return {"[other roots]", "[finalizer Handles]"};
    default:
        return {"[local vars]"};
    }
}

class Writer {
public:
    Writer(Analysis& analysis, Output& out)
        : heap_(&analysis.heap()), out_(&out), nodes_(heap_->count(), UINT32_MAX) {
        const ObjectSet& reachable = analysis.reachable();
        for (ObjectId object = 0; object < heap_->count(); ++object) {
            if (!heap_->is_filler(object) && reachable.has(object)) {
                nodes_[object] = objects_++;
            }
        }
    }

    void write() {
        add_groups();
        add_nodes();
        out_->write(gcdump::kMagic);
        position_ = gcdump::kMagic.size();
        begin_object(gcdump::kFileType, kFileVersion, kLeastFileReader);
        write_graph();
        write_origin();
        // The table of forward references, which is empty, and the way to it.
        put(Tag::End);
        const auto table = static_cast<uint32_t>(position_);
        put(std::array<uint32_t, 3>{0, table, table + uint32_t{sizeof table}});
    }

private:
    struct Group {
        std::string name;
        std::vector<uint32_t> children;
    };

    void add_groups() {
        groups_.push_back({"[.NET Roots]", {}});
        std::map<std::pair<size_t, std::string>, size_t> known;
        for (const Root& root : heap_->roots) {
            if (nodes_[root.object] == UINT32_MAX) {
                continue;
            }
            size_t group = 0;
            for (std::string& name : groups_of(*heap_, root)) {
                const auto [place, is_new] = known.try_emplace({group, name}, groups_.size());
                if (is_new) {
                    groups_[group].children.push_back(
                        static_cast<uint32_t>(objects_ + groups_.size()));
                    groups_.push_back({std::move(name), {}});
                }
                group = place->second;
            }
            groups_[group].children.push_back(nodes_[root.object]);
        }
    }

    void add_number(uint32_t bits) {
        const auto value = static_cast<int64_t>(static_cast<int32_t>(bits));
        int shift = 0;
        while (value >> (shift + 6) != 0 && value >> (shift + 6) != -1) {
            shift += 7;
        }
        for (; shift >= 0; shift -= 7) {
            described_ += static_cast<char>((value >> shift & 0x7F) | (shift != 0 ? 0x80 : 0));
        }
    }

    void add_node(TypeId type, uint64_t bytes, const std::vector<uint32_t>& children) {
        const auto size = static_cast<uint32_t>(std::min<uint64_t>(bytes, INT32_MAX));
        const auto index = static_cast<uint32_t>(offsets_.size());
        offsets_.push_back(static_cast<uint32_t>(described_.size()));
        type_sizes_[type] = type_sizes_[type].value_or(size);
        const bool has_own_size = type_sizes_[type] != size;
        add_number(2 * type + (has_own_size ? 1 : 0));
        if (has_own_size) {
            add_number(size);
        }
        add_number(static_cast<uint32_t>(children.size()));
        for (const uint32_t child : children) {
            add_number(child - index);
        }
        total_ += size;
        if (described_.size() + offsets_.size() * (sizeof(uint32_t) + sizeof(Address)) >
            kLargestGcdump) {
            fail(
                "this heap needs more than the 2 GB that a .gcdump file can have. Use a snapshot.");
        }
    }

    void add_nodes() {
        type_sizes_.resize(heap_->types.size() + groups_.size());
        std::vector<uint32_t> children;
        for (ObjectId object = 0; object < heap_->count(); ++object) {
            if (nodes_[object] == UINT32_MAX) {
                continue;
            }
            children.clear();
            for (const ObjectId target : heap_->edges(object)) {
                if (target != kNoObject && nodes_[target] != UINT32_MAX) {
                    children.push_back(nodes_[target]);
                }
            }
            add_node(heap_->type_id(object), heap_->size(object), children);
        }
        for (size_t group = 0; group < groups_.size(); ++group) {
            add_node(static_cast<TypeId>(heap_->types.size() + group), 0, groups_[group].children);
        }
    }

    void put_bytes(std::string_view bytes) {
        out_->write(bytes);
        position_ += bytes.size();
    }

    template <class T> void put(const T& value) {
        put_bytes({reinterpret_cast<const char*>(&value), sizeof value});
    }

    // Its length is in UTF-16 units, so a character beyond those takes two of three bytes each.
    void put_text(std::string_view name) {
        const std::string text = printable(name);
        std::string bytes;
        uint32_t units = 0;
        for (size_t at = 0; at < text.size(); ++at) {
            const auto byte = [&](size_t step) -> unsigned {
                return static_cast<uint8_t>(text[at + step]);
            };
            if (byte(0) < 0xF0) {
                units += (byte(0) & 0xC0U) != 0x80 ? 1 : 0;
                bytes += text[at];
                continue;
            }
            const unsigned beyond = ((byte(0) & 7U) << 18U | (byte(1) & 0x3FU) << 12U |
                                     (byte(2) & 0x3FU) << 6U | (byte(3) & 0x3FU)) -
                                    0x10000;
            for (const unsigned unit : {0xD800 + (beyond >> 10U), 0xDC00 + (beyond & 0x3FFU)}) {
                bytes += {static_cast<char>(0xE0U | unit >> 12U),
                          static_cast<char>(0x80U | (unit >> 6U & 0x3FU)),
                          static_cast<char>(0x80U | (unit & 0x3FU))};
            }
            units += 2;
            at += 3;
        }
        put(units);
        put_bytes(bytes);
    }

    void begin_object(std::string_view type, uint32_t version, uint32_t least_reader) {
        put(std::array{Tag::Begin, Tag::Begin, Tag::Null});
        put(std::array{version, least_reader});
        put_text(type);
        put(Tag::End);
    }

    void write_graph() {
        begin_object(gcdump::kGraphType, 1, 0);
        put(total_);
        put(objects_); // the root comes after them
        put(static_cast<uint32_t>(type_sizes_.size()));
        for (size_t type = 0; type < type_sizes_.size(); ++type) {
            // Readers take the first for that of nodes which were never described.
            put_text(type == 0                    ? "UNDEFINED"
                     : type < heap_->types.size() ? heap_->types[type].name
                                                  : groups_[type - heap_->types.size()].name);
            put(type_sizes_[type].value_or(0));
            put(UINT32_MAX); // no module
        }
        put(static_cast<uint32_t>(offsets_.size()));
        put_bytes(text_of(bytes_of_items(std::span(offsets_))));
        put(static_cast<uint32_t>(described_.size()));
        put_bytes(described_);
        put(static_cast<uint32_t>(offsets_.size()));
        for (ObjectId object = 0; object < heap_->count(); ++object) {
            if (nodes_[object] != UINT32_MAX) {
                put(heap_->address(object));
            }
        }
        put_bytes(std::string(groups_.size() * sizeof(Address), '\0'));
        put(std::array<uint8_t, 3>{Tag::Byte, 1, Tag::End}); // it has 64 bits
    }

    void write_origin() {
        const Origin& origin = heap_->origin;
        put(uint8_t{1});
        put(std::array{1.0F, 1.0F}); // it is no sample
        put(std::array{Tag::Null, Tag::Null});
        std::string log;
        for (const Gap& gap : heap_->gaps) {
            log += gap.message + " ";
        }
        put_text(log);
        constexpr uint64_t kLastTime = 253'402'300'799;
        put(origin.time == 0 ? 0
                             : (std::min(origin.time, kLastTime) + gcdump::kSecondsBefore1970) *
                                   gcdump::kTicksPerSecond);
        put_text(""); // the machine
        put_text(origin.program);
        put(origin.pid);
        put(std::array<uint64_t, 2>{}); // committed and resident memory
        put(uint32_t{0});               // multipliers by type
        put(Tag::End);
    }

    const Heap* heap_;
    Output* out_;
    uint64_t position_ = 0;
    std::vector<uint32_t> nodes_; // by object
    uint32_t objects_ = 0;
    std::vector<Group> groups_;
    std::vector<std::optional<uint32_t>> type_sizes_;
    std::vector<uint32_t> offsets_;
    std::string described_;
    uint64_t total_ = 0;
};

} // namespace

void write_gcdump(Analysis& analysis, Output& out) {
    Writer(analysis, out).write();
}

} // namespace clrscope::formats
