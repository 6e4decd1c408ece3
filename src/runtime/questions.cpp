#include "runtime/questions.h"

#include "os/worker.h"
#include "support/progress_line.h"

namespace clrscope::runtime {

std::string Questions::ask(const Image& image) const {
    // Listing some millions of handles is one call of a few seconds.
    constexpr Nanos kPatience = 15 * kSecond;
    ProgressLine progress("asking the runtime", questions_.size());
    std::optional<Dac> dac;
    const std::string trouble = os::run_guarded({
        questions_.size(),
        kPatience,
        [&](std::atomic<uint64_t>& pulse) { dac.emplace(image, pulse); },
        [&](size_t job, ByteWriter& out) {
            if (dac) {
                questions_[job].answer(*dac, out);
            }
        },
        [&](size_t job, Bytes answer) {
            ByteReader in(answer);
            questions_[job].take(in);
            progress.add(1);
        },
    });
    image.check_still_there();
    return trouble.empty() ? "" : "the runtime's DAC failed: " + trouble;
}

} // namespace clrscope::runtime
