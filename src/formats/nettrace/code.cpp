#include "formats/nettrace/code.h"

#include "base/short_text.h"
#include "clr/com.h"
#include "formats/frame_names.h"
#include "profile/category.h"
#include "support/text.h"
#include "symbols/call_placement.h"
#include "symbols/local_assemblies.h"
#include "symbols/reflection_names.h"

namespace clrscope::formats::nettrace {
namespace {

using namespace profile;

constexpr uint32_t kDynamicFlag = 0x1;
constexpr uint32_t kHelperFlag = 0x10;
// Of methods that have had one address in turn.
constexpr size_t kMostCandidates = 4096;

std::string with_slashes(std::string path) {
    std::ranges::replace(path, '\\', '/');
    return path;
}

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

LocationId Code::location(const Happening& at, Address address) {
    const auto [place, is_new] = locations_.try_emplace({at.process, address});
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
    last_loaded_[{event.process, method.id}] = methods_.size();
    const auto first = locations_.lower_bound(method.start);
    const auto last = locations_.lower_bound({event.process, method.end});
    methods_.push_back(std::move(method));
    if (life == Life::Lasts || first == last) {
        return false;
    }
    locations_.erase(first, last);
    stacks_.clear();
    return true;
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
        methods_[loaded->second].il_map = std::move(map);
    }
}

void Code::on_module(Happening& event) {
    ByteReader& in = event.fields;
    Module& module = modules_[{event.process, in.fixed<uint64_t>()}];
    in.take(sizeof(uint64_t) + 2 * sizeof(uint32_t)); // its assembly, flags
    module = {ModuleKind::Managed, with_slashes(wide_text(in)), "", ""};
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
    const Key start{event.process, in.varint()};
    mappings_[start] = {in.varint() + 1, in.varint(), event.counted_text()};
}

void Code::on_symbol(Happening& event) {
    ByteReader& in = event.fields;
    in.varint(); // its id
    in.varint(); // that of its mapping
    Method& method = methods_.emplace_back();
    method.is_symbol = true;
    method.start = {event.process, in.varint()};
    method.end = in.varint() + 1;
    method.name = event.counted_text();
}

// The one that is next to be unloaded there; or else the last that was loaded; or else one that the
// rundown names.
Code::Method* Code::method_at(const Place& place, const std::vector<Address>& reach) {
    const auto rank = [&](const Method& method) {
        if (method.life == Life::Ends && method.time >= place.time) {
            return std::pair(0, method.time);
        }
        if (method.life == Life::Begins && method.time <= place.time) {
            return std::pair(1, ~method.time);
        }
        return std::pair(method.life == Life::Lasts ? 2 : 3, ~method.start.second);
    };
    Method* best = nullptr;
    auto at = static_cast<size_t>(
        std::ranges::upper_bound(methods_, place.address, {}, &Method::start) - methods_.begin());
    for (size_t tried = 0; tried < kMostCandidates && at-- > 0; ++tried) {
        Method& method = methods_[at];
        if (method.start.first != place.address.first || reach[at] <= place.address.second) {
            break;
        }
        // What was unloaded before then cannot be it.
        if (place.address.second < method.end &&
            (method.life != Life::Ends || method.time >= place.time) &&
            (best == nullptr || std::pair(rank(method), method.il_map.empty()) <
                                    std::pair(rank(*best), best->il_map.empty()))) {
            best = &method;
        }
    }
    return best;
}

const std::pair<const Code::Key, Code::Mapping>* Code::mapping_at(const Key& address) const {
    const auto after = mappings_.upper_bound(address);
    const auto* mapping = after == mappings_.begin() ? nullptr : &*std::prev(after);
    return mapping != nullptr && mapping->first.first == address.first &&
                   address.second < mapping->second.end &&
                   !mapping->second.path.starts_with("/memfd:")
               ? mapping
               : nullptr;
}

Function Code::function_of(const Method& method) {
    if (method.is_symbol) {
        const auto* mapping = mapping_at(method.start);
        return function_from_text(*builder_, method.name,
                                  mapping != nullptr ? mapping->second.path : "");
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

Location Code::nameless(const Key& address) {
    const auto* mapping = mapping_at(address);
    const std::string path = mapping != nullptr ? mapping->second.path : "";
    return {{{builder_->function({fmt::format("{}!?", path.empty() ? "?" : base_name(path)),
                                  FunctionKind::Nameless,
                                  builder_->module({ModuleKind::Native, path, "", ""})})}},
            mapping != nullptr ? address.second - mapping->first.second + mapping->second.offset
                               : address.second};
}

void Code::name_all() {
    std::ranges::stable_sort(methods_, {}, &Method::start);
    std::vector<Address> reach; // the highest end so far in the process
    for (size_t at = 0; at < methods_.size(); ++at) {
        const bool goes_on = at != 0 && methods_[at - 1].start.first == methods_[at].start.first;
        reach.push_back(std::max(methods_[at].end, goes_on ? reach.back() : 0));
    }
    std::vector<const Method*> found;
    for (const Place& place : places_) {
        Method* method = method_at(place, reach);
        found.push_back(method);
        if (method == nullptr) {
            builder_->profile().locations[place.location] = nameless(place.address);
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

} // namespace clrscope::formats::nettrace
