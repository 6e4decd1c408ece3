#include "symbols/source_text.h"

#include "base/short_text.h"
#include "os/files.h"
#include "support/text.h"

#include <sha1.h>
#include <sha2.h>

namespace clrscope::symbols {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

bool has_checksum(std::string_view contents, const std::string& checksum) {
    std::array<char, SHA256_DIGEST_STRING_LENGTH> digest{};
    const auto hash = checksum.size() == size_t{2} * SHA1_DIGEST_LENGTH ? SHA1Data : SHA256Data;
    return checksum == hash(bytes_of(contents).data(), contents.size(), digest.data());
}

std::string as_utf8(std::string_view contents) {
    const bool big_endian = contents.starts_with("\xFE\xFF");
    if (!big_endian && !contents.starts_with("\xFF\xFE")) {
        return std::string(contents.substr(contents.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0));
    }
    std::string text;
    std::u16string point;
    ByteReader reader(bytes_of(contents.substr(2)));
    while (reader.remaining() >= 2) {
        const auto unit = reader.fixed<uint16_t>();
        point += static_cast<char16_t>(big_endian ? __builtin_bswap16(unit) : unit);
        if (point.back() >> 10U != 0x36) {
            text += ShortText<16>().append_utf16(std::exchange(point, {})).view();
        }
    }
    return text;
}

std::vector<std::string> split_lines(std::string_view text) {
    std::vector<std::string> lines(1);
    for (size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '\r' || text[at] == '\n') {
            at += text.substr(at).starts_with("\r\n") ? 1 : 0;
            lines.emplace_back();
        } else {
            lines.back() += text[at];
        }
    }
    return lines;
}

// A checkout or an editor may have changed line endings, the mark or the last newline.
bool matches(const std::string& contents, std::vector<std::string> lines,
             const std::string& checksum) {
    if (has_checksum(contents, checksum)) {
        return true;
    }
    while (!lines.empty() && lines.back().empty()) {
        lines.pop_back();
    }
    for (const std::string_view newline : {"\n", "\r\n"}) {
        std::string marked(kUtf8Mark);
        for (const std::string& line : lines) {
            marked.append(line).append(newline);
        }
        for (const size_t start : {size_t{0}, kUtf8Mark.size()}) {
            const std::string_view text = std::string_view(marked).substr(start);
            if (has_checksum(text, checksum) ||
                has_checksum(text.substr(0, text.size() - newline.size()), checksum)) {
                return true;
            }
        }
    }
    return false;
}

} // namespace

std::optional<SourceText> as_source_text(const SourceFile& file, const std::string& contents) {
    std::vector<std::string> lines = split_lines(as_utf8(contents));
    return matches(contents, lines, file.checksum) ? std::optional(SourceText{std::move(lines), ""})
                                                   : std::nullopt;
}

SourceText find_source_text(const SourceFile& file, const std::vector<std::string>& folders) {
    std::string path = "/" + file.path;
    std::ranges::replace(path, '\\', '/');
    std::vector<std::string> candidates;
    for (const std::string& folder : folders) {
        for (size_t at = 0; at != std::string::npos; at = path.find('/', at + 1)) {
            candidates.push_back(folder + path.substr(at));
        }
    }
    if (os::FileRoot().open_regular(file.path)) {
        candidates.push_back(file.path);
    }
    std::string problem = "the file was not found: give its folder with --source DIR";
    for (const std::string& candidate : candidates) {
        if (const auto contents = os::read_file(candidate)) {
            if (auto text = as_source_text(file, *contents)) {
                text->path = candidate;
                return std::move(*text);
            }
            problem = fmt::format("{} has changed since the build: give the folder of the built "
                                  "version with --source DIR",
                                  candidate);
        }
    }
    return {{}, problem};
}

} // namespace clrscope::symbols
