#include "agent/assemblies.h"

#include "wire/protocol.h"

namespace clrscope::agent {
namespace {

// Past this the map starts again, so that unloaded modules cannot pile up in it.
constexpr size_t kMostAssemblies = 1500;

} // namespace

const Assemblies::Assembly* Assemblies::get(clr::ModuleId module) {
    if (const Assembly* known = assemblies_.find(module);
        known && epochs_->is_current(known->stamp)) {
        return known;
    }
    clr::Path path;
    const auto info = runtime_.module_info(module, &path);
    if (!info) {
        return nullptr;
    }
    const bool collectible = info->has(clr::ModuleInfo::kCollectible);
    const bool flat = info->has(clr::ModuleInfo::kFlatLayout);
    Assembly assembly{
        epochs_->stamp(collectible ? Lifetime::UntilAssemblyUnload : Lifetime::Forever), {}};
    std::optional<clr::PeImage> image;
    if (!info->has(clr::ModuleInfo::kEmitted)) {
        image = clr::PeImage::open(
            *images_, info->base, flat ? clr::PeImage::Layout::File : clr::PeImage::Layout::Mapped);
    }
    if (const auto region = image ? image->metadata() : std::nullopt) {
        assembly.metadata = clr::Metadata::open(*images_, *region);
    }
    // With this indirection the methods of a type are not in one run.
    if (assembly.metadata && assembly.metadata->rows(clr::Table::MethodPtr) != 0) {
        assembly.metadata.reset();
    }
    if (image && !flat && !collectible && known_image(image->base()) == nullptr) {
        code_images_.push(*image);
    }
    describe(module, info->has(clr::ModuleInfo::kOnDisk), path, image, assembly);
    assemblies_.put_within(kMostAssemblies, module, assembly);
    return assemblies_.find(module);
}

void Assemblies::describe(clr::ModuleId module, bool on_disk, const clr::Path& path,
                          const std::optional<clr::PeImage>& image, const Assembly& assembly) {
    const clr::Guid mvid = assembly.metadata ? assembly.metadata->mvid() : clr::Guid{};
    const auto pdb = image ? image->pdb_reference() : std::nullopt;
    wire::Message(*out_, wire::Type::Assembly)
        .numbers(module, on_disk ? wire::AssemblyKind::File : wire::AssemblyKind::InMemory)
        .text(path.view())
        .blob(bytes_of_items(std::span(&mvid, 1)))
        .blob(pdb ? Bytes(pdb->id) : Bytes{})
        .text(pdb ? pdb->path.view() : "");
}

const clr::PeImage* Assemblies::known_image(Address address) const {
    const clr::PeImage* found = std::ranges::find_if(
        code_images_, [&](const clr::PeImage& image) { return image.contains(address); });
    return found == code_images_.end() ? nullptr : found;
}

// Generic code is compiled into the image of whoever instantiates it, and a composite image is no
// module at all, so the method's own module is not always the one.
const clr::PeImage* Assemblies::find_image(Address address) {
    constexpr Address kLargestImage = Address{512} << 20U;
    if (const clr::PeImage* known = known_image(address)) {
        return known;
    }
    for (Address base = address / kSmallestPage * kSmallestPage; address - base < kLargestImage;
         base -= kSmallestPage) {
        if (const auto image = clr::PeImage::find(*images_, base, address)) {
            return code_images_.push(*image) ? known_image(address) : nullptr;
        }
        // No other image begins inside this one.
        if (known_image(base) != nullptr ||
            clr::PeImage::open(*images_, base, clr::PeImage::Layout::Mapped)) {
            break;
        }
    }
    return nullptr;
}

} // namespace clrscope::agent
