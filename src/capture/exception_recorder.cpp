#include "capture/exception_recorder.h"

#include "base/short_text.h"
#include "clr/bcl/methods.h"

namespace clrscope::capture {
namespace {

using namespace profile;

// Filters and finally blocks run in between. The runtime itself catches some without a word.
constexpr Nanos kLongestFlight = 10 * kSecond;

std::string message_of(Bytes utf16) {
    std::u16string wide;
    for (ByteReader in(utf16); in.remaining() >= sizeof(char16_t);) {
        const auto unit = in.fixed<char16_t>();
        wide += unit != 0 ? unit : u'\uFFFD';
    }
    return std::string(ShortText<4095>().append_utf16(wide).view());
}

} // namespace

void ExceptionRecorder::on_thrown(const Note& note, ByteReader& fields) {
    RecordingBuilder& builder = *context_.builder;
    const uint32_t count = fields.varint32();
    const uint64_t serial = fields.varint();
    const bool is_sample = fields.varint() != 0 && count > 1;
    if (count != 0) {
        const StackId stack =
            context_.stacks->thrower(note.stack, context_.stacks->type(note.subject).location)
                .with_context;
        std::string message = message_of(note.blob);
        if (!keeps_literals_) {
            message = clr::bcl::starts_with_any(context_.stacks->code().class_of(note.subject).name,
                                                clr::bcl::kQuotingExceptions)
                          ? messages_.of_quoting(message)
                          : messages_.of_other(message);
        }
        flying_[serial] = {note.time, note.thread, stack, count, builder.text(message), is_sample};
    }
}

void ExceptionRecorder::on_caught(const Note& note, ByteReader& fields) {
    const uint32_t count = fields.varint32();
    const auto found = flying_.find(fields.varint());
    if (found == flying_.end() || count == 0) {
        return;
    }
    RecordingBuilder& builder = *context_.builder;
    Throw caught = found->second;
    caught.count = std::min(count, caught.count);
    caught.catcher = builder.stack(
        std::array{builder.location(context_.stacks->code().method_of(note.subject)->function)});
    builder.writer().add(caught);
    found->second.count -= caught.count;
    if (found->second.count == 0) {
        flying_.erase(found);
    }
}

void ExceptionRecorder::give_up(Nanos now) {
    while (!flying_.empty() && elapsed(flying_.begin()->second.time, now) > kLongestFlight) {
        context_.builder->writer().add(flying_.begin()->second);
        flying_.erase(flying_.begin());
    }
}

} // namespace clrscope::capture
