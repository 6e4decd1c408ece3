#include "jobs/self_test_program.h"

#include "base/bytes.h"
#include "clr/bcl/blocking.h"
#include "clr/bcl/classes.h"

namespace clrscope::jobs {

namespace {

using namespace std::string_view_literals;

constexpr uint32_t kAlignment = 0x200;
constexpr uint32_t kSectionAt = 0x2000;
constexpr uint32_t kCliHeaderSize = 72;
constexpr uint32_t kFirstMethod = 0x06000001;
constexpr uint32_t kSleep = 0x0A000001;
constexpr uint32_t kTickCount = 0x0A000002;
// The methods that follow the parts.
constexpr uint32_t kRepeat = kFirstMethod + kKnownParts.size();
constexpr uint32_t kMain = kRepeat + 1;

// Numbers are written as they are in memory, and texts without a length.
template <class... Fields> std::string packed(const Fields&... fields) {
    std::string out;
    const auto add = [&]<class Field>(const Field& field) {
        if constexpr (std::is_convertible_v<Field, std::string_view>) {
            out += field;
        } else {
            out += text_of(bytes_of_items(std::span(&field, 1)));
        }
    };
    (add(fields), ...);
    return out;
}

std::string padded(std::string bytes, size_t unit) {
    bytes.resize((bytes.size() + unit - 1) / unit * unit);
    return bytes;
}

uint32_t size_of(const std::string& bytes) {
    return static_cast<uint32_t>(bytes.size());
}

// A branch whose offset leads back to the start of `body`.
std::string looped(const std::string& body, char branch) {
    return packed(body, branch, static_cast<int8_t>(-static_cast<int>(body.size()) - 2));
}

// All parts are long Part(long x, int count). Each step waits for the last, so its time does not
// depend on where its code lies: do { x = x * x + 1; } while (--count != 0); return x;
std::string il_of(const KnownPart& part) {
    return part.tenths == 0
               ? packed("\x1F\x0F\x28"sv, kSleep, "\x02\x2A"sv) // Thread.Sleep(15); return x;
               : looped(packed("\x02\x02\x5A\x17\x6A\x58\x10\x00\x03\x17\x59\x25\x10\x01"sv),
                        '\x2D') +
                     "\x02\x2A";
}

// static void Repeat(long end): do { each part } while (Environment.TickCount64 < end);
std::string il_of_repeat() {
    constexpr int kStepsInTenth = 4'000'000;
    std::string body = "\x02";
    for (uint32_t token = kFirstMethod; const KnownPart& part : kKnownParts) {
        body += packed('\x20', part.tenths * kStepsInTenth, '\x28', token++);
    }
    return looped(packed(body, "\x26\x28"sv, kTickCount, '\x02'), '\x32') + '\x2A';
}

// The metadata of ECMA-335, partition II, in which every index has two bytes.
class Metadata {
public:
    // Its IL has the short header, and comes after the CLI header.
    void add_method(std::string_view name, std::string_view signature, const std::string& il) {
        constexpr uint16_t kOptimisedAndNotInlined = 0x208;
        constexpr uint16_t kPublicAndStatic = 0x16;
        methods_ += packed(kSectionAt + kCliHeaderSize + size_of(code_), kOptimisedAndNotInlined,
                           kPublicAndStatic, text(name), blob(signature), uint16_t{1});
        code_ += packed(static_cast<uint8_t>(il.size() * 4 + 2), il);
    }

    std::string code() const { return padded(code_, 4); }

    std::string finish() {
        const std::string all = padded(tables(), 4);
        const std::array<std::pair<std::string_view, std::string>, 4> streams{
            {{"#~\0\0"sv, all},
             {"#Strings\0\0\0\0"sv, padded(texts_, 4)},
             {"#GUID\0\0\0"sv, "clrscope's own.."},
             {"#Blob\0\0\0"sv, padded(blobs_, 4)}}};
        constexpr uint32_t kRootSize = 96;
        std::string root =
            packed("BSJB\1\0\1\0\0\0\0\0"sv, uint32_t{12}, "v4.0.30319\0\0\0\0\4\0"sv);
        std::string rest;
        for (const auto& [name, bytes] : streams) {
            root += packed(kRootSize + size_of(rest), size_of(bytes), name);
            rest += bytes;
        }
        return root + rest;
    }

private:
    using Short = uint16_t;

    Short text(std::string_view name) {
        return static_cast<Short>(std::exchange(texts_, packed(texts_, name, '\0')).size());
    }

    Short blob(std::string_view bytes) {
        return static_cast<Short>(
            std::exchange(blobs_, packed(blobs_, static_cast<uint8_t>(bytes.size()), bytes))
                .size());
    }

    std::string tables() {
        // Module, TypeRef, TypeDef, MethodDef, MemberRef, Assembly and AssemblyRef.
        constexpr uint64_t kPresent = 0x9'0000'0447;
        constexpr Short kOfLibrary = 6;
        constexpr std::array<Short, 4> kNoVersion{};
        const auto type = [&](std::string_view space, std::string_view name) {
            return packed(kOfLibrary, text(name), text(space));
        };
        const std::string_view library =
            clr::bcl::kCoreLibrary.substr(0, clr::bcl::kCoreLibrary.rfind('.'));
        const std::string_view threading = clr::bcl::kThreading;
        std::string out =
            packed("\0\0\0\0\2\0\0\1"sv, kPresent, uint64_t{0},
                   std::array<uint32_t, 7>{1, 3, 2, kMain - kFirstMethod + 1, 2, 1, 1});
        out += packed(Short{0}, text(std::string(kSelfTestName) + ".dll"), std::array<Short, 3>{1});
        out += packed(type("System", "Object"),
                      type(threading.substr(0, threading.size() - 1), "Thread"),
                      type("System", "Environment"));
        out += packed(uint32_t{0}, text("<Module>"), std::array<Short, 4>{0, 0, 1, 1});
        out += packed(uint32_t{0x181}, text(kSelfTestName), std::array<Short, 4>{0, 5, 1, 1},
                      methods_);
        out += packed(Short{17}, text("Sleep"), blob("\0\1\1\x08"sv), Short{25},
                      text("get_TickCount64"), blob("\0\0\x0A"sv));
        out += packed(uint32_t{0x8004}, kNoVersion, uint32_t{0}, Short{0}, text(kSelfTestName),
                      Short{0});
        return out + packed(kNoVersion, uint32_t{0}, Short{0}, text(library), uint32_t{0});
    }

    std::string texts_{'\0'};
    std::string blobs_{'\0'};
    std::string methods_;
    std::string code_;
};

// A PE file for any processor, with one section.
std::string image_around(const std::string& section) {
    const uint32_t size = size_of(padded(section, kAlignment));
    std::array<uint32_t, 32> directories{};
    directories[28] = kSectionAt;
    directories[29] = kCliHeaderSize;
    const std::string headers = packed(
        padded("MZ", 0x3C), uint32_t{0x40}, "PE\0\0"sv,
        std::array<uint16_t, 12>{0x14C, 1, 0, 0, 0, 0, 0, 0, 224, 0x22, 0x10B, 48},
        std::array<uint32_t, 9>{size, 0, 0, 0, kSectionAt, 0, 0x400000, kSectionAt, kAlignment},
        std::array<uint32_t, 8>{4, 0, 4, 0, 2 * kSectionAt, kAlignment, 0, 0x8540'0003},
        std::array<uint32_t, 6>{0x100000, 0x1000, 0x100000, 0x1000, 0, 16}, directories,
        ".text\0\0\0"sv,
        std::array<uint32_t, 8>{size_of(section), kSectionAt, size, kAlignment, 0, 0, 0,
                                0x6000'0020});
    return padded(headers, kAlignment) + padded(section, kAlignment);
}

} // namespace

std::string self_test_program(int milliseconds) {
    constexpr uint32_t kOnlyIl = 1;
    Metadata metadata;
    for (const KnownPart& part : kKnownParts) {
        metadata.add_method(part.method, "\0\2\x0A\x0A\x08"sv, il_of(part));
    }
    metadata.add_method("Repeat", "\0\1\1\x0A"sv, il_of_repeat());
    metadata.add_method(
        "Main", "\0\0\1"sv,
        packed('\x28', kTickCount, '\x20', milliseconds, "\x6A\x58\x28"sv, kRepeat, '\x2A'));
    const std::string code = metadata.code();
    const std::string tables = metadata.finish();
    return image_around(
        packed(std::array<uint32_t, kCliHeaderSize / 4>{kCliHeaderSize, 0x5'0002,
                                                        kSectionAt + kCliHeaderSize + size_of(code),
                                                        size_of(tables), kOnlyIl, kMain},
               code, tables));
}

} // namespace clrscope::jobs
