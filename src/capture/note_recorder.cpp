#include "capture/note_recorder.h"

#include "capture/gc_settings.h"
#include "support/text.h"

namespace clrscope::capture {

using profile::AllocationMethod;

NoteRecorder::NoteRecorder(const Parts& parts)
    : builder_(parts.builder), stacks_(parts.stacks), process_(parts.process),
      local_time_(parts.local_time),
      allocations_({builder_, parts.stacks, &tracking_}, parts.sampling->has(wire::kLive)),
      collections_({builder_, parts.stacks, &tracking_}),
      callbacks_({builder_, parts.stacks, &tracking_}), events_(*builder_, *parts.sampling),
      waits_({builder_, parts.stacks, &tracking_}),
      exceptions_({builder_, parts.stacks, &tracking_}, parts.sampling->keeps_literals),
      calls_({builder_, parts.stacks, &tracking_}, process_),
      operations_({builder_, parts.stacks, &tracking_}, parts.sampling->keeps_literals) {
    const Sampling& sampling = *parts.sampling;
    if (sampling.has(wire::kAllocExact)) {
        tracking_.method = AllocationMethod::Exact;
    } else if (sampling.has(wire::kAlloc)) {
        tracking_.method = AllocationMethod::Random;
    }
    if (sampling.has(wire::kGc)) {
        tracking_.gc_settings = configured_gc_settings(*parts.target);
    }
    if (sampling.has(wire::kNativeMemory)) {
        resident_.emplace(*parts.target);
    }
    update(0);
}

bool NoteRecorder::is_note(wire::Type type) {
    return type >= wire::Type::TestStep && type <= wire::Type::Await;
}

void NoteRecorder::on_note(wire::Type type, const Note& note, ByteReader& fields) {
    switch (type) {
    case wire::Type::Allocation:
        return is_paused() ? void() : allocations_.on_allocation(note, fields);
    case wire::Type::GcEvent:
        return collections_.on_event(note, fields);
    case wire::Type::Regions:
        return collections_.on_regions(note, fields);
    case wire::Type::Callback:
        return callbacks_.on_callback(note, fields);
    case wire::Type::Compiled:
        return callbacks_.on_compiled(note, fields);
    case wire::Type::EventKind:
        return events_.on_kind(note, fields);
    case wire::Type::Event:
        return events_.on_event(note, fields);
    case wire::Type::Wait:
        return waits_.on_wait(note, fields);
    case wire::Type::Thrown:
        return exceptions_.on_thrown(note, fields);
    case wire::Type::Caught:
        return exceptions_.on_caught(note, fields);
    case wire::Type::Calls:
        return calls_.on_calls(note, fields);
    case wire::Type::CallTimes:
        return calls_.on_times(note);
    case wire::Type::IoStart:
        return operations_.on_start(note, fields);
    case wire::Type::IoStep:
        return operations_.on_step(note, fields);
    case wire::Type::FileIo: {
        const auto io = static_cast<wire::Io>(fields.varint());
        return operations_.on_file(note, io, local_time_(fields.varint()), fields);
    }
    case wire::Type::TestStep:
        return scopes() == nullptr || note.stack.context == nullptr
                   ? fields.fail()
                   : scopes()->on_test_step(note.stack.context->scope_text(),
                                            static_cast<wire::TestStep>(fields.varint()),
                                            note.time);
    case wire::Type::MissedRegion:
        return on_missed_region(note);
    case wire::Type::RequestEnd:
    case wire::Type::Await:
        if (stacks_->contexts() == nullptr || note.stack.context == nullptr) {
            return fields.fail();
        }
        return type == wire::Type::Await
                   ? stacks_->contexts()->on_await(note.thread, *note.stack.context, fields)
                   : stacks_->contexts()->on_request_end(*note.stack.context, fields);
    default:
        return;
    }
}

bool NoteRecorder::on_message(wire::Type type, ByteReader& fields) {
    if (type == wire::Type::Fates) {
        on_fates(fields);
    } else if (type == wire::Type::Losses) {
        on_losses(fields);
    } else if (type == wire::Type::FrozenRegions) {
        collections_.on_frozen_regions(fields);
    } else if (type == wire::Type::MallocTotals) {
        on_malloc_totals(fields);
    } else if (type == wire::Type::Pool) {
        builder_->writer().add(profile::PoolState{local_time_(fields.varint()), process_,
                                                  fields.varint32(), fields.varint32(),
                                                  fields.varint(), fields.varint()});
    } else if (type == wire::Type::Hook) {
        calls_.on_hook(fields);
    } else if (type == wire::Type::Hooking) {
        calls_.on_hooking(fields);
    } else if (type == wire::Type::Inventory) {
        on_inventory(fields);
    } else if (type == wire::Type::Suspended) {
        following_.still_suspended = fields.varint();
    } else if (type == wire::Type::UnmarkedTests) {
        following_.unmarked_tests = fields.varint();
    } else if (type == wire::Type::IoCoverage) {
        on_io_coverage(fields);
    } else if (type == wire::Type::Queued && stacks_->contexts() != nullptr) {
        stacks_->contexts()->on_queued(fields);
    } else {
        return false;
    }
    return true;
}

void NoteRecorder::on_missed_region(const Note& note) {
    constexpr size_t kMostNamed = 20;
    std::u16string wide(note.blob.size() / sizeof(char16_t), 0);
    std::memcpy(wide.data(), note.blob.data(), wide.size() * sizeof(char16_t));
    std::vector<std::string>& names = following_.missed_regions;
    if (const std::string name = to_utf8(wide);
        names.size() < kMostNamed && std::ranges::count(names, name) == 0) {
        names.push_back(name);
    }
}

void NoteRecorder::on_fates(ByteReader& fields) {
    Nanos time = 0;
    for (size_t count = fields.count(); count > 0 && fields.ok(); --count) {
        time += static_cast<Nanos>(fields.zigzag());
        allocations_.on_fate({local_time_(time), fields.varint(),
                              static_cast<wire::Fate>(fields.varint()), fields.varint()});
    }
}

void NoteRecorder::on_losses(ByteReader& fields) {
    for (uint64_t* counter :
         {&tracking_.lost_objects, &tracking_.lost_object_bytes, &tracking_.lost_blocks,
          &tracking_.lost_block_bytes, &tracking_.lost_events}) {
        *counter = fields.varint();
    }
    fields.varint(); // events have no weight
    following_.lost_requests = fields.varint();
    fields.varint();
    following_.lost_awaits = fields.varint();
    following_.lost_await_time = fields.varint();
    following_.lost_operations = fields.varint();
}

void NoteRecorder::on_io_coverage(ByteReader& fields) {
    using enum wire::IoCoverage;
    ByteReader coverages(fields.blob());
    following_.unrecorded.clear();
    for (const std::string_view library : clr::bcl::kClientLibraries) {
        if (const auto coverage = coverages.fixed<wire::IoCoverage>(); coverage > Recorded) {
            following_.unrecorded.push_back({std::string(library.substr(0, library.rfind('.'))),
                                             coverage == NoMainSlot ? profile::IoGap::NoMainSlot
                                             : coverage == NotSupported
                                                 ? profile::IoGap::NotSupported
                                                 : profile::IoGap::Busy});
        }
    }
}

void NoteRecorder::on_malloc_totals(ByteReader& fields) {
    const Nanos time = local_time_(fields.varint());
    MemoryFacts facts{collections_.regions(),
                      collections_.object_bytes(),
                      {},
                      fields.varint(),
                      fields.varint(),
                      {}};
    const bool last = fields.varint() != 0;
    if (auto account = resident_ ? resident_->take(std::move(facts), last) : std::nullopt) {
        account->time = time;
        account->process = process_;
        builder_->writer().add(*account);
    }
}

void NoteRecorder::on_inventory(ByteReader& fields) {
    profile::Inventory inventory;
    for (size_t count = fields.count(); count > 0; --count) {
        const std::string name(fields.text());
        const uint32_t level = fields.varint32();
        inventory.sources.push_back(
            {name, level != 0, std::max(level, 1U) - 1, fields.varint(), fields.varint32()});
    }
    for (size_t count = fields.count(); count > 0; --count) {
        inventory.meters.emplace_back(fields.text());
    }
    if (inventory != inventory_) {
        inventory_ = std::move(inventory);
        builder_->writer().update(process_, inventory_);
    }
}

void NoteRecorder::finish(Nanos now) {
    waits_.finish(now);
    operations_.finish(now);
    exceptions_.give_up(profile::kNever);
    if (scopes() != nullptr) {
        scopes()->finish();
    }
}

void NoteRecorder::update(Nanos now) {
    exceptions_.give_up(now);
    operations_.give_up(now);
    if (std::exchange(written_following_, following_) != following_) {
        builder_->writer().update(process_, following_);
    }
    if (tracking_ != written_) {
        written_ = tracking_;
        builder_->writer().update(process_, tracking_);
    }
}

} // namespace clrscope::capture
