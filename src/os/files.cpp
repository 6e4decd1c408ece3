#include "os/files.h"

#include "os/signals.h"

#include <algorithm>
#include <array>
#include <filesystem>

namespace clrscope::os {

std::optional<std::string> read_all(const Fd& file, size_t most) {
    std::string contents;
    std::array<char, 65536> buffer; // NOLINT(cppcoreguidelines-pro-type-member-init)
    while (contents.size() <= most) {
        const ssize_t got = read(file.get(), buffer.data(), buffer.size());
        if (got == 0) {
            return contents;
        }
        if (got < 0 && errno != EINTR) {
            break;
        }
        contents.append(buffer.data(), static_cast<size_t>(std::max<ssize_t>(got, 0)));
    }
    return std::nullopt;
}

std::optional<std::string> read_file(const std::string& path, size_t most) {
    const Fd file = open_regular_file(path);
    return file ? read_all(file, most) : std::nullopt;
}

bool write_all(int fd, Bytes bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(fd, bytes.data(), std::min<size_t>(bytes.size(), INT32_MAX));
        if (written < 0 && errno != EINTR) {
            if (fd == STDOUT_FILENO) {
                end_if_reader_has_gone();
            }
            return false;
        }
        bytes = bytes.subspan(static_cast<size_t>(std::max<ssize_t>(written, 0)));
    }
    return true;
}

std::vector<std::string> names_in(const std::string& folder) {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator item(folder, error); item != end(item);
         item.increment(error)) {
        names.push_back(item->path().filename().string());
    }
    std::ranges::sort(names);
    return names;
}

bool copy_contents(const Fd& from, const Fd& to) {
    std::vector<uint8_t> block(size_t{1} << 20U);
    for (uint64_t at = 0; at < size_of(from);) {
        const size_t got = read_at(from, at, block);
        if (got == 0 || !write_all(to.get(), Bytes(block).first(got))) {
            return false;
        }
        at += got;
    }
    return true;
}

void remove_file(const std::string& path) {
    unlink(path.c_str());
}

} // namespace clrscope::os
