// The way from errors to exit statuses.

#include "cli/commands.h"
#include "os/descriptors.h"
#include "os/own_process.h"
#include "support/error.h"
#include "support/text.h"

int main(int count, char** arguments) {
    using namespace clrscope;
    os::occupy_standard_streams();
    int failure_status = cli::kFailed;
    try {
        if (os::page_size() != kPage) {
            fail("this kernel has pages of {} KB, and clrscope counts in pages of 4 KB. Boot a "
                 "kernel "
                 "that has those.",
                 os::page_size() / 1024);
        }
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
