#include "os/child.h"

#include "os/waiting.h"
#include "support/error.h"

namespace clrscope::os {

namespace {

std::optional<std::string> written_to(const Fd& file, size_t most) {
    lseek(file.get(), 0, SEEK_SET);
    return read_all(file, most);
}

} // namespace

void reject_command(const std::string& program, int error) {
    fail("cannot start '{}': {}. {}", program, errno_text(error),
         program.ends_with(".dll") ? fmt::format("Try `-- dotnet {}`.", program)
                                   : "Check the command after `--`.");
}

void Child::wait() {
    for (Waitable signal{signals_->fd()}; is_running(); handle_signals()) {
        wait_for_any({&signal, 1});
    }
}

std::optional<std::string> CapturedChild::output(size_t most) const {
    return written_to(output_, most);
}

std::optional<std::string> CapturedChild::messages(size_t most) const {
    return written_to(messages_, most);
}

} // namespace clrscope::os
