#include "symbols/call_reach.h"

#include "clr/bcl/methods.h"
#include "support/text.h"

namespace clrscope::symbols {
namespace {

constexpr size_t kLongestWay = 6;
constexpr size_t kMostWays = 8;
constexpr size_t kMostMethodsSearched = 300;
// The JIT inlines no more IL than this unless it is told to, even with a profile.
constexpr uint32_t kLargestInlinee = 1024;

// An explicit implementation has its interface before the name.
bool implements(std::string_view own, std::string_view name) {
    return own == name || (own.size() > name.size() && own.ends_with(name) &&
                           contains(".-", own.substr(own.size() - name.size() - 1, 1)));
}

// A static method of an interface is implemented by one that is not virtual.
bool is_static(const AssemblyCode::Target& target) {
    return target.signature % 2 == 0;
}

// The methods that the runtime implements itself and that return new objects have such names.
bool is_name_of_allocator(std::string_view name) {
    return std::ranges::any_of(std::array{"Alloc", "Clone", "CreateInstance", "Box"},
                               [&](const char* part) { return contains(name, part); });
}

} // namespace

bool is_runtime_helper(const Method& method) {
    return clr::bcl::starts_with_any(method.function.name, clr::bcl::kJitHelpers);
}

struct CallReach::Search {
    Reach reach;
    bool ends_at_assembly = false;
    Way way = {};
    std::vector<Way> found = {};
    size_t searched = 0;
};

bool CallReach::is_virtual(AssemblyCode& code, const IlStep& step) const {
    if (step.kind != IlStep::Kind::VirtualCall) {
        return step.kind == IlStep::Kind::IndirectCall;
    }
    const Definition target = assemblies_->find(code, step.token);
    return !target || target.code->traits_of(target.token).is_virtual;
}

bool CallReach::is_certain(AssemblyCode& code, const IlStep& step) const {
    return called_->method != nullptr ? !is_virtual(code, step)
                                      : !called_->is_import || called_->entry_point != 0;
}

bool CallReach::calls_method(AssemblyCode& code, const IlStep& step, Reach reach) const {
    if (!step.names_method()) {
        return reach == Reach::Pointer && step.is_call();
    }
    const Method& callee = *called_->method;
    const AssemblyCode::Target& named = code.target_of(step.token);
    const AssemblyCode::Target* own =
        callee.code != nullptr ? &callee.code->target_of(callee.token) : nullptr;
    // What IL calls as a constructor of a string is this method.
    if (callee.raw_name == "Ctor" && named.name == ".ctor") {
        return named.owner == "System.String";
    }
    if (implements(callee.raw_name, named.name)) {
        if (own == nullptr) {
            return true;
        }
        const bool is_alike = own->signature == named.signature;
        if (is_alike && (own->owner == named.owner || !assemblies_->find(code, step.token))) {
            return true;
        }
        // An override has types where the method of a generic type has parameters. The runtime
        // gives arrays their interfaces through methods that are not virtual.
        if ((is_alike || (contains(named.owner, "`") && own->parameters == named.parameters)) &&
            (callee.code->traits_of(callee.token).is_virtual ||
             own->owner == clr::bcl::kArrayInterfaces || is_static(code.target_of(step.token))) &&
            is_virtual(code, step)) {
            return true;
        }
    }
    if (reach != Reach::Pointer || named.name != "Invoke") {
        return false;
    }
    // A delegate passes its arguments on, with or without an object before them.
    const Definition invoke = assemblies_->find(code, step.token);
    return (!invoke || invoke.code->traits_of(invoke.token).is_of_delegate) &&
           (own == nullptr || named.parameters - own->parameters <= 1);
}

bool CallReach::allocates(AssemblyCode& code, const IlStep& step, Reach reach) const {
    const auto makes = [&](Allocates what, const std::string& type) {
        return (called_->allocates & what) != 0 &&
               (type.empty() || called_->type.empty() || type == called_->type ||
                (what == Box && type == "System.Nullable`1"));
    };
    switch (step.kind) {
    case IlStep::Kind::NewObject:
        return makes(Object, code.target_of(step.token).owner);
    case IlStep::Kind::NewArray:
        return makes(Array, code.type_name(step.token));
    case IlStep::Kind::Box:
        return makes(Box, code.type_name(step.token));
    default:
        break;
    }
    if (reach < Reach::Inlined || !step.names_method() ||
        !is_name_of_allocator(code.target_of(step.token).name)) {
        return false;
    }
    const Definition target = assemblies_->find(code, step.token);
    return !target || target.code->steps_of(target.token).empty();
}

bool CallReach::arrives(AssemblyCode& code, const IlStep& step, Reach reach) const {
    if (called_->method != nullptr) {
        return (!is_dispatch_ || step.kind == IlStep::Kind::VirtualCall ||
                step.kind == IlStep::Kind::IndirectCall) &&
               calls_method(code, step, reach);
    }
    if (!called_->is_import) {
        return allocates(code, step, reach);
    }
    const Definition target =
        step.names_method() ? assemblies_->find(code, step.token) : Definition();
    if (called_->entry_point != 0) {
        return target && target.code->traits_of(target.token).is_import &&
               entry_point_named(target.code->import_name_of(target.token)) == called_->entry_point;
    }
    return target ? target.code->traits_of(target.token).is_import
                  : step.kind == IlStep::Kind::IndirectCall;
}

bool CallReach::enters_assembly(AssemblyCode& code, const IlStep& step) const {
    const Definition target =
        step.names_method() ? assemblies_->find(code, step.token) : Definition();
    return target && target.code == called_->method->code && can_vanish(code, step);
}

bool CallReach::is_inlinable(const Definition& method) const {
    const AssemblyCode::Traits traits = method.code->traits_of(method.token);
    const IlSteps& steps = method.code->steps_of(method.token);
    return may_inline_ && !traits.forbids_inlining && !steps.empty() &&
           (traits.demands_inlining || steps.back().end <= kLargestInlinee);
}

bool CallReach::can_vanish(AssemblyCode& code, const IlStep& step) const {
    if (!step.is_call() || is_virtual(code, step)) {
        return step.is_call();
    }
    const Definition target = assemblies_->find(code, step.token);
    return !target || is_inlinable(target) ||
           (!is_dispatch_ &&
            std::ranges::any_of(target.code->steps_of(target.token), &IlStep::is_last));
}

void CallReach::follow(AssemblyCode& code, const IlStep& step, Search& search) const {
    const bool has_left = !search.way.empty() && !search.way.back().is_inlined;
    if (search.ends_at_assembly ? enters_assembly(code, step) : arrives(code, step, search.reach)) {
        search.found.push_back(search.way);
        return;
    }
    if (search.reach == Reach::Direct || !step.names_method() || search.way.size() == kLongestWay ||
        is_virtual(code, step)) {
        return;
    }
    const Definition target = assemblies_->find(code, step.token);
    if (!target || std::ranges::count(search.way, target, &Between::method) != 0) {
        return;
    }
    const bool is_inlined = !has_left && is_inlinable(target);
    const bool may_leave =
        search.reach >= Reach::TailCall && called_->method != nullptr && !is_dispatch_;
    if ((!is_inlined && !may_leave) || ++search.searched > kMostMethodsSearched) {
        return;
    }
    for (const IlStep& next : target.code->steps_of(target.token)) {
        if (next.kind <= IlStep::Kind::Box && (is_inlined || next.is_last) &&
            search.found.size() < kMostWays) {
            search.way.push_back({target, next.offset, is_inlined});
            follow(*target.code, next, search);
            search.way.pop_back();
        }
    }
}

std::vector<Way> CallReach::ways_from(AssemblyCode& code, const IlStep& step, Reach reach) const {
    Search search{reach};
    follow(code, step, search);
    return std::move(search.found);
}

std::vector<Way> CallReach::ways_into_assembly(AssemblyCode& code, const IlStep& step) const {
    Search search{Reach::Inlined, true};
    follow(code, step, search);
    return std::move(search.found);
}

} // namespace clrscope::symbols
