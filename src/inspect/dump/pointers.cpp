#include "inspect/dump/inspector.h"

namespace clrscope::inspect {

std::vector<process::Pointer> read_pointers(Inspector& inspector, Range range) {
    constexpr Address kLowest = 65'536;
    std::vector<process::Pointer> pointers;
    for (Address at = range.start; range.end - at >= sizeof at; at += sizeof at) {
        const Address word = inspector.dac.word_at(at);
        if (const Object object = inspector.objects.at(word)) {
            pointers.push_back({at, object.summary(), {}});
        } else if (word >= kLowest &&
                   inspector.code.frame_at(word).kind != process::FrameKind::Stub) {
            pointers.push_back({at, {}, inspector.code.frame_at(word)});
        }
    }
    return pointers;
}

} // namespace clrscope::inspect
