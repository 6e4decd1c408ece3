#pragma once

#include "agent/signal/rule_cache.h"
#include "clr/name_source.h"
#include "clr/names.h"

namespace clrscope::agent {

// The managed modules that have come up in samples: their names, and their precompiled code.
class Assemblies {
public:
    struct Assembly {
        Stamp stamp;
        std::optional<clr::Metadata> metadata; // none for an emitted module
    };

    Assemblies(clr::ProfilerInfo runtime, Memory& images, const RuleCache& epochs, ByteWriter& out)
        : runtime_(runtime), images_(&images), epochs_(&epochs), out_(&out) {}

    // Describes the module to the client if it is new. Valid until the next call.
    const Assembly* get(clr::ModuleId module);
    // Null if its tables cannot be read.
    const clr::Metadata* metadata_of(clr::ModuleId module) {
        const Assembly* assembly = get(module);
        return assembly != nullptr && assembly->metadata ? &*assembly->metadata : nullptr;
    }

    // Calls `visit(name, offset)` for the instance fields of a class, and then for its bases'.
    void for_each_field(clr::ClassId type, const auto& visit) {
        while (const auto info = type != 0 ? runtime_.class_info(type) : std::nullopt) {
            runtime_.own_fields(type, fields_);
            const clr::Metadata* metadata = metadata_of(info->module);
            for (size_t index = 0; metadata != nullptr && index < fields_.size(); ++index) {
                visit(clr::without_backing(metadata->name_of(fields_[index].field).view()),
                      fields_[index].offset);
            }
            type = info->parent;
        }
    }

    // The loaded ReadyToRun image that holds `address`, among those seen so far.
    const clr::PeImage* known_image(Address address) const;
    // The same for an address that is known to be in one.
    const clr::PeImage* find_image(Address address);

private:
    void describe(clr::ModuleId module, bool on_disk, const clr::Path& path,
                  const std::optional<clr::PeImage>& image, const Assembly& assembly);

    clr::ProfilerInfo runtime_;
    Memory* images_;
    const RuleCache* epochs_;
    ByteWriter* out_;
    KeyMap<Assembly> assemblies_;
    Vec<clr::FieldOffset> fields_;
    Vec<clr::PeImage> code_images_; // never unloaded: collectible contexts use no precompiled code
};

} // namespace clrscope::agent
