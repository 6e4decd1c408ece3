#include "formats/gcdump_file.h"

#include "support/error.h"
#include "support/text.h"

namespace clrscope::formats::gcdump {
namespace {

constexpr uint32_t kLongestText = 16U << 20U;
constexpr uint32_t kFirstPlainVersion = 9;
constexpr uint32_t kNewestVersion = 10;
constexpr size_t kGcdumpPiece = size_t{1} << 20U;

// Seven bits a byte, the highest first, with a sign.
uint32_t compressed_number(ByteReader& in) {
    uint8_t next = in.byte();
    uint32_t value = (next & 0x3FU) - (next & 0x40U);
    while (next >= 0x80) {
        next = in.byte();
        value = (value << 7U) | (next & 0x7FU);
    }
    return value;
}

class GcdumpParser {
public:
    explicit GcdumpParser(Input& input) : input_(&input) { file_.path = input.path(); }

    File read() {
        take(kMagic.size());
        const Versions versions = begin_object().value_or(Versions());
        if (versions.least_reader > kNewestVersion) {
            fail("{} has format version {}, and this clrscope reads up to {}. Install a newer one.",
                 file_.path, versions.own, kNewestVersion);
        }
        read_graph();
        if (versions.own >= kFirstPlainVersion) {
            read_origin();
        }
        return std::move(file_);
    }

private:
    struct Versions {
        uint32_t own = 0;
        uint32_t least_reader = 0;
    };

    Bytes take(size_t size) {
        const Bytes bytes = input_->take(size);
        if (bytes.size() != size) {
            fail("{} is cut off after {}. Copy or take it again.", file_.path,
                 format_bytes(input_->position()));
        }
        return bytes;
    }

    template <class T> T fixed() { return ByteReader(take(sizeof(T))).fixed<T>(); }

    // In pieces, so that a count which the file only claims takes no memory.
    template <class T> void read_list(std::vector<T>& list) {
        for (const auto count = fixed<uint32_t>(); list.size() < count;) {
            const size_t done = list.size();
            const Bytes bytes = take(std::min(count - done, kGcdumpPiece) * sizeof(T));
            list.resize(done + bytes.size() / sizeof(T));
            std::memcpy(&list[done], bytes.data(), bytes.size());
        }
    }

    // Its length is in UTF-16 units, and each of those is encoded as UTF-8 would encode it.
    std::string text() {
        const auto length = fixed<uint32_t>();
        if (length > kLongestText && length != UINT32_MAX) {
            file_.reject();
        }
        std::u16string wide;
        while (length != UINT32_MAX && wide.size() < length) {
            unsigned unit = take(1)[0];
            const size_t more = unit < 0x80 ? 0 : (unit < 0xE0 ? 1 : 2);
            unit &= more == 0 ? 0x7FU : 0x3FU >> more;
            for (const uint8_t next : take(more)) {
                unit = (unit << 6U) | (next & 0x3FU);
            }
            wide += static_cast<char16_t>(unit);
        }
        return to_utf8(wide);
    }

    // Nothing for null.
    std::optional<Versions> begin_object() {
        const auto tag = fixed<uint8_t>();
        if (tag == Null) {
            return std::nullopt;
        }
        const auto type_tag = fixed<uint8_t>();
        if (tag == Begin && type_tag == Reference) {
            fixed<uint32_t>();
            return Versions();
        }
        if ((tag != Begin && tag != BeginPrivate) || fixed<uint8_t>() != Null) {
            file_.reject();
        }
        const auto versions = fixed<Versions>();
        text();
        end_object();
        return versions;
    }

    void end_object() {
        for (auto tag = fixed<uint8_t>(); tag != End; tag = fixed<uint8_t>()) {
            if (tag != Byte) {
                file_.reject();
            }
            take(1);
        }
    }

    void read_graph() {
        const std::optional<Versions> versions = begin_object();
        if (!versions) {
            file_.reject();
        }
        if (versions->least_reader != 0) {
            fail("{} is of a .NET Native program, whose type names are not in the file. Open it "
                 "with PerfView.",
                 file_.path);
        }
        fixed<uint64_t>(); // the sum of the sizes
        file_.root = fixed<uint32_t>();
        for (auto count = fixed<uint32_t>(); count > 0; --count) {
            file_.types.push_back({text(), fixed<uint32_t>()});
            text(); // its module
        }
        read_list(file_.offsets);
        read_list(file_.nodes);
        read_list(file_.addresses);
        end_object();
        if (file_.root >= file_.offsets.size() || file_.addresses.size() != file_.offsets.size()) {
            file_.reject();
        }
    }

    void read_origin() {
        take(1); // whether it has 64 bits
        file_.count_multiplier = fixed<float>();
        fixed<float>();
        if (begin_object()) { // of JavaScript, and empty
            end_object();
        }
        if (begin_object()) {
            fixed<uint64_t>(); // the size of the segments
            uint32_t version = 0;
            for (auto count = fixed<uint32_t>(); count > 0 && count != UINT32_MAX; --count) {
                // Only the first says the version.
                version = std::max(version, begin_object().value_or(Versions()).own);
                // Where its generations end. Later versions add that of the pinned heap.
                take((version == 0 ? 6 : 7) * sizeof(Address));
                end_object();
            }
            end_object();
        }
        text(); // the log
        file_.time = elapsed(kSecondsBefore1970, fixed<uint64_t>() / kTicksPerSecond);
        text(); // the machine
        file_.program = text();
        file_.pid = fixed<uint32_t>();
    }

    Input* input_;
    File file_;
};

} // namespace

void File::reject() const {
    fail("{} is a damaged .gcdump file. Copy or take it again.", path);
}

Node File::node(uint32_t index) const {
    ByteReader in(nodes);
    in.take(offsets[index]);
    const uint32_t head = compressed_number(in);
    if (head / 2 >= types.size()) {
        reject();
    }
    const uint32_t size = head % 2 != 0 ? compressed_number(in) : types[head / 2].size;
    const uint32_t count = compressed_number(in);
    if (!in.ok() || count > in.remaining() || size > INT32_MAX) {
        reject();
    }
    return {head / 2, size, count, in};
}

uint32_t File::next_child(uint32_t index, Node& node) const {
    const uint32_t child = index + compressed_number(node.children);
    if (!node.children.ok() || child >= offsets.size()) {
        reject();
    }
    return child;
}

File parse(Input& input) {
    return GcdumpParser(input).read();
}

} // namespace clrscope::formats::gcdump
