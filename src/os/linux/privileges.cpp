#include "os/linux/privileges.h"

#include "support/error.h"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace clrscope::os {
namespace {

constexpr uid_t kNobody = 65'534;

// Root of a rootless container is an ordinary user of the machine. The kernel's own files belong to
// the real one.
bool is_real_root() {
    struct stat status{};
    return stat("/proc/self/ns/user", &status) != 0 || status.st_uid == 0;
}

bool become_nobody() {
    return (setgroups(0, nullptr) == 0 || getgroups(0, nullptr) == 0) &&
           setresgid(kNobody, kNobody, kNobody) == 0 && setresuid(kNobody, kNobody, kNobody) == 0;
}

bool drop_capabilities() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    // A seccomp filter may refuse the call where there is nothing to drop.
    return syscall(SYS_capset, &header, sets.data()) == 0 ||
           (syscall(SYS_capget, &header, sets.data()) == 0 && sets[0].permitted == 0 &&
            sets[1].permitted == 0);
}

} // namespace

std::string give_up_privileges() {
    if (geteuid() == 0 || getuid() == 0) {
        const bool must_change = is_real_root();
        if (!become_nobody() && must_change) {
            return "it cannot change from root to the user nobody: " + errno_text();
        }
    }
    if (!drop_capabilities() || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
        return "it cannot drop its capabilities: " + errno_text();
    }
    prctl(PR_SET_DUMPABLE, 0);
    return "";
}

} // namespace clrscope::os
