#include "symbols/code_map.h"

#include "support/windows_text.h"
#include "symbols/missing_calls.h"
#include "symbols/reflection_names.h"

#include "symbols/statement_il.h"
#include <fmt/format.h>

namespace clrscope::symbols {
namespace {

Location lone_frame(Function function) {
    return {{{std::move(function), 0, kNoIlOffset, {}}}, 0};
}

Function unknown_function() {
    return {"[unknown]", FunctionKind::Marker, nullptr};
}

// Dynamic methods come and go by the million, and their callers cannot tell them apart.
constexpr uint64_t kAnyDynamicMethod = UINT64_MAX;

// What the runtime calls on its own behalf is reached through its own library.
bool is_of_runtime(const Module& library) {
    const std::string_view name = base_name(library.path);
    return name.starts_with("libcoreclr.") || name.starts_with("libclr") || name == "coreclr.dll" ||
           name == "clrjit.dll";
}

std::string take_path(ByteReader& fields) {
    const std::string path(fields.text());
    return kIsWindows ? with_slashes(path) : path;
}

Location native_location(const std::shared_ptr<const Module>& module,
                         std::optional<std::string> name, uint64_t offset) {
    if (name) {
        return lone_frame({std::move(*name), FunctionKind::Native, module});
    }
    Location location =
        lone_frame({fmt::format("{}!?", base_name(module->path)), FunctionKind::Nameless, module});
    location.offset = offset;
    return location;
}

} // namespace

CodeMap::Change CodeMap::learn(wire::Type type, ByteReader& fields) {
    switch (type) {
    case wire::Type::Library:
        return learn_library(fields);
    case wire::Type::Assembly:
        learn_assembly(fields);
        return {};
    case wire::Type::Method:
        return learn_method(fields);
    case wire::Type::Class:
        return learn_class(fields);
    case wire::Type::Code:
        return learn_body(fields);
    case wire::Type::Stub: {
        const Address address = fields.varint();
        Change change = clear(address, 1);
        ranges_[address] = {address + 1, Stub{std::string(fields.text())}};
        return change;
    }
    case wire::Type::Unknown:
        return clear(fields.varint(), 1);
    default:
        return {};
    }
}

CodeMap::Change CodeMap::clear(Address start, uint64_t size) {
    Change change{start, start + std::min(size, UINT64_MAX - start), {}};
    auto range = ranges_.upper_bound(start);
    if (range != ranges_.begin() && std::prev(range)->second.end > start) {
        --range;
    }
    const Address end = change.end;
    while (range != ranges_.end() && range->first < end) {
        change.start = std::min(change.start, range->first);
        change.end = std::max(change.end, range->second.end);
        range = ranges_.erase(range);
    }
    return change;
}

CodeMap::Change CodeMap::learn_library(ByteReader& fields) {
    const Address start = fields.varint();
    const uint64_t size = fields.varint();
    const Address bias = fields.varint();
    Module module{ModuleKind::Native, take_path(fields), to_hex(fields.blob()),
                  fields.at_end() ? "" : std::string(fields.text())};
    Change change = clear(start, size);
    const auto shared = std::make_shared<Module>(std::move(module));
    ranges_[start] = {start + size, Library{shared, bias}};
    jit_ = base_name(shared->path) == clr::kJitLibrary ? shared : jit_;
    return change;
}

void CodeMap::learn_assembly(ByteReader& fields) {
    Assembly& assembly = assemblies_[fields.varint()];
    const bool on_disk = fields.varint() == static_cast<uint64_t>(wire::AssemblyKind::File);
    const std::string path = take_path(fields);
    const std::string mvid = to_hex(fields.blob());
    assembly.module = std::make_shared<Module>(
        Module{ModuleKind::Managed, path, to_hex(fields.blob()), std::string(fields.text()),
               on_disk ? dependencies_.origin_of(path, root_) : Origin::Unknown});
    AssemblyFile* file = on_disk ? store_->assembly(path, mvid, root_) : nullptr;
    assembly.code = file != nullptr ? file->code() : nullptr;
    readable_.add(assembly.code);
    modules_[assembly.code] = assembly.module;
}

CodeMap::Change CodeMap::learn_method(ByteReader& fields) {
    const uint64_t function = fields.varint();
    const bool dynamic = fields.varint() == static_cast<uint64_t>(wire::MethodKind::Dynamic);
    const auto assembly = assemblies_.find(fields.varint());
    Method method;
    method.token = fields.varint32();
    const RawMethod raw = read_raw_method(fields);
    method.raw_name = raw.name;
    if (dynamic) {
        method.function = dynamic_function(raw.name);
        for (size_t count = fields.count(); count > 0; --count) {
            if (const auto callee = method_of(fields.varint()); callee->code != nullptr) {
                method.callees.push_back({callee->code, callee->token});
            }
        }
    } else if (assembly != assemblies_.end()) {
        const auto& module = assembly->second.module;
        const std::string name =
            raw.name.empty() ? fmt::format("{}!?", base_name(module->path)) : csharp_name(raw);
        method.function = {name, FunctionKind::Managed, module, namespace_length(raw),
                           qualified_name(raw)};
        method.code = assembly->second.code;
        method.function.parameters =
            method.code != nullptr ? method.code->overload_of(method.token) : "";
    } else {
        method.function = unknown_function();
    }
    methods_[function] = std::make_shared<Method>(std::move(method));
    return {wire::kCompilingFrame | function, (wire::kCompilingFrame | function) + 1, {}};
}

CodeMap::Change CodeMap::learn_class(ByteReader& fields) {
    const uint64_t type = fields.varint();
    const RawType raw = read_raw_type(fields);
    const std::string base = csharp_name(read_raw_type(fields));
    const bool boxed = base == "System.ValueType" || base == "System.Enum";
    // An array with several dimensions is made by a constructor.
    const auto assembly = assemblies_.find(fields.varint());
    classes_[type] = {csharp_name(raw), boxed ? Box : (raw.rank == 1 ? Array : Object),
                      qualified_name(raw), fmt::format("{}", fmt::join(item_of(raw).names, "/")),
                      assembly != assemblies_.end() ? assembly->second.module : nullptr};
    return {0, 0, {}, type};
}

CodeMap::Class CodeMap::class_of(uint64_t type) const {
    const auto found = classes_.find(type);
    return found != classes_.end() ? found->second : Class{};
}

std::shared_ptr<const Method> CodeMap::method_of(uint64_t function) const {
    const auto found = methods_.find(function);
    return found != methods_.end()
               ? found->second
               : std::make_shared<Method>(Method{unknown_function(), 0, "", nullptr});
}

CodeMap::Change CodeMap::learn_body(ByteReader& fields) {
    const Address start = fields.varint();
    const uint64_t size = fields.varint();
    Body body;
    body.function = fields.varint();
    const bool is_precompiled = fields.varint() != 0;
    const auto method = method_of(body.function);
    for (size_t count = fields.count(); count > 0; --count) {
        body.statements.push_back({fields.varint32(), 0, fields.varint32()});
    }
    std::vector<StoredInlineNode> stored;
    for (size_t count = fields.count(); count > 0; --count) {
        stored.push_back(
            {method_of(fields.varint()), fields.varint32(), fields.varint32(), fields.varint32()});
    }
    for (size_t count = fields.count(); count > 0; --count) {
        body.statements.push_back({fields.varint32(), fields.varint32(), fields.varint32()});
        if (body.statements.back().node >= stored.size()) {
            fields.fail();
            return {};
        }
    }
    const Bytes machine_code = fields.blob();
    body.size = static_cast<uint32_t>(machine_code.size());
    body.steps = find_steps(machine_code).value_or(MachineSteps());
    body.steps.shrink_to_fit();
    if (keeps_machine_code_) {
        body.machine_code = text_of(machine_code);
        body.fingerprint = std::hash<std::string>()(
            fmt::format("{}{}{}", start, method->function.name, body.machine_code));
    }
    if (is_precompiled) {
        body.tier = Tier::ReadyToRun;
    } else if (method->function.kind == FunctionKind::Dynamic) {
        body.tier = Tier::Optimised;
    } else if (const auto optimised = is_optimised(
                   machine_code, method->code == nullptr ||
                                     method->code->target_of(method->token).parameters != 0)) {
        body.tier = *optimised ? Tier::Optimised : Tier::Unoptimised;
    }
    body.order_statements();
    body.has_tree = !stored.empty();
    body.nodes = stored.empty() ? std::vector<InlineNode>{{method, 0, kNoIlOffset}}
                                : link_inline_tree(stored);

    Change change = clear(start, size);
    for (const InlineNode& node : std::span(body.nodes).subspan(1)) {
        change.inlinings.push_back({method->function, node.method->function, true});
        if (node.parent != 0) {
            change.inlinings.push_back(
                {body.nodes[node.parent].method->function, node.method->function, true});
        }
    }
    for (Function& callee : find_missing_calls(body)) {
        change.inlinings.push_back({method->function, std::move(callee), false});
    }
    ranges_[start] = {start + size, std::move(body)};
    return change;
}

const std::pair<const Address, CodeMap::Range>* CodeMap::range_at(Address address) const {
    const auto after = ranges_.upper_bound(address);
    return after == ranges_.begin() || std::prev(after)->second.end <= address ? nullptr
                                                                               : &*std::prev(after);
}

Location CodeMap::resolve(Address address, const Callee& callee) {
    const auto* found = range_at(address);
    if (found == nullptr) {
        return lone_frame(
            compilation_at(address).empty()
                ? unknown_function()
                : Function{fmt::format("{}!?", clr::kJitLibrary), FunctionKind::Nameless, jit_});
    }
    const auto& [start, range] = *found;
    if (const auto* library = std::get_if<Library>(&range.what)) {
        return native_location(
            library->module, store_->native_name(*library->module, root_, address - library->bias),
            address - library->bias);
    }
    if (const auto* body = std::get_if<Body>(&range.what)) {
        Location location = resolve_in(*body, address - start, callee);
        location.tier = tier_of(*body, start);
        return location;
    }
    return lone_frame(
        {std::string(kStubPrefix) + std::get<Stub>(range.what).kind, FunctionKind::Stub, nullptr});
}

std::optional<CodeMap::Compiled> CodeMap::compiled_at(Address address) const {
    const auto* found = range_at(address);
    const auto* body = found != nullptr ? std::get_if<Body>(&found->second.what) : nullptr;
    return body != nullptr && !body->machine_code.empty()
               ? std::optional(Compiled{found->first, body->machine_code, body->fingerprint})
               : std::nullopt;
}

std::vector<CodeMap::ListedStatement> CodeMap::statements_of(const Compiled& compiled) {
    const Body& body = std::get<Body>(ranges_.at(compiled.start).what);
    StatementIl il(body);
    std::set<uint32_t> offsets{0};
    for (const Statement& each : body.statements) {
        offsets.insert(each.native_offset < body.size ? each.native_offset : 0);
    }
    std::vector<ListedStatement> listed;
    Statement last;
    for (const uint32_t offset : offsets) {
        const Statement own = body.statement_at(offset);
        if (offset != 0 && own.node == last.node && own.il_offset == last.il_offset) {
            continue;
        }
        last = own;
        Location place{{frame_at(*body.nodes[own.node].method, own.il_offset)}};
        for (uint32_t node = own.node; node != 0; node = body.nodes[node].parent) {
            const InlineNode& inner = body.nodes[node];
            place.frames.push_back(
                frame_at(*body.nodes[inner.parent].method, inner.call_il_offset));
        }
        std::ranges::reverse(place.frames);
        listed.push_back({offset, std::move(place), il.of(own)});
    }
    return listed;
}

Tier CodeMap::tier_of(const Body& body, Address start) {
    const auto is_probe = [&](const MachineStep& step) {
        const auto* found =
            step.kind == MachineStep::Kind::Call ? range_at(start + step.target) : nullptr;
        const auto* library =
            found != nullptr ? std::get_if<Library>(&found->second.what) : nullptr;
        return library != nullptr && store_->runtime(*library->module, root_)
                                             .role_at(start + step.target - library->bias)
                                             .purpose == clr::purpose::kProfileProbe;
    };
    return body.tier > Tier::ReadyToRun && std::ranges::any_of(body.steps, is_probe)
               ? Tier::Instrumented
               : body.tier;
}

std::string CodeMap::compilation_at(Address address) const {
    if (address / wire::kCompilingFrame != 1) {
        return "";
    }
    return std::string(kJitPrefix) +
           compiled_name(method_of(address - wire::kCompilingFrame)->function);
}

Role CodeMap::role_of(Address address) {
    const auto* found = range_at(address);
    const auto* library = found != nullptr ? std::get_if<Library>(&found->second.what) : nullptr;
    if (library == nullptr) {
        return {Role::Neutral};
    }
    const Module& module = *library->module;
    const std::string file =
        kIsWindows ? to_lower(base_name(module.path)) : std::string(base_name(module.path));
    if (const RuntimeFunctions& runtime = store_->runtime(module, root_); !runtime.empty()) {
        return runtime.role_at(address - library->bias);
    }
    if (file == clr::kJitLibrary) {
        return {Role::Jit};
    }
    if (file.starts_with(kIsWindows ? "clrscope_agent" : "libclrscope_agent")) {
        return {Role::Agent};
    }
    if (const auto purpose = purpose_by_name(clr::kLibraryPurposes, file); !purpose.empty()) {
        return {Role::Entry, purpose};
    }
    if (matches_any(clr::kRuntimeLibraries, file)) {
        return {Role::Runtime};
    }
    if (!matches_any(clr::kSystemLibraries, file) && contains(file, clr::kLibraryEnding)) {
        return {};
    }
    const auto name = store_->native_name(module, root_, address - library->bias);
    const auto purpose = purpose_by_name(clr::kExportPurposes, name.value_or(""));
    return {purpose.empty()                            ? Role::Neutral
            : purpose == clr::purpose::kLibraryLoading ? Role::Entry
                                                       : Role::Called,
            purpose};
}

Callee CodeMap::as_callee(Address address, const Callee& below) const {
    const auto* found = range_at(address);
    const auto* what = found != nullptr ? &found->second.what : nullptr;
    Callee callee{0, below.type, below.allocates};
    if (const auto* library = std::get_if<Library>(what)) {
        callee.is_import = below.allocates == Nothing && !is_of_runtime(*library->module);
        if (callee.is_import) {
            callee.entry_point = entry_point_named(
                store_->native_name(*library->module, root_, address - library->bias).value_or(""));
        }
    } else if (const auto* body = std::get_if<Body>(what)) {
        const Method& method = *body->nodes.front().method;
        if (method.function.kind == FunctionKind::Stub) {
            // Others only pass a call on.
            return method.raw_name.starts_with("IL_STUB_PInvoke")
                       ? Callee{.is_import = true, .entry_point = below.entry_point}
                   : method.raw_name == "IL_STUB_InstantiatingStub" ||
                           method.raw_name == "IL_STUB_UnboxingStub"
                       ? below
                       : callee;
        }
        callee = is_runtime_helper(method) ? callee : Callee();
        callee.function =
            method.function.kind == FunctionKind::Managed ? body->function : kAnyDynamicMethod;
    }
    return callee;
}

Frame CodeMap::frame_at(const PlacedFrame& placed) {
    if (placed.known != nullptr) {
        return frame_at(*placed.known, placed.il_offset);
    }
    const auto& [code, token] = placed.method;
    const RawMethod raw = code->method(token);
    return frame_at({{csharp_name(raw), FunctionKind::Managed, modules_[code],
                      namespace_length(raw), qualified_name(raw), code->overload_of(token)},
                     token,
                     raw.name},
                    placed.il_offset);
}

Frame CodeMap::frame_at(const Method& method, uint32_t il_offset) {
    PortablePdb* pdb =
        method.function.module ? store_->pdb(*method.function.module, root_) : nullptr;
    return {method.function, method.token, il_offset,
            pdb != nullptr ? pdb->line_at(method.token, il_offset) : SourceLine{}};
}

Location CodeMap::await_in(uint64_t function, int32_t state) {
    const auto method = method_of(function);
    const auto offset = method->code != nullptr
                            ? find_await(method->code->il_of(method->token), state)
                            : std::nullopt;
    return {{frame_at(*method, offset.value_or(kNoIlOffset))}, 0};
}

Location CodeMap::resolve_in(const Body& body, uint64_t offset, const Callee& callee) {
    const auto method = callee.function != 0 ? method_of(callee.function) : nullptr;
    const Placement placement = place_call(body, static_cast<uint32_t>(offset),
                                           {method.get(), callee.is_import, callee.allocates,
                                            class_of(callee.type).in_il, callee.entry_point},
                                           readable_, [&](PlacedFrame frame, uint32_t other) {
                                               const SourceLine line = frame_at(frame).source;
                                               frame.il_offset = other;
                                               const SourceLine other_line = frame_at(frame).source;
                                               return line.file != nullptr &&
                                                      line.file == other_line.file &&
                                                      line.line == other_line.line;
                                           });
    const Frame marker{{kMissingCallsMarker, FunctionKind::Marker, nullptr}, 0, kNoIlOffset, {}};
    Location location;
    for (const PlacedFrame& frame : placement.frames) {
        if (frame.follows_gap) {
            location.frames.push_back(marker);
        }
        (frame.has_left ? location.left : location.frames).push_back(frame_at(frame));
    }
    if (placement.has_gap) {
        location.left.push_back(marker);
    }
    location.is_move_next = body.nodes.front().method->raw_name == "MoveNext";
    return location;
}

} // namespace clrscope::symbols
