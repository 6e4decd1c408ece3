#include "symbols/code_map.h"

#include "support/text.h"
#include "symbols/missing_calls.h"
#include "symbols/reflection_names.h"

namespace clrscope::symbols {
namespace {

Location lone_frame(Function function) {
    return {{{std::move(function), 0, kNoIlOffset, {}}}, 0};
}

Function unknown_function() {
    return {"[unknown]", FunctionKind::Marker, nullptr};
}

// Code that the JIT ties to no statement counts to the one before it.
void order_statements(std::vector<Statement>& statements) {
    std::erase_if(statements, [](const Statement& item) { return item.il_offset == kNoIlOffset; });
    std::ranges::stable_sort(statements, {}, &Statement::native_offset);
}

} // namespace

Location native_location(const std::shared_ptr<const Module>& module, const ElfSymbols& symbols,
                         uint64_t offset) {
    if (auto name = symbols.name_at(offset)) {
        return lone_frame({std::move(*name), FunctionKind::Native, module});
    }
    Location location =
        lone_frame({fmt::format("{}!?", base_name(module->path)), FunctionKind::Nameless, module});
    location.offset = offset;
    return location;
}

CodeMap::Change CodeMap::learn(wire::Type type, ByteReader& fields) {
    switch (type) {
    case wire::Type::Library:
        return learn_library(fields);
    case wire::Type::Assembly:
        learn_assembly(fields);
        return {};
    case wire::Type::Method:
        learn_method(fields);
        return {};
    case wire::Type::Class:
        return learn_class(fields);
    case wire::Type::Code:
        return learn_body(fields);
    case wire::Type::Stub: {
        const Address address = fields.varint();
        Change change = clear(address, 1);
        ranges_[address] = {address + 1, Stub{}};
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
    Module module{ModuleKind::Native, std::string(fields.text()), to_hex(fields.blob()), ""};
    Change change = clear(start, size);
    ranges_[start] = {start + size, Library{std::make_shared<Module>(std::move(module)), bias}};
    return change;
}

void CodeMap::learn_assembly(ByteReader& fields) {
    Assembly& assembly = assemblies_[fields.varint()];
    const bool on_disk = fields.varint() == static_cast<uint64_t>(wire::AssemblyKind::File);
    const std::string path(fields.text());
    const std::string mvid = to_hex(fields.blob());
    assembly.module = std::make_shared<Module>(
        Module{ModuleKind::Managed, path, to_hex(fields.blob()), std::string(fields.text())});
    assembly.file = on_disk ? store_->assembly(path, mvid, root_) : nullptr;
}

void CodeMap::learn_method(ByteReader& fields) {
    const uint64_t function = fields.varint();
    const bool dynamic = fields.varint() == static_cast<uint64_t>(wire::MethodKind::Dynamic);
    const auto assembly = assemblies_.find(fields.varint());
    Method method;
    method.token = fields.varint32();
    const RawMethod raw = read_raw_method(fields);
    method.raw_name = raw.name;
    if (dynamic) {
        method.function = dynamic_function(raw.name);
    } else if (assembly != assemblies_.end()) {
        const auto& module = assembly->second.module;
        const std::string name =
            raw.name.empty() ? fmt::format("{}!?", base_name(module->path)) : csharp_name(raw);
        method.function = {name, FunctionKind::Managed, module, namespace_length(raw)};
        method.file = assembly->second.file;
    } else {
        method.function = unknown_function();
    }
    methods_[function] = std::make_shared<Method>(std::move(method));
}

CodeMap::Change CodeMap::learn_class(ByteReader& fields) {
    const uint64_t type = fields.varint();
    const RawType raw = read_raw_type(fields);
    const std::string base = csharp_name(read_raw_type(fields));
    const bool boxed = base == "System.ValueType" || base == "System.Enum";
    // An array with several dimensions is made by a constructor.
    classes_[type] = {csharp_name(raw), boxed ? Box : (raw.rank == 1 ? Array : Object)};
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
    const auto method = method_of(fields.varint());
    Body body;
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
    order_statements(body.statements);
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
    for (Function& callee : find_missing_calls(*method, machine_code, body.statements)) {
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
        return lone_frame(unknown_function());
    }
    const auto& [start, range] = *found;
    if (const auto* library = std::get_if<Library>(&range.what)) {
        return native_location(library->module, store_->native(*library->module, root_),
                               address - library->bias);
    }
    if (const auto* body = std::get_if<Body>(&range.what)) {
        return resolve_in(*body, address - start, callee);
    }
    return lone_frame({"[stub]", FunctionKind::Stub, nullptr});
}

Frame CodeMap::frame_at(const Method& method, uint32_t il_offset) {
    PortablePdb* pdb =
        method.function.module ? store_->pdb(*method.function.module, root_) : nullptr;
    return {method.function, method.token, il_offset,
            pdb != nullptr ? pdb->line_at(method.token, il_offset) : SourceLine{}};
}

Location CodeMap::await_in(uint64_t function, int32_t state) {
    const auto method = method_of(function);
    const auto offset = method->file != nullptr
                            ? find_await(method->file->il_of(method->token), state)
                            : std::nullopt;
    return {{frame_at(*method, offset.value_or(kNoIlOffset))}, 0};
}

Location CodeMap::resolve_in(const Body& body, uint64_t offset, const Callee& callee) {
    const auto after =
        std::ranges::upper_bound(body.statements, offset, {}, &Statement::native_offset);
    Statement at{0, 0, body.statements.empty() ? kNoIlOffset : kPrologue};
    if (after != body.statements.begin()) {
        at = *std::prev(after);
    }
    const auto* called = range_at(callee.address);
    if (const Body* callee_body =
            called != nullptr ? std::get_if<Body>(&called->second.what) : nullptr) {
        at = place_call(body.nodes, at, *callee_body->nodes.front().method);
    } else if (callee.allocates != Nothing) {
        at = place_allocation(body.nodes, at, callee.allocates);
    }
    Location location;
    while (true) {
        const InlineNode& node = body.nodes[at.node];
        location.frames.push_back(frame_at(*node.method, at.il_offset));
        if (at.node == 0) {
            break;
        }
        at = {0, node.parent, node.call_il_offset};
    }
    std::ranges::reverse(location.frames);
    location.is_move_next = body.nodes.front().method->raw_name == "MoveNext";
    return location;
}

} // namespace clrscope::symbols
