// The way from errors to exit statuses.

#include "cli/commands.h"
#include "os/descriptors.h"
#include "support/error.h"
#include "support/text.h"

int main(int count, char** arguments) {
    using namespace clrscope;
    os::occupy_standard_streams();
    int failure_status = cli::kFailed;
    try {
        return cli::dispatch({arguments, static_cast<size_t>(count)}, failure_status);
    } catch (const UsageError& error) {
        print_note(error.what());
        return cli::kWrongUsage;
    } catch (const std::bad_alloc&) {
        print_note(
            "out of memory. Use a larger machine, or narrow a recording with --from and --to.");
    } catch (const std::exception& error) {
        print_note(error.what());
    }
    return failure_status;
}
