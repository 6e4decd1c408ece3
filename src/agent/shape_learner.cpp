#include "agent/shape_learner.h"

#include "clr/bcl/collections.h"
#include "clr/bcl/methods.h"
#include "clr/bcl/tasks.h"
#include "clr/managed_layout.h"

namespace clrscope::agent {
namespace {

using bcl::kClasses;
using bcl::kFields;
using clr::Table;
using clr::layout::MethodTable;

// Past this the classes that are not known to last are forgotten.
constexpr size_t kMostClasses = 48'000;
} // namespace

ShapeLearner::ShapeLearner(clr::ProfilerInfo runtime, Resolver& resolver, ContextSource* source)
    : runtime_(runtime), resolver_(&resolver), source_(source),
      collectible_flag_(runtime.traits().collectible_flag) {}

void ShapeLearner::look_for_modules() {
    runtime_.modules(modules_);
    const size_t known = seen_modules_.size();
    for (const clr::ModuleId module : modules_) {
        clr::Path path;
        const auto info = seen_modules_.find(module) == nullptr
                              ? runtime_.module_info(module, &path)
                              : std::nullopt;
        if (info && !info->has(clr::ModuleInfo::kCollectible)) {
            seen_modules_.put(module, true);
            find_names(module, base_name(path.view()));
        }
    }
    // A class of theirs may have been taken for none.
    if (known != 0 && seen_modules_.size() != known) {
        forget_classes();
    }
}

void ShapeLearner::find_names(clr::ModuleId module, std::string_view file) {
    const clr::Metadata* metadata =
        !file.empty() && std::ranges::count(kClasses, file, &bcl::NamedClass::file) != 0
            ? assemblies().metadata_of(module)
            : nullptr;
    clr::Name name;
    for (uint32_t row = 1; metadata != nullptr && row <= metadata->rows(Table::TypeDef); ++row) {
        const clr::Token type = clr::make_token(Table::TypeDef, row);
        clr::TableNames(*metadata).type(type, name);
        for (size_t role = 1; role < kNamedRoles; ++role) {
            // A static class can have the same name.
            if (named_[role].method == 0 && kClasses[role].name == name.view() &&
                kClasses[role].file == file) {
                named_[role] = {module, metadata->find_member(type, Table::MethodDef, ".ctor"),
                                type};
            }
        }
    }
}

uint16_t ShapeLearner::offset_of(clr::ClassId type, std::string_view field) {
    uint32_t found = 0;
    assemblies().for_each_field(type, [&](std::string_view name, uint32_t offset) {
        found = found == 0 && name == field ? offset : found;
    });
    return found <= UINT16_MAX ? static_cast<uint16_t>(found) : 0;
}

void ShapeLearner::learn_named(Role role) {
    const auto index = static_cast<size_t>(role);
    const clr::ClassId type =
        named_[index].method != 0 && !source_->shapes.knows(role)
            ? runtime_.loaded_owner(named_[index].module, named_[index].method)
            : 0;
    if (type == 0) {
        return;
    }
    for (size_t field = 0; field < kFields.size(); ++field) {
        if (kFields[field].first == role) {
            source_->shapes.set_offset(static_cast<Field>(field),
                                       offset_of(type, kFields[field].second));
        }
    }
    source_->shapes.set_class(role, type);
}

void ShapeLearner::learn_activity_key() {
    const Named& named = named_[static_cast<size_t>(Role::Activity)];
    const clr::ClassId type = source_->shapes.class_of(Role::Activity);
    const clr::Metadata* metadata = type != 0 && source_->activity_key.load() == 0
                                        ? assemblies().metadata_of(named.module)
                                        : nullptr;
    if (const clr::Token field =
            metadata != nullptr
                ? metadata->find_member(named.type, Table::Field, bcl::kCurrentActivity.field)
                : 0) {
        source_->activity_key = runtime_.static_address(named.module, type, field);
    }
}

// Whatever class a thread has met, its bases are loaded by now.
void ShapeLearner::learn() {
    for (size_t role = 1; role < kNamedRoles; ++role) {
        learn_named(static_cast<Role>(role));
    }
    learn_activity_key();
    source_->shapes.take_wanted(
        [&](Address type) { source_->shapes.put(type, learn_class(type).number); });
}

void ShapeLearner::forget_classes() {
    KeyMap<Learnt> all;
    all.swap(learnt_);
    source_->shapes.forget_classes();
    for (const Address type : lasting_) {
        if (const Learnt* learnt = all.find(type)) {
            learnt_.put(type, *learnt);
            source_->shapes.put(type, learnt->number);
        }
    }
}

Role ShapeLearner::inherited_role(Address type) {
    constexpr size_t kDeepestClass = 64;
    Role role = Role::None;
    for (size_t depth = 0; type != 0 && depth < kDeepestClass &&
                           (role = source_->shapes.role_of_class(type)) == Role::None;
         ++depth) {
        type = resolver_->memory().get<Address>(type + offsetof(MethodTable, parent)).value_or(0);
    }
    return role;
}

ShapeLearner::Learnt ShapeLearner::learn_class(Address type) {
    if (const Learnt* known = learnt_.find(type)) {
        return *known;
    }
    if (learnt_.size() >= lasting_.size() + kMostClasses) {
        forget_classes();
    }
    Memory& memory = resolver_->memory();
    Learnt learnt;
    if (const auto table = memory.get<MethodTable>(type);
        table && table->parent != 0 &&
        table->parent == source_->shapes.class_of(Role::Continuation) &&
        source_->shapes.role_of_class(type) == Role::None) {
        learnt.number = static_cast<uint32_t>(Role::Continuation);
    } else if (table && clr::layout::is_method_table(memory, type)) {
        Shape shape{inherited_role(type)};
        learnt.number = static_cast<uint32_t>(shape.role);
        learnt.is_collectible = (table->flags & collectible_flag_) != 0;
        // Free space in the heap has a table of an array, which is of no class. Any tagged pointer
        // to a real table makes the words before it look like one, but for the module.
        learnt.is_lasting = !learnt.is_collectible &&
                            (table->flags & MethodTable::kHasItems) == 0 &&
                            seen_modules_.find(table->module) != nullptr;
        if (learnt.is_lasting && shape.role <= Role::Task) {
            learnt.has_method = learn_generic(type, shape);
            learnt.is_box = shape.is_box;
            learnt.is_loop_worker = shape.loop != 0;
            shape.is_learnt = true;
            learnt.number = shape.role != Role::None ? source_->shapes.add(shape) : learnt.number;
        } else if (learnt.is_lasting && shape.role == Role::TaskSource && is_loop_state(type)) {
            learnt.number = source_->shapes.add({Role::LoopState});
            source_->has_met_loop = true;
        }
    }
    if (learnt_.put(type, learnt) && learnt.is_lasting) {
        lasting_.push(type);
    }
    return learnt;
}

bool ShapeLearner::is_loop_state(clr::ClassId type) {
    const auto info = runtime_.class_info(type);
    const clr::Metadata* metadata = info ? assemblies().metadata_of(info->module) : nullptr;
    clr::Name name;
    if (info && metadata != nullptr) {
        clr::TableNames(*metadata).type(info->token, name);
    }
    return name.view().ends_with(bcl::kLoopStateSuffix) ||
           name.view() == bcl::kLoopOverNumbersState;
}

// True if it is a box whose method has been described.
bool ShapeLearner::learn_generic(clr::ClassId type, Shape& shape) {
    const auto info = runtime_.class_info(type);
    const clr::Metadata* metadata =
        info && info->module == named_[static_cast<size_t>(Role::Task)].module
            ? assemblies().metadata_of(info->module)
            : nullptr;
    if (!info || metadata == nullptr) {
        return false;
    }
    clr::Name name;
    clr::TableNames(*metadata).type(info->token, name);
    if (name.view() == bcl::kListInMetadata) {
        shape = {.role = Role::List, .own = offset_of(type, bcl::kListItems)};
    } else if (name.view() == bcl::kManyLocalsType) {
        shape = {.role = Role::DictionaryOfLocals, .own = offset_of(type, bcl::kDictionaryEntries)};
    } else if (name.view() == bcl::kRuntimeTaskInMetadata) {
        shape.is_runtime_task = true;
    } else if (name.view().ends_with(bcl::kBoxSuffix) && info->arguments.count == 2) {
        shape.is_box = true;
        if (shape.role == Role::None) {
            shape.role = Role::PooledBox;
            shape.own = offset_of(type, bcl::kBoxSource) + bcl::kSourceAwaiterOffset;
        }
        return learn_machine(type, info->arguments.items[1], shape);
    }
    return false;
}

bool ShapeLearner::learn_machine(clr::ClassId box, clr::ClassId machine, Shape& shape) {
    const auto info = runtime_.class_info(machine);
    const auto base = info && info->parent != 0 ? runtime_.class_info(info->parent) : std::nullopt;
    const uint16_t place = offset_of(box, bcl::kBoxMachine);
    if (!info || !base || place == 0) {
        return false;
    }
    // A struct derives from a class that has a base itself.
    const bool is_struct = base->parent != 0;
    shape.machine = is_struct ? 0 : place;
    size_t awaiters = 0;
    uint16_t owner = 0;
    uint16_t loop = 0;
    assemblies().for_each_field(machine, [&](std::string_view name, uint32_t inner) {
        const uint32_t whole = inner + (is_struct ? place : 0U);
        const uint16_t offset = whole < UINT16_MAX - 8 ? static_cast<uint16_t>(whole) : 0;
        if (name == clr::kStateField) {
            shape.state = offset;
        } else if (name == clr::kThisField) {
            owner = offset;
        } else if (name.starts_with(bcl::kLoopWorkerState)) {
            loop = offset;
        } else if (name == clr::kIteratorPromise && offset != 0) {
            shape.consumer = offset + bcl::kSourceAwaiterOffset;
        } else if (name.starts_with(clr::kAwaiterPrefix) && awaiters < shape.awaiters.size()) {
            shape.awaiters[awaiters++] = offset;
        }
    });
    const clr::Metadata* metadata = assemblies().metadata_of(info->module);
    if (metadata == nullptr) {
        return false;
    }
    clr::Name name;
    clr::TableNames(*metadata).type(info->token, name);
    shape.connection = name.view().starts_with(bcl::kRequestLoopPrefix) ? owner : 0;
    shape.loop = bcl::starts_with_any(name.view(), bcl::kLoopWorkerPrefixes) ? loop : 0;
    const clr::Token method = metadata->find_member(info->token, Table::MethodDef, "MoveNext");
    if (method != 0) {
        resolver_->managed().names().describe_definition(box, info->module, method);
    }
    return method != 0;
}

void ShapeLearner::complete(wire::Link& link) {
    using wire::LinkKind;
    if (link.kind == LinkKind::Connection || link.kind == LinkKind::Job) {
        return;
    }
    if (link.kind == LinkKind::Resumption) {
        resolver_->describe_code(link.type);
        if (const Address type = source_->class_to_learn.exchange(0)) {
            learn_class(type);
        }
        return;
    }
    const Learnt learnt = learn_class(link.type);
    if (link.kind == LinkKind::Awaited) {
        link.type = learnt.is_lasting ? link.type : 0;
        resolver_->describe({link.type, Subject::Class});
    } else if (learnt.is_box || (learnt.is_collectible && link.kind != LinkKind::Work)) {
        link.kind = LinkKind::Machine;
        link.type = learnt.has_method ? link.type : 0;
        // Until its class was learnt, the way to its loop was not known.
        if (learnt.is_loop_worker && link.awaiter == wire::Link::kNobody) {
            link.awaiter = wire::Link::kLost;
        }
    }
}

} // namespace clrscope::agent
