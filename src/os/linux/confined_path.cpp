#include "os/linux/confined_path.h"

#include "support/text.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <climits>

namespace clrscope::os {
namespace {

// As in the kernel.
constexpr int kMostLinks = 40;

void push_names(std::string_view path, std::vector<std::string>& pending) {
    const std::vector<std::string> names = split(path, '/');
    std::copy_if(names.rbegin(), names.rend(), std::back_inserter(pending),
                 [](const std::string& name) { return !name.empty() && name != "."; });
}

} // namespace

// The kernel is given one name at a time, and never follows a link or "..". So renaming things
// meanwhile cannot lead the walk out either.
Fd open_confined(const Fd& root, const std::string& path, int flags) {
    std::vector<std::string> pending; // the next one last
    push_names(path, pending);
    std::vector<Fd> entered;
    const auto here = [&] { return entered.empty() ? root.get() : entered.back().get(); };
    for (int links = 0; !pending.empty();) {
        const std::string name = std::move(pending.back());
        pending.pop_back();
        if (name == "..") {
            entered.resize(std::max<size_t>(entered.size(), 1) - 1);
            continue;
        }
        std::array<char, PATH_MAX> text{};
        if (readlinkat(here(), name.c_str(), text.data(), text.size() - 1) > 0) {
            if (++links > kMostLinks) {
                errno = ELOOP;
                return {};
            }
            entered.resize(text[0] == '/' ? 0 : entered.size());
            push_names(text.data(), pending);
            continue;
        }
        Fd next(openat(here(), name.c_str(),
                       (pending.empty() ? flags : O_PATH | O_DIRECTORY) | O_NOFOLLOW | O_CLOEXEC));
        if (!next || pending.empty()) {
            return next;
        }
        entered.push_back(std::move(next));
    }
    return Fd(openat(here(), ".", flags | O_CLOEXEC));
}

} // namespace clrscope::os
