#include "process/stacks.h"
#include "reports/collector_run.h"
#include "reports/dump/dump_parts.h"
#include "reports/wording.h"

#include <fmt/format.h>

#include <cstring>

namespace clrscope::reports {
namespace {

using wire::gc::Message;
using wire::gc::News;

struct Wording {
    std::string title;
    std::string what;
    std::string advice;
};

std::string type_name(const process::Dump& dump, Address type) {
    const auto found = dump.type_names.find(type);
    return found != dump.type_names.end() && !found->second.empty()
               ? found->second
               : fmt::format("[type {:#x}]", type);
}

std::string collections_ago(uint64_t count) {
    return count <= 1 ? "at the last GC" : counted(count, "collection") + " ago";
}

// Where a pointer led.
std::string old_place(const process::Dump& dump, const Message& message) {
    const wire::gc::Sighting& object = message.object;
    if (object.address == 0) {
        return "That is in the managed heap, but no object is known to have been there: the "
               "pointer is very old, or has left its object.";
    }
    return fmt::format("That was inside a {} ({:#x} + {}), which was moved or freed {}.",
                       type_name(dump, object.type), object.address,
                       message.address - object.address, collections_ago(object.collections_ago));
}

Wording word(const process::Dump& dump, const Message& message) {
    constexpr const char* kPinning =
        "A pointer to a managed object holds only while the object is pinned. Use it inside its "
        "`fixed` block, or keep a pinned GCHandle, or allocate with GC.AllocateArray(pinned: true) "
        "and keep the array alive.";
    const wire::gc::Sighting& object = message.object;
    const std::string type = type_name(dump, object.type);
    switch (message.news) {
    case News::StalePointer:
        return {"stale pointer",
                fmt::format("It {} {:#x}. {}", message.is_write ? "wrote to" : "read from",
                            message.address, old_place(dump, message)),
                kPinning};
    case News::StaleWrite:
        return {"stale pointer",
                fmt::format("Something wrote to {:#x}. {} A pinned object kept that page open, so "
                            "the write was found only afterwards, and there is no stack.",
                            message.address, old_place(dump, message)),
                kPinning};
    case News::DeadDelegate:
        return {"collected delegate",
                fmt::format("Native code called a delegate of type {}, which was collected {}.",
                            type, collections_ago(object.collections_ago)),
                "A function pointer does not keep its delegate alive. Hold the delegate in a field "
                "for as long as native code may call it, or use [UnmanagedCallersOnly]."};
    case News::Overrun:
        // Its size counts its header, which lies before its address.
        return {"write past a buffer",
                fmt::format("Something wrote past the end of a {} at {:#x}, by {} or more.{}", type,
                            object.address,
                            counted(message.address + message.value -
                                        (object.address + object.size - sizeof(Address)),
                                    "byte"),
                            message.is_write
                                ? ""
                                : " A write like this is found afterwards, so there is no stack."),
                "Check the lengths that go with such buffers into native or unsafe code."};
    case News::DamagedHeader:
        return {"damaged object",
                fmt::format("The header, the type or the length of the object at {:#x} has been "
                            "overwritten. Its type now reads as {}.",
                            object.address, type),
                "Look for a write before the start of a pinned buffer, or far past its end."};
    case News::BadReference:
        return {
            "bad reference",
            fmt::format("{} holds {:#x}, which is no object.",
                        object.address == 0
                            ? fmt::format("The handle {:#x}", message.address)
                            : fmt::format("The field at offset {} of a {} at {:#x}",
                                          message.address - object.address, type, object.address),
                        message.value),
            "Look for unsafe code that makes a reference from a pointer, or writes over one."};
    default:
        const char* name = sigabbrev_np(static_cast<int>(message.value));
        return {"crash", fmt::format("It is dying of SIG{}.", name != nullptr ? name : "NAL"), ""};
    }
}

// From the instruction that a signal has interrupted, without the handlers above it and the host
// below.
process::Stack guilty_frames(const process::Stack& frames) {
    using process::Frame;
    const auto own = std::ranges::find_if(frames, process::is_of_program);
    const auto signal = std::ranges::find(std::make_reverse_iterator(own), frames.rend(),
                                          process::kSignalFrame, &Frame::name);
    const auto oldest =
        std::ranges::find(frames.rbegin(), signal, process::FrameKind::Managed, &Frame::kind);
    return {signal.base(), oldest != signal ? oldest.base() : frames.end()};
}

void write_finalized(formats::Output& out, const process::Dump& dump, const Message& message) {
    out.write("\n");
    write_paragraph(
        out, "  ",
        "Finalizers that ran lately, the newest first. If one of them freed what native "
        "code was still using, put GC.KeepAlive after that use, or use a SafeHandle.");
    for (const wire::gc::Finalized& each : message.finalized) {
        if (each.type != 0) {
            out.print("    {:>9} ago  {} ({})\n", format_time(elapsed(each.last, message.time)),
                      name_text(type_name(dump, each.type)), counted(each.count, "time"));
        }
    }
}

} // namespace

bool has_guilty_stack(const Message& message) {
    return message.news == News::StalePointer || message.news == News::DeadDelegate ||
           message.news == News::Crash || (message.news == News::Overrun && message.is_write);
}

void write_memory_bug(formats::Output& out, const CollectedProcess& process, const Message& message,
                      const process::Dump& dump) {
    constexpr size_t kMostLines = 40;
    const Wording wording = word(dump, message);
    const process::Thread* thread = dump.process.thread(message.thread);
    // The runtime has described an unhandled exception itself.
    const bool is_told = message.news == News::Crash && thread != nullptr && thread->is_throwing;
    if (is_told && message.finalized[0].type == 0) {
        return;
    }
    out.print("\nclrscope: {} in {}\n", wording.title, printable(process.label()));
    write_paragraph(out, "  ", wording.what);
    if (thread != nullptr && has_guilty_stack(message) && !is_told) {
        out.print("\n  The stack of {}:\n", printable(thread_text(*thread)));
        write_stack({&dump, &out}, guilty_frames(thread->frames), 4, kMostLines);
    }
    if (!wording.advice.empty()) {
        out.write("\n");
        write_paragraph(out, "  ", wording.advice);
    }
    if (message.finalized[0].type != 0) {
        write_finalized(out, dump, message);
    }
    out.write("\n");
}

} // namespace clrscope::reports
