// The way from errors to exit statuses.

#include "cli/commands.h"
#include "os/descriptors.h"
#include "support/error.h"
#include "support/text.h"

#include <system_error>

int main(int count, char** arguments) {
    using namespace clrscope;
    os::prepare_standard_streams();
    int failure_status = cli::kFailed;
    try {
        return cli::dispatch({arguments, static_cast<size_t>(count)}, failure_status);
    } catch (const UsageError& error) {
        print_note(error.what());
        return cli::kWrongUsage;
    } catch (const std::bad_alloc&) {
        print_note(
            "out of memory. Use a larger machine, or narrow a recording with --from and --to.");
    } catch (const std::system_error& error) {
        // What std::thread throws says no more than its code.
        print_note(
            error.what() != error.code().message()
                ? std::string(error.what())
                : fmt::format("cannot start a thread: {}. Raise the limit on processes or memory. "
                              "In Docker "
                              "before 20.10.10, the seccomp profile forbids clone3: upgrade it.",
                              error.what()));
    } catch (const std::exception& error) {
        print_note(error.what());
    }
    return failure_status;
}
