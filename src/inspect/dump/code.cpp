#include "inspect/dump/code.h"

#include "base/bit_fields.h"
#include "clr/code_header.h"
#include "target/discovery.h"
#include "unwind/eh_frame.h"
#include "unwind/x64/windows_walk.h"

#include <fmt/format.h>

namespace clrscope::inspect {
namespace {

using process::Frame;
using process::FrameKind;
using unwind::Rule;

constexpr std::string_view kStubClass = "ILStubClass.";

// The stub in front of a method loads the method's description into x12, within a few instructions.
Address method_behind_arm64_stub(Memory& memory, Address stub) {
    for (Address at = stub; at < stub + 16; at += 4) {
        if (const uint32_t code = memory.get<uint32_t>(at).value_or(0);
            (code & 0xFF80001F) == 0x5800000C) {
            return memory.get<Address>(at + Address{bits(code, 5, 18)} * 4).value_or(0);
        }
    }
    return 0;
}

// Here it goes into r10, at once or after a jump.
Address method_behind_x64_stub(Memory& memory, Address stub) {
    constexpr std::array<uint8_t, 3> kLoad{0x4C, 0x8B, 0x15};
    constexpr Address kLoadSize = 7;
    for (const Address at : {stub, stub + 6}) {
        if (memory.get<std::array<uint8_t, 3>>(at) == kLoad) {
            const int64_t distance = memory.get<int32_t>(at + kLoad.size()).value_or(0);
            return memory.get<Address>(at + kLoadSize + static_cast<uint64_t>(distance))
                .value_or(0);
        }
    }
    return 0;
}

Address method_behind_stub(Memory& memory, Address stub) {
    return kIsArm64 ? method_behind_arm64_stub(memory, stub) : method_behind_x64_stub(memory, stub);
}

// On x86-64 a thread that is to stop may return into a function of the runtime, which pushes a word
// and puts the real return address there. Its table takes that word for a saved register.
void mend_for_hijack(Memory& memory, Address function, Rule& rule) {
    constexpr std::array<uint8_t, 5> kStart{0x50, 0x55, 0x53, 0x41, 0x57};
    constexpr int32_t kWord = sizeof(Address);
    if (rule.kind == Rule::Kind::Frame && memory.get<std::array<uint8_t, 5>>(function) == kStart) {
        rule.cfa_offset -= kWord;
        rule.fp_offset += kWord;
        rule.third_offset += kWord;
    }
}

} // namespace

const process::Module* Code::library_at(Address address) const {
    const auto after = std::ranges::upper_bound(*libraries_, address, {}, &process::Module::base);
    return after != libraries_->begin() && address - after[-1].base < after[-1].size ? &after[-1]
                                                                                     : nullptr;
}

bool Code::is_in_runtime(Address address) const {
    const process::Module* library = library_at(address);
    return library != nullptr && library->base == dac_->image().runtime_base;
}

std::optional<abi::CodeHeaderData> Code::body_at(Address address) {
    const auto body = dac_->code_header(address);
    return body && body->method != 0 && body->start != 0 ? body : std::nullopt;
}

const Frame& Code::frame_at(Address address) {
    const auto [entry, is_new] = frames_.try_emplace(address);
    Frame& frame = entry->second;
    if (!is_new) {
        return frame;
    }
    if (const process::Module* library = library_at(address)) {
        frame.kind = FrameKind::Native;
        frame.module = library->id;
    } else if (const auto method = dac_->method_at(address)) {
        frame = frame_of_method(*method);
        frame.il_offset = dac_->il_offset_at(address);
    } else {
        frame.kind = FrameKind::Stub;
        frame.name = "[stub]";
    }
    frame.address = address;
    return frame;
}

Frame Code::frame_of_method(Address method) {
    Frame frame;
    frame.name = dac_->method_name(method);
    frame.kind = frame.name.starts_with(kStubClass) ? FrameKind::Stub : FrameKind::Managed;
    if (frame.name.empty()) {
        frame.name = fmt::format("[method {:#x}]", method);
    }
    if (const auto data = dac_->method_data(method); data && data->is_dynamic == 0) {
        frame.module = data->module;
        frame.token = data->token;
    }
    return frame;
}

Frame Code::frame_of_target(Address address) {
    Frame frame = frame_at(address);
    const Address method =
        frame.kind == FrameKind::Stub ? method_behind_stub(dac_->memory(), address) : 0;
    if (method != 0 && dac_->method_data(method)) {
        frame = frame_of_method(method);
        frame.address = address;
    }
    return frame;
}

// By the name alone, which a forked copy and a dump without the code have too.
std::string Code::name_of_method_at(Address address) {
    const Address method =
        dac_->method_at(address).value_or(method_behind_stub(dac_->memory(), address));
    const std::string name = method != 0 ? dac_->method_name(method) : "";
    return name.starts_with(kStubClass) ? "" : name;
}

std::string Code::name_of_delegate(const Object& delegate) {
    for (const std::string_view field : bcl::kDelegateCode) {
        if (const Address code = delegate.pointer(field); code != 0) {
            const std::string name = name_of_method_at(code);
            return name.empty() ? std::string(delegate.type()) : name;
        }
    }
    return std::string(delegate.type());
}

// Precompiled code may lie in another assembly than its method, or in a composite image. Several
// mappings start with the headers: the base is the one from which the address has its own place in
// the file.
const clr::PeImage* Code::image_at(Address address) {
    const auto holds = [&](const clr::PeImage& image) { return image.contains(address); };
    if (const auto known = std::ranges::find_if(images_, holds); known != images_.end()) {
        return &*known;
    }
    const auto& mappings = dac_->image().mappings;
    auto at = std::ranges::upper_bound(mappings, address, {}, &os::MappedFile::start);
    if (at == mappings.begin() || address >= at[-1].end) {
        return nullptr;
    }
    const os::MappedFile& own = at[-1];
    const uint64_t page = dac_->image().page_size;
    for (; at != mappings.begin() && at[-1].path == own.path; --at) {
        std::optional<clr::PeImage> image;
        for (Address part = 0; !image && part < page; part += kSmallestPage) {
            image = clr::PeImage::find(dac_->memory(), at[-1].start + part, address);
        }
        const auto file =
            image ? clr::PeImage::open(dac_->memory(), image->base(), clr::PeImage::Layout::File)
                  : std::nullopt;
        if (file && image &&
            file->address_of(static_cast<uint32_t>(address - image->base())) ==
                image->base() / page * page - at[-1].offset + own.offset + (address - own.start)) {
            return &images_.emplace_back(*image);
        }
    }
    return nullptr;
}

// A compressed assembly of a single-file program is unpacked into memory that is of no file.
const clr::PeImage* Code::unpacked_image_at(Address address) {
    for (const Address id : dac_->modules()) {
        const auto module = dac_->module_data(id);
        const auto image =
            module && module->image <= address
                ? clr::PeImage::open(dac_->memory(), module->image, clr::PeImage::Layout::Mapped)
                : std::nullopt;
        if (image && image->contains(address) && image->ready_to_run_header()) {
            return &images_.emplace_back(*image);
        }
    }
    return nullptr;
}

Rule Code::rule_at(Address address, bool is_interrupted) {
    const auto [entry, is_new] = rules_.try_emplace({address, is_interrupted});
    if (const process::Module* library = is_new ? library_at(address) : nullptr) {
        Memory& memory = dac_->memory();
        entry->second =
            unwind::native_rule(memory, {library->frame_header, target::is_musl(library->path)},
                                address + (is_interrupted ? 0 : 1), !is_interrupted)
                .value_or(Rule());
        if (const auto native =
                !kIsArm64 && is_in_runtime(address)
                    ? unwind::find_native_frame(memory, library->frame_header, address)
                    : std::nullopt) {
            mend_for_hijack(memory, native->function, entry->second);
        }
    } else if (is_new) {
        entry->second = managed_rule_at(address, is_interrupted);
    }
    return entry->second;
}

std::optional<unwind::ManagedBody> Code::tables_at(Address address) {
    Memory& memory = dac_->memory();
    if (const process::Module* library = library_at(address)) {
        return unwind::x64::tables_of_library(memory, library->base);
    }
    const auto body = body_at(address);
    auto header = body ? clr::read_code_header(memory, body->start, body->method) : std::nullopt;
    const clr::PeImage* image = header ? nullptr : image_at(address);
    image = image == nullptr && body && !header ? unpacked_image_at(address) : image;
    if (image != nullptr) {
        header = {0, image->runtime_functions().value_or(clr::Region{}), image->base()};
    }
    if (!header) {
        return std::nullopt;
    }
    return unwind::ManagedBody{header->runtime_functions, header->unwind_base,
                               body ? clr::CodeRange{body->start, body->size} : clr::CodeRange{}};
}

Rule Code::managed_rule_at(Address address, bool is_interrupted) {
    const auto tables = tables_at(address);
    return tables ? unwind::managed_rule(dac_->memory(), dac_->memory(), *tables, address,
                                         is_interrupted)
                        .value_or(Rule())
                  : Rule();
}

} // namespace clrscope::inspect
