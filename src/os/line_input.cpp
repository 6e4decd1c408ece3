#include "os/line_input.h"

#include "support/error.h"
#include "support/text.h"

#include <unistd.h>

#include <array>

namespace clrscope::os {

std::vector<std::string> LineInput::read_some() {
    constexpr size_t kLongestLine = size_t{16} << 20U;
    std::array<char, 16'384> buffer; // NOLINT(cppcoreguidelines-pro-type-member-init): it is filled
    const ssize_t size = read(fd(), buffer.data(), buffer.size());
    is_open_ = size > 0 || (size < 0 && (errno == EINTR || errno == EAGAIN));
    const std::string_view fresh =
        is_open_ ? std::string_view(buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)))
                 : "\n";
    const size_t whole = fresh.rfind('\n') + 1;
    std::vector<std::string> lines;
    if (whole != 0) {
        for (const std::string& line :
             split(std::exchange(rest_, {}).append(fresh.substr(0, whole)), '\n')) {
            if (const std::string_view text = trimmed(line, " \t\r"); !text.empty()) {
                lines.emplace_back(text);
            }
        }
    }
    rest_ += fresh.substr(whole);
    if (rest_.size() > kLongestLine) {
        fail("a line on stdin has more than 16 MB. Send each message as one line.");
    }
    return lines;
}

} // namespace clrscope::os
