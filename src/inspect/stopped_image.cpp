#include "inspect/live_image.h"
#include "support/messages.h"
#include "support/text.h"

namespace clrscope::inspect {
namespace {

class StoppedImage final : public Image {
public:
    explicit StoppedImage(const os::Process& target)
        : pid_(target.pid), stopped_(os::stop_process(target)) {
        memory = stopped_->memory;
        threads = stopped_->threads;
        origin.source = heap::Source::Stop;
    }

    void check_still_there() const override {
        if (!memory->get<uint8_t>(runtime_base)) {
            fail("process {} ended while it was being read.", pid_);
        }
        stopped_->check();
    }

private:
    pid_t pid_;
    DeferredMessages quiet_; // outlives the stop
    std::unique_ptr<os::StoppedProcess> stopped_;
};

} // namespace

std::unique_ptr<Image> stopped_image(const os::Process& target) {
    return std::make_unique<StoppedImage>(target);
}

} // namespace clrscope::inspect
