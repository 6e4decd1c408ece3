#include "agent/raw_names.h"

#include "clr/bcl/dynamic_methods.h"
#include "wire/protocol.h"

namespace clrscope::agent {
namespace {

// Past this the map starts again, and names are sent once more.
constexpr size_t kMostNames = 98'000;
constexpr size_t kDeepestNesting = 16;
// Type arguments can multiply at each level; beyond this size they are sent as unknown.
constexpr size_t kLongestName = 16'384;

} // namespace

const Stamp* RawNames::known(uint64_t id) {
    const Stamp* stamp = described_.find(id);
    return stamp != nullptr && epochs_->is_current(*stamp) ? stamp : nullptr;
}

void RawNames::describe_class(clr::ClassId type) {
    if (type == 0 || known(type) != nullptr) {
        return;
    }
    fields_.clear();
    lifetime_ = Lifetime::Forever;
    write_class(type, 0);
    const auto info = runtime_.array_info(type) ? std::nullopt : runtime_.class_info(type);
    if (info && info->parent != 0) {
        write_class(info->parent, 0);
    } else {
        fields_.fixed(wire::TypeForm::Unknown);
    }
    fields_.varint(module_of(type));
    if (fields_.ok()) {
        wire::Message message(*out_, wire::Type::Class);
        message.numbers(type);
        out_->raw(fields_.bytes());
    }
    described_.put_within(kMostNames, type, epochs_->stamp(lifetime_));
}

clr::ModuleId RawNames::module_of(clr::ClassId type) const {
    for (unsigned depth = 0; type != 0 && depth < wire::kDeepestType; ++depth) {
        const auto array = runtime_.array_info(type);
        if (!array) {
            const auto info = runtime_.class_info(type);
            return info ? info->module : 0;
        }
        type = array->element;
    }
    return 0;
}

Lifetime RawNames::describe(clr::FunctionId function) {
    if (const Stamp* stamp = known(function)) {
        return stamp->lifetime;
    }
    fields_.clear();
    lifetime_ = Lifetime::Forever;
    const auto info =
        runtime_.is_dynamic(function) ? std::nullopt : runtime_.function_info(function);
    if (info) {
        write_declared(*info);
    } else {
        write_dynamic(function);
    }
    send_method(function, info);
    described_.put_within(kMostNames, function, epochs_->stamp(lifetime_));
    return lifetime_;
}

void RawNames::write_dynamic(clr::FunctionId function) {
    clr::Name name;
    runtime_.dynamic_name(function, name);
    Vec<clr::FunctionId> callees;
    if (callee_finder_ != nullptr && name.view().starts_with(clr::bcl::kCompiledExpression)) {
        callee_finder_->find(function, callees);
    }
    for (const clr::FunctionId callee : callees) {
        describe(callee);
    }
    lifetime_ = Lifetime::UntilMethodUnload;
    fields_.clear();
    fields_.fixed(wire::TypeForm::Unknown);
    fields_.text(name.view());
    fields_.varint(0);
    fields_.varint(callees.size());
    for (const clr::FunctionId callee : callees) {
        fields_.varint(callee);
    }
}

void RawNames::describe_definition(clr::FunctionId id, clr::ModuleId module, clr::Token method) {
    const clr::FunctionInfo info{0, module, method, {}};
    fields_.clear();
    write_declared(info);
    send_method(id, info);
}

void RawNames::send_method(clr::FunctionId id, const std::optional<clr::FunctionInfo>& info) {
    if (fields_.ok()) {
        wire::Message message(*out_, wire::Type::Method);
        message.numbers(id, info ? wire::MethodKind::Declared : wire::MethodKind::Dynamic,
                        info ? info->module : 0, info ? info->token : 0);
        out_->raw(fields_.bytes());
    }
}

template <class Use>
void RawNames::with_names(clr::ModuleId module, clr::Token token, const Use& use) {
    const Assemblies::Assembly* assembly = assemblies_->get(module);
    lifetime_ = std::max(lifetime_, assembly != nullptr ? assembly->stamp.lifetime
                                                        : Lifetime::UntilAssemblyUnload);
    if (assembly != nullptr && assembly->metadata && assembly->metadata->has(token)) {
        use(clr::TableNames(*assembly->metadata));
    } else {
        use(clr::ImportNames(runtime_.metadata_import(module)));
    }
}

void RawNames::write_declared(const clr::FunctionInfo& info) {
    clr::Name method;
    clr::Token type = 0;
    with_names(info.module, info.token,
               [&](const auto& names) { type = names.method(info.token, method); });
    const auto exact = info.type != 0 ? runtime_.class_info(info.type) : std::nullopt;
    if (!exact) {
        // Shared generic code hides its type arguments, and one of them may be collectible.
        lifetime_ = std::max(lifetime_, Lifetime::UntilAssemblyUnload);
    }
    write_named(info.module, type, exact ? exact->arguments : clr::TypeArguments{}, 0);
    fields_.text(method.view());
    write_arguments(info.module, info.token, info.arguments, 0);
}

void RawNames::write_class(clr::ClassId type, unsigned depth) {
    if (type != 0 && depth < wire::kDeepestType && fields_.size() < kLongestName) {
        if (const auto array = runtime_.array_info(type)) {
            fields_.fixed(wire::TypeForm::Array);
            fields_.varint(array->rank);
            write_class(array->element, depth + 1);
            return;
        }
        if (const auto info = runtime_.class_info(type)) {
            write_named(info->module, info->token, info->arguments, depth);
            return;
        }
    }
    lifetime_ = std::max(lifetime_, Lifetime::UntilAssemblyUnload);
    fields_.fixed(wire::TypeForm::Unknown);
}

void RawNames::write_named(clr::ModuleId module, clr::Token type,
                           const clr::TypeArguments& arguments, unsigned depth) {
    if (clr::row_of(type) == 0) {
        fields_.fixed(wire::TypeForm::Unknown);
        return;
    }
    fields_.fixed(wire::TypeForm::Named);
    const size_t count_at = fields_.size();
    uint8_t count = 0;
    fields_.fixed(count);
    with_names(module, type, [&](const auto& names) {
        for (clr::Token next = type; clr::row_of(next) != 0 && count < kDeepestNesting; ++count) {
            next = names.type(next, name_);
            fields_.text(name_.view());
        }
    });
    fields_.patch(count_at, count);
    write_arguments(module, type, arguments, depth);
}

void RawNames::write_arguments(clr::ModuleId module, clr::Token owner,
                               const clr::TypeArguments& arguments, unsigned depth) {
    const size_t count_at = fields_.size();
    uint8_t count = 0;
    fields_.fixed(count);
    for (; count < clr::kMostTypeArguments; ++count) {
        bool named = false;
        name_.clear();
        with_names(module, owner, [&](const auto& names) {
            named = names.generic_parameter(owner, count, name_);
        });
        if (!named && count >= arguments.count) {
            break;
        }
        fields_.text(name_.view());
        write_class(count < arguments.count ? arguments.items[count] : 0, depth + 1);
    }
    fields_.patch(count_at, count);
}

} // namespace clrscope::agent
