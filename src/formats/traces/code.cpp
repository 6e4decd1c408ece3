#include "formats/traces/code.h"

#include "base/short_text.h"
#include "clr/com.h"
#include "formats/frame_names.h"
#include "formats/traces/processes.h"
#include "profile/category.h"
#include "support/text.h"
#include "symbols/call_placement.h"
#include "symbols/local_assemblies.h"
#include "symbols/reflection_names.h"

namespace clrscope::formats::traces {
namespace {

using namespace profile;

constexpr uint32_t kDynamicFlag = 0x1;
constexpr uint32_t kHelperFlag = 0x10;
constexpr ProcessId kAllProcesses{UINT32_MAX};

uint32_t il_offset_at(const std::vector<std::pair<uint32_t, uint32_t>>& map, uint64_t offset) {
    // An address in a stack is where a call returns to. Code of no statement counts to the last.
    auto place = std::ranges::lower_bound(map, offset, {}, &std::pair<uint32_t, uint32_t>::first);
    while (place != map.begin()) {
        if (--place; place->second != symbols::kNoIlOffset) {
            return place->second;
        }
    }
    return symbols::kNoIlOffset;
}

} // namespace

Key Code::key_of(const Happening& at, Address address) const {
    return {address >= kernel_start_ ? kAllProcesses : at.process, address};
}

bool Code::forget(const Extent& changed) {
    const auto first = locations_.lower_bound(changed.start);
    const auto last = locations_.lower_bound({changed.start.first, changed.end});
    if (changed.life == Life::Lasts || first == last) {
        return false;
    }
    locations_.erase(first, last);
    stacks_.clear();
    return true;
}

LocationId Code::location(const Happening& at, Address address) {
    const auto [place, is_new] = locations_.try_emplace(key_of(at, address));
    if (is_new) {
        place->second = builder_->profile().locations.add({});
        places_.push_back({place->first, at.time, place->second});
    }
    return place->second;
}

StackId Code::stack(const Happening& at, Bytes addresses, bool is_cut) {
    const auto [place, is_new] = stacks_.try_emplace(absl::HashOf(at.process, text_of(addresses)));
    if (is_new) {
        size_t count = addresses.size() / at.pointer_size;
        StackId stack =
            is_cut || count == 0 || count > kDeepestStack ? builder_->truncated() : StackId::Empty;
        Happening reader = at;
        for (count = std::min(count, kDeepestStack); count-- > 0;) {
            reader.fields = ByteReader(addresses.subspan(count * at.pointer_size));
            stack = builder_->under(stack, location(at, reader.pointer()));
        }
        place->second = stack;
    }
    return place->second;
}

bool Code::on_method(Happening& event, Life life) {
    ByteReader& in = event.fields;
    Method method;
    method.life = life;
    method.time = event.time;
    method.id = in.fixed<uint64_t>();
    method.module = in.fixed<uint64_t>();
    method.start = {event.process, in.fixed<Address>()};
    method.end = method.start.second + in.fixed<uint32_t>();
    method.token = in.fixed<uint32_t>();
    method.flags = in.fixed<uint32_t>();
    method.type = wide_text(in);
    method.name = wide_text(in);
    if (!in.ok() || method.end <= method.start.second) {
        return false;
    }
    if (auto early = early_maps_.extract({event.process, method.id})) {
        method.il_map = std::move(early.mapped());
    }
    last_loaded_[{event.process, method.id}] = methods_.rows.size();
    return forget(methods_.rows.emplace_back(std::move(method)));
}

void Code::on_il_map(Happening& event, bool precedes_method) {
    ByteReader& in = event.fields;
    const Key method{event.process, in.fixed<uint64_t>()};
    in.take(sizeof(uint64_t) + 1); // its version, and whether it is the hot part
    const size_t count = in.fixed<uint16_t>();
    ByteReader il_offsets(in.take(count * sizeof(uint32_t)));
    IlMap map;
    while (map.size() < count && in.ok()) {
        map.emplace_back(in.fixed<uint32_t>(), il_offsets.fixed<uint32_t>());
    }
    std::ranges::stable_sort(map, {}, &IlMap::value_type::first);
    if (in.ok() && precedes_method) {
        early_maps_[method] = std::move(map);
    } else if (const auto loaded = last_loaded_.find(method);
               in.ok() && loaded != last_loaded_.end()) {
        methods_.rows[loaded->second].il_map = std::move(map);
    }
}

void Code::on_module(Happening& event) {
    ByteReader& in = event.fields;
    Module& module = modules_[{event.process, in.fixed<uint64_t>()}];
    in.take(sizeof(uint64_t) + 2 * sizeof(uint32_t)); // its assembly, flags
    module = {ModuleKind::Managed, with_slashes(wide_text(in)), "", ""};
    assemblies_.insert(to_lower(base_name(module.path)));
    wide_text(in);
    in.fixed<uint16_t>();
    const Bytes pdb = in.take(sizeof(clr::Guid));
    in.fixed<uint32_t>(); // its age
    module.pdb_path = with_slashes(wide_text(in));
    module.id = module.pdb_path.empty() ? "" : to_hex(pdb);
}

// Here and in a symbol, the end is the last byte. Ids are unique only within a process.
void Code::on_mapping(Happening& event) {
    ByteReader& in = event.fields;
    in.varint(); // its id
    const Mapping mapping{{{event.process, in.varint()}, in.varint() + 1},
                          in.varint(),
                          {ModuleKind::Native, event.counted_text(), "", ""}};
    if (!mapping.module.path.starts_with("/memfd:")) {
        mappings_.rows.push_back(mapping);
    }
}

void Code::on_image(const Happening& at, Address start, uint64_t size, Life life, Module module) {
    if (size <= UINT64_MAX - start) {
        mappings_.rows.push_back(
            {{key_of(at, start), start + size, life, at.time}, 0, std::move(module)});
        forget(mappings_.rows.back());
    }
}

void Code::on_symbol(Happening& event) {
    ByteReader& in = event.fields;
    in.varint(); // its id
    in.varint(); // that of its mapping
    Method& method = methods_.rows.emplace_back();
    method.is_symbol = true;
    method.start = {event.process, in.varint()};
    method.end = in.varint() + 1;
    method.name = event.counted_text();
}

Function Code::function_of(const Method& method) {
    if (method.is_symbol) {
        const Mapping* mapping = mappings_.at(method.start, method.time);
        return function_from_text(*builder_, method.name,
                                  mapping != nullptr ? mapping->module.path : "");
    }
    if ((method.flags & kHelperFlag) != 0) {
        return {"[stub] " + method.name, FunctionKind::Stub};
    }
    if ((method.flags & kDynamicFlag) != 0) {
        const symbols::Function own = symbols::dynamic_function(method.name);
        return {own.name, own.kind};
    }
    const symbols::RawMethod raw = symbols::raw_method(method.type, method.name);
    const auto module = modules_.find({method.start.first, method.module});
    return {symbols::csharp_name(raw), FunctionKind::Managed,
            module != modules_.end() ? builder_->module(module->second) : ModuleId::None,
            symbols::namespace_length(raw), symbols::qualified_name(raw)};
}

Location Code::nameless(const Place& place) {
    const Mapping* mapping = mappings_.at(place.address, place.time);
    const Module module = mapping != nullptr ? mapping->module : Module();
    const std::string name =
        fmt::format("{}!?", module.path.empty() ? "?" : base_name(module.path));
    return {{{builder_->function({name, FunctionKind::Nameless, builder_->module(module)})}},
            place.address.second -
                (mapping != nullptr ? mapping->start.second - mapping->offset : 0)};
}

// NGen puts the code of Shop.dll or Shop.exe into Shop.ni.dll or Shop.ni.exe.
void Code::find_precompiled() {
    for (Mapping& mapping : mappings_.rows) {
        const std::string name = to_lower(base_name(mapping.module.path));
        if (assemblies_.contains(name) || name.ends_with(".ni.dll") || name.ends_with(".ni.exe")) {
            mapping.module.kind = ModuleKind::Precompiled;
        }
    }
}

void Code::name_all() {
    methods_.sort();
    mappings_.sort();
    find_precompiled();
    std::vector<const Method*> found;
    for (const Place& place : places_) {
        Method* method = methods_.at(place.address, place.time);
        found.push_back(method);
        if (method == nullptr) {
            builder_->profile().locations[place.location] = nameless(place);
            continue;
        }
        if (!method->function) {
            method->function = builder_->function(function_of(*method));
        }
        builder_->profile().locations[place.location].frames = {
            {*method->function, method->token,
             il_offset_at(method->il_map, place.address.second - method->start.second)}};
    }
    place_calls(found);
}

void Code::place_calls(const std::vector<const Method*>& methods) {
    Profile& profile = builder_->profile();
    Table<LocationId, const Method*> method_of(profile.locations.size());
    for (size_t index = 0; index < places_.size(); ++index) {
        method_of[places_[index].location] = methods[index];
    }
    Table<LocationId, const Method*> callee_of(profile.locations.size());
    for (const Stack& stack : profile.stacks) {
        if (stack.parent != StackId::Empty && method_of[stack.location] != nullptr) {
            callee_of[profile.stacks[stack.parent].location] = method_of[stack.location];
        }
    }
    symbols::LocalAssemblies assemblies;
    const auto described = [&](const Method& method) {
        const Function& function = profile.functions[method.function.value_or(FunctionId{})];
        return symbols::Method{{function.name, function.kind, nullptr},
                               method.token,
                               method.name,
                               assemblies.code_of(profile.modules[function.module])};
    };
    for (const Place& place : places_) {
        const Method* caller = method_of[place.location];
        const Method* callee = callee_of[place.location];
        Frame& frame = profile.locations[place.location].frames[0];
        // The class library has no lines.
        if (caller == nullptr || callee == nullptr || caller->il_map.empty() ||
            own_category(profile, profile.functions[frame.function]) != Category::User) {
            continue;
        }
        symbols::CompiledBody body;
        body.nodes.push_back({std::make_shared<symbols::Method>(described(*caller))});
        for (const auto& [native_offset, il_offset] : caller->il_map) {
            body.statements.push_back({native_offset, 0, il_offset});
        }
        body.order_statements();
        const symbols::Method called = described(*callee);
        const auto offset = static_cast<uint32_t>(place.address.second - caller->start.second - 1);
        if (called.function.kind != FunctionKind::Stub) {
            frame.il_offset =
                symbols::place_call(body, offset, {&called}, assemblies.all()).frames[0].il_offset;
        }
    }
}

} // namespace clrscope::formats::traces
