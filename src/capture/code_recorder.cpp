#include "capture/code_recorder.h"
#include "capture/redaction.h"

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
    constexpr uint32_t kOfInnermost = 10;
    constexpr uint32_t kOfOwnCaller = 3;
    if (version.points >= kEnough) {
        return;
    }
    const uint32_t points = is_innermost ? kOfInnermost : version.is_of_project ? kOfOwnCaller : 1;
    version.points += is_note && points > 1 ? kEnough : points;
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
