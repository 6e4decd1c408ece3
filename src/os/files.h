#pragma once

#include "base/fd.h"
#include "base/memory.h"

#include <memory>
#include <string>
#include <vector>

namespace clrscope::os {

// Empty unless the path is a regular file: a path from a target or a recording may name a FIFO or
// a device.
Fd open_regular_file(const std::string& path);
// Also a pipe or a folder. These three are empty, with errno set, on failure.
Fd open_for_reading(const std::string& path);
// A new file is for its owner alone.
Fd open_for_appending(const std::string& path);
Fd duplicate(const Fd& file);
void remove_file(const std::string& path);

// The file's position stays. Fewer bytes come only at its end, or on failure.
size_t read_at(const Fd& file, uint64_t offset, std::span<uint8_t> out);

// Nothing if the file cannot be read or is larger than `most`.
std::optional<std::string> read_all(const Fd& file, size_t most);
std::optional<std::string> read_file(const std::string& path, size_t most = size_t{16} << 20U);

// These are false, with errno set, if not all could be written.
bool write_all(int fd, Bytes bytes);
bool write_at(const Fd& file, uint64_t offset, Bytes bytes);
// All of `from`, to the position of `to`.
bool copy_contents(const Fd& from, const Fd& to);

uint64_t size_of(const Fd& file);
// In seconds since 1970, or zero.
uint64_t time_of_change(const Fd& file);
// Until the file is closed. False if another process has its lock.
bool lock_unless_taken(const Fd& file);
// Sorted. Empty if the folder cannot be read.
std::vector<std::string> names_in(const std::string& folder);
// Empty if it is no link.
std::string link_text(const std::string& path);

// What this value of TMPDIR stands for.
inline std::string temporary_folder(const std::optional<std::string>& variable) {
    return variable && !variable->empty() ? *variable : "/tmp";
}

// A file without a name, in memory. `label` shows only in lists of open files.
Fd memory_file(const char* label);
// The start of a file, as another process changes it. Null if it is shorter.
std::shared_ptr<const void> map_shared(const Fd& file, size_t size);

// Of the file system that holds a file.
struct DiskSpace {
    std::optional<uint64_t> free;
    bool is_in_memory = false;
};
DiskSpace disk_space(const Fd& file);

// The file system as one process sees it. Links stay inside it. On Windows, no path leads to
// another machine.
class FileRoot {
public:
    FileRoot() = default; // our own
    // If the folder cannot be opened, nothing opens in it.
    explicit FileRoot(const std::string& folder);

    Fd open(const std::string& path, int flags) const;
    Fd open_regular(const std::string& path) const;
    std::vector<std::string> names_in(const std::string& folder) const;

private:
    Fd folder_;
};

// A path that reaches an open file or folder, however long its real one is.
std::string path_through(const Fd& file);

// A file as an address space. It is read, not mapped, as a build may cut it meanwhile.
class FileMemory final : public Memory {
public:
    explicit FileMemory(Fd file) : file_(std::move(file)) {}
    const Fd& file() const { return file_; }
    size_t read_some(Address address, std::span<uint8_t> out) override {
        return read_at(file_, address, out);
    }

private:
    Fd file_;
};

// A new file that takes the place of `path` only when it is complete.
class ReplacementFile {
public:
    // Meanwhile it is in `folder`, or else beside `path`. Where the file system allows, it has no
    // name, so that nothing is left if clrscope is killed.
    explicit ReplacementFile(std::string path, const std::string& folder = "");
    ~ReplacementFile();

    const Fd& file() const { return file_; }
    void commit();

private:
    std::string path_;
    std::string temporary_;
    bool has_name_ = false;
    Fd file_;
};

} // namespace clrscope::os
