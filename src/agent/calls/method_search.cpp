#include "agent/calls/method_search.h"

#include "clr/bcl/classes.h"
#include "clr/bcl/methods.h"
#include "clr/method_body.h"

namespace clrscope::agent {
namespace {

using clr::Table;
using wire::Unhooked;

constexpr uint32_t kAbstract = 0x400;
constexpr uint32_t kOfDelegate = 0x3;

// The JIT expands an intrinsic where it is called, or puts other IL in its place.
bool is_intrinsic(const clr::Metadata& metadata, uint32_t coded_owner) {
    constexpr uint32_t kConstructorIsDefined = 2;
    const clr::TableNames names(metadata);
    clr::Name name;
    for (uint32_t row = metadata.rows_below(Table::CustomAttribute, 0, coded_owner) + 1;
         metadata.cell(Table::CustomAttribute, row, 0) == coded_owner; ++row) {
        const uint32_t constructor = metadata.cell(Table::CustomAttribute, row, 1);
        if (constructor % 8 == kConstructorIsDefined) {
            names.type(names.method(constructor / 8, name), name);
            if (name.view() == clr::bcl::kIntrinsicAttribute) {
                return true;
            }
        }
    }
    return false;
}

bool is_runtimes_own(const clr::Metadata& metadata, uint32_t method, std::string_view name) {
    return clr::bcl::starts_with_any(name, clr::bcl::kCalledByAddress) ||
           is_intrinsic(metadata, method << 5U);
}

bool may_be_inlined(Memory& memory, std::optional<Address> body, uint32_t flags) {
    constexpr uint32_t kNever = 0x8 | 0x20; // NoInlining, Synchronized
    constexpr uint32_t kAggressively = 0x100;
    constexpr uint32_t kLargestInlined = 128;
    return (flags & kNever) == 0 &&
           ((flags & kAggressively) != 0 ||
            (body && clr::MethodBody::code_size_at(memory, *body) <= kLargestInlined));
}

template <class Visit>
void for_each_match(const clr::Metadata& metadata, const Patterns& patterns, const Visit& visit) {
    for (uint32_t type = 1; type <= metadata.rows(Table::TypeDef); ++type) {
        clr::for_each_plain_name(
            metadata, clr::make_token(Table::TypeDef, type),
            [&](uint32_t row, const clr::Name& name, bool is_step) {
                if (patterns.match_dotted(name.c_str()) &&
                    (metadata.cell(Table::MethodDef, row, 2) & kAbstract) == 0 &&
                    (metadata.cell(Table::MethodDef, row, 1) & kOfDelegate) != kOfDelegate) {
                    visit(row, name.view(), is_step);
                }
            });
    }
}

} // namespace

bool MethodSearch::add_matches(clr::ModuleId module, Vec<FoundMethod>& out) {
    path_.clear();
    const auto info = runtime_.module_info(module, &path_);
    if (info && info->has(clr::ModuleInfo::kEmitted)) {
        has_met_generated_code_ = true;
    }
    if (!info || info->has(clr::ModuleInfo::kEmitted) || searched_.find(module) != nullptr) {
        return true;
    }
    // The id of one that can be unloaded is used again.
    const bool collectible = info->has(clr::ModuleInfo::kCollectible);
    searched_.put(collectible ? 0 : module, true);
    memory_.forget();
    const auto image =
        clr::PeImage::open(memory_, info->base,
                           info->has(clr::ModuleInfo::kFlatLayout) ? clr::PeImage::Layout::File
                                                                   : clr::PeImage::Layout::Mapped);
    const auto region = image ? image->metadata() : std::nullopt;
    const auto metadata = region ? clr::Metadata::open(memory_, *region) : std::nullopt;
    if (!metadata || metadata->rows(Table::MethodPtr) != 0) {
        return true;
    }
    const bool is_core = base_name(path_.view()) == clr::bcl::kCoreLibrary;
    const size_t before = out.size();
    for_each_match(*metadata, patterns_, [&](uint32_t row, std::string_view name, bool is_step) {
        const uint32_t body = metadata->cell(Table::MethodDef, row, 0);
        const uint32_t flags = metadata->cell(Table::MethodDef, row, 1);
        if (!clr::has_plain_il(*metadata, row)) {
            pass(Unhooked::NoIl, name);
        } else if (collectible) {
            pass(Unhooked::Collectible, name);
        } else if (is_core && is_runtimes_own(*metadata, row, name)) {
            pass(Unhooked::OfRuntime, name);
        } else if (!out.push(
                       {module, clr::make_token(Table::MethodDef, row), is_step,
                        !is_step && may_be_inlined(memory_, image->address_of(body), flags)})) {
            pass(Unhooked::Failed, name);
        }
    });
    const bool fits = out.size() <= wire::kMostHooks;
    if (!fits) {
        pass(Unhooked::TooMany, base_name(path_.view()), out.size() - before);
        out.shrink(before);
    }
    return fits;
}

void MethodSearch::pass(Unhooked why, std::string_view name, uint64_t count) {
    Passed& passed = passed_[static_cast<size_t>(why)];
    passed.first.append(passed.count == 0 ? name : "");
    passed.count += count;
}

} // namespace clrscope::agent
