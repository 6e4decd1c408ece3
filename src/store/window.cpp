#include "store/window.h"

#include "formats/recording_writer.h"
#include "os/files.h"
#include "store/journal.h"
#include "support/error.h"

#include <fmt/chrono.h>

namespace clrscope::store {

namespace fs = std::filesystem;

std::string Layout::hour_of(Nanos unix_time) {
    return fmt::format("{:%Y-%m-%dT%H}Z", fmt::gmtime(static_cast<time_t>(unix_time / kSecond)));
}

std::vector<fs::path> Layout::open_journals() const {
    std::vector<fs::path> paths;
    for (const std::string& name : os::names_in(journals().string())) {
        if (name.ends_with(Journal::kEnding)) {
            paths.push_back(journals() / name);
        }
    }
    return paths;
}

bool Layout::is_window() const {
    return os::read_file(mark().string(), kMark.size() * 2)
        .value_or("")
        .starts_with(kMark.substr(0, kMark.rfind(' ')));
}

void Layout::check() const {
    if (access(root.string().c_str(), R_OK | X_OK) != 0) {
        fail("cannot read {}: {}. Run clrscope as the user who runs `watch`.", root.string(),
             errno_text());
    }
    if (!is_window()) {
        fail("{} is a folder, and none that `clrscope watch` has made. Name a file, or another "
             "folder.",
             root.string());
    }
    if (os::read_file(mark().string()) != kMark) {
        fail("{} was written by a later release of clrscope. Install that.", root.string());
    }
}

Window::Window(const std::string& folder, uint64_t limit) : layout_{folder}, limit_(limit) {
    make_folder(folder);
    lock_ = os::open_for_reading(folder);
    if (!os::lock_unless_taken(lock_)) {
        fail("another `clrscope watch` writes to {}. Stop it, or choose another folder with -o.",
             folder);
    }
    // A new volume has such a folder.
    if (const auto names = os::names_in(folder);
        names.empty() || names == std::vector<std::string>{"lost+found"}) {
        os::ReplacementFile mark(layout_.mark().string());
        if (!os::write_all(mark.file().get(), bytes_of(Layout::kMark))) {
            fail("cannot write to {}: {}. Make room, or choose another folder with -o.", folder,
                 errno_text());
        }
        mark.commit();
    } else if (lock_ && !layout_.is_window()) {
        fail("{} holds other files. Choose a new or empty folder with -o.", folder);
    }
    layout_.check();
    make_folder(layout_.journals());
    make_folder(layout_.hours());
    for (const std::string& hour : os::names_in(layout_.hours().string())) {
        for (const std::string& name : os::names_in((layout_.hours() / hour).string())) {
            size_ += Segment::named(name) ? disk_size(layout_.hours() / hour / name) : 0;
        }
    }
}

void Window::add(const Segment& segment, const profile::Profile& piece,
                 const std::function<void(const fs::path&)>& share) {
    const fs::path path = layout_.path_of(segment);
    os::ReplacementFile file(path.string(), layout_.hours().string());
    formats::write_recording(file.file().get(), path.string(), piece);
    const std::scoped_lock lock(mutex_);
    make_folder(path.parent_path());
    const uint64_t replaced = disk_size(path);
    file.commit();
    size_ = elapsed(replaced, size_) + disk_size(path);
    share(path);
}

void Window::trim() {
    uint64_t open = 0;
    for (const std::string& name : os::names_in(layout_.journals().string())) {
        open += disk_size(layout_.journals() / name);
    }
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> hours =
        size_ + open > limit_ ? os::names_in(layout_.hours().string()) : std::vector<std::string>();
    for (auto hour = hours.begin();
         size_ + open > limit_ && (!oldest_.empty() || hour != hours.end());) {
        if (oldest_.empty()) {
            const fs::path folder = layout_.hours() / *hour++;
            for (const std::string& name : os::names_in(folder.string())) {
                if (Segment::named(name)) {
                    oldest_.push_back(folder / name);
                }
            }
            continue;
        }
        const fs::path path = std::move(oldest_.front());
        oldest_.pop_front();
        size_ = elapsed(disk_size(path), size_);
        os::remove_file(path.string());
        if (oldest_.empty()) {
            rmdir(path.parent_path().string().c_str());
        }
    }
}

} // namespace clrscope::store
