#include "formats/text_lines.h"

#include "support/error.h"
#include "support/text.h"

namespace clrscope::formats {

std::optional<std::string_view> TextLines::next() {
    constexpr size_t kLongestLine = size_t{64} << 20U;
    ++number_;
    for (size_t wanted = 4096;; wanted *= 4) {
        const std::string_view text = last_ = text_of(input_->peek(wanted));
        const size_t end = text.substr(0, text.find('\n')).find('\r');
        const size_t length = std::min({end, text.find('\n'), text.size()});
        if (length + 1 < text.size() || text.size() < wanted) {
            input_->take(
                std::min(length + (text.substr(length, 2) == "\r\n" ? 2 : 1), text.size()));
            // What a cut leaves of a line would have a wrong weight.
            const bool is_lost = text.empty() || (length == text.size() && input_->is_cut());
            last_ = trimmed(text.substr(0, length), " \t");
            return is_lost ? std::nullopt : std::optional(last_);
        }
        if (wanted >= kLongestLine) {
            reject("is longer than 64 MB", "Make the file again.");
        }
    }
}

void TextLines::reject(std::string_view fault, std::string_view advice) const {
    constexpr size_t kShown = 60;
    const size_t cut = elapsed(kShown, last_.size());
    fail("{}: line {} {}: '{}{}'. {}", input_->path(), number_, fault, cut != 0 ? "…" : "",
         printable(last_.substr(cut)), advice);
}

} // namespace clrscope::formats
