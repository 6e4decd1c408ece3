#include "capture/code_recorder.h"

namespace clrscope::capture {

CodeRecorder::Version* CodeRecorder::place(Address address, symbols::Location& location) {
    const auto compiled = code_->compiled_at(address);
    if (!compiled) {
        return nullptr;
    }
    Version& version = versions_[compiled->fingerprint];
    version.id = version.id != profile::CodeId::None ? version.id : builder_->next_code();
    const auto& module = location.frames[0].function.module;
    version.is_of_project = module && module->origin == symbols::Origin::Project;
    location.code = static_cast<uint32_t>(version.id);
    location.code_offset = static_cast<uint32_t>(address - compiled->start);
    return &version;
}

void CodeRecorder::count(Version& version, Address address, bool is_innermost, bool is_note) {
    constexpr uint32_t kEnough = 30;
    constexpr uint32_t kOfInterest = 10;
    if (version.points >= kEnough) {
        return;
    }
    version.points += !is_innermost && !version.is_of_project ? 1 : is_note ? kEnough : kOfInterest;
    if (const auto compiled =
            version.points >= kEnough ? code_->compiled_at(address) : std::nullopt) {
        profile::Code row{kIsArm64, compiled->start, std::string(compiled->bytes), {}};
        for (auto& [offset, place, il] : code_->statements_of(*compiled)) {
            row.statements.push_back({offset, builder_->location(place), std::move(il)});
        }
        builder_->writer().add(version.id, row);
    }
}

} // namespace clrscope::capture
