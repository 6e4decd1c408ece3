#pragma once

#include "base/fd.h"
#include "formats/input.h"

namespace clrscope::formats {

// A zip archive, or a cabinet, which is what newer versions of Visual Studio write.
class Archive {
public:
    explicit Archive(std::string path) : path_(std::move(path)) {}
    Archive(const Archive&) = delete;
    Archive& operator=(const Archive&) = delete;
    virtual ~Archive() = default;

    // Null unless a file that starts so is one.
    static std::unique_ptr<Archive> of(const std::string& path, std::string_view start);

    const std::string& path() const { return path_; }
    // Of its files, by entry.
    const std::vector<std::string>& names() const { return names_; }

    // One at a time, and for no longer than the archive lives.
    virtual std::unique_ptr<Input::Source> open(size_t entry) = 0;
    // Into a file without a name.
    virtual Fd extract(size_t entry) = 0;

protected:
    [[noreturn]] void reject() const;

    std::vector<std::string> names_;

private:
    std::string path_;
};

} // namespace clrscope::formats
