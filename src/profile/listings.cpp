#include "profile/listings.h"

#include "profile/depth_first.h"
#include "profile/sites.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/disassembly.h"

#include <fmt/format.h>

namespace clrscope::profile {
namespace {

struct Sampled {
    LineWeight weight;
    std::map<std::pair<FunctionId, const Location*>, uint64_t> callees; // with the caller's place
};
struct SampledCode {
    Listing listing;
    std::map<uint32_t, Sampled> offsets;
};

bool has_frame_of(const Location& location, FunctionId function) {
    return std::ranges::count(location.frames, function, &Frame::function) != 0;
}

std::map<CodeId, SampledCode> sampled_code(const Profile& profile, const Selection& selection,
                                           FunctionId function) {
    const auto totals = stack_totals(profile, selection);
    const auto own = self_weights(profile, selection);
    const auto location_of = [&](StackId id) {
        const Location* location = id != StackId::Empty && totals[id] != 0
                                       ? &profile.locations[profile.stacks[id].location]
                                       : nullptr;
        return location != nullptr && location->code != CodeId::None &&
                       has_frame_of(*location, function)
                   ? location
                   : nullptr;
    };
    const auto first_function = [&](StackId id) {
        return profile.locations[profile.stacks[id].location].frames[0].function;
    };
    const auto is_gap = [&](StackId id) {
        return id != StackId::Empty &&
               profile.functions[first_function(id)].stands_for_missing_calls();
    };
    std::map<CodeId, SampledCode> all;
    OncePerStack<CodeId> by_code;
    OncePerStack<std::pair<CodeId, uint32_t>> by_offset;
    const auto enter = [&](StackId id) {
        if (const Location* location = location_of(id)) {
            SampledCode& code = all[location->code];
            code.listing.method = location->frames[0].function;
            code.listing.tier = location->tier;
            code.listing.weight.self += own[id];
            code.offsets[location->code_offset].weight.self += own[id];
            by_code.enter(location->code, totals[id]);
            by_offset.enter({location->code, location->code_offset}, totals[id]);
        }
        StackId above = profile.stacks[id].parent;
        above = is_gap(above) ? profile.stacks[above].parent : above;
        if (const Location* caller =
                totals[id] != 0 && !is_gap(id) ? location_of(above) : nullptr) {
            const FunctionId callee = first_function(id);
            all[caller->code].offsets[caller->code_offset].callees[{callee, caller}] += totals[id];
        }
    };
    walk_depth_first(profile.stacks, enter, [&](StackId id) {
        if (const Location* location = location_of(id)) {
            by_code.leave(location->code);
            by_offset.leave({location->code, location->code_offset});
        }
    });
    by_code.for_each([&](CodeId id, uint64_t weight) { all[id].listing.weight.total = weight; });
    by_offset.for_each([&](const auto& key, uint64_t weight) {
        all[key.first].offsets[key.second].weight.total = weight;
    });
    return all;
}

// A jump within the method names its target by the offset.
std::string with_label(const symbols::Disassembled& instruction, const Code& code) {
    const Address target = instruction.target.value_or(0);
    const std::string address = fmt::format("{}{:#x}", code.is_arm64 ? "#" : "", target);
    const std::string& text = instruction.text;
    return target - code.start < code.bytes.size() && text.ends_with(address)
               ? text.substr(0, text.size() - address.size()) + code_label(target - code.start)
               : text;
}

// Returns the place that the samples give a call, or null.
const Location* add_weight(const SampledCode& sampled, size_t size, Instruction& instruction) {
    const Location* place = nullptr;
    for (auto at = sampled.offsets.lower_bound(instruction.offset);
         at != sampled.offsets.end() && at->first < instruction.offset + size; ++at) {
        instruction.weight.self += at->second.weight.self;
        instruction.weight.total += at->second.weight.total;
        if (!at->second.callees.empty()) {
            std::tie(instruction.callee, place) =
                ranked(at->second.callees, std::identity())[0].first;
        }
    }
    return place;
}

bool is_same_line(const Location& one, const Location& other) {
    const auto line_of = [](const Frame& frame) {
        return std::tie(frame.function, frame.file, frame.line);
    };
    return std::ranges::equal(one.frames, other.frames, {}, line_of, line_of);
}

std::vector<ListedStatement> listed_statements(const Profile& profile, const Code& code,
                                               const SampledCode& sampled) {
    SpanMemory memory(bytes_of(code.bytes), code.start);
    const auto decode = code.is_arm64 ? symbols::disassemble_arm64 : symbols::disassemble_x64;
    std::vector<ListedStatement> listed;
    auto next = code.statements.begin();
    const Location* mapped = &profile.locations[next->place];
    uint32_t offset = 0;
    while (const auto found = decode(memory, code.start + offset)) {
        Instruction instruction{offset, with_label(*found, code)};
        // A call has been matched to its IL, which is surer than the JIT's map.
        const Location* matched = add_weight(sampled, found->size, instruction);
        std::optional<std::string_view> il;
        for (; next != code.statements.end() && next->offset <= offset; ++next) {
            mapped = &profile.locations[next->place];
            il = next->il;
        }
        const Location* place =
            matched != nullptr && !is_same_line(*matched, *mapped) ? matched : mapped;
        if (il || listed.back().place != place) {
            listed.push_back({place, split(il.value_or(""), '\n')});
            std::erase(listed.back().il, "");
        }
        listed.back().instructions.push_back(std::move(instruction));
        offset += static_cast<uint32_t>(found->size);
    }
    return listed;
}

[[noreturn]] void reject_listing(const Profile& profile, const Function& function) {
    if (std::ranges::all_of(profile.locations,
                            [](const Location& each) { return each.code == CodeId::None; })) {
        fail("this file has no machine code. Record with `clrscope run` or `clrscope record`, "
             "without --no-code.");
    }
    if (function.kind != FunctionKind::Managed) {
        fail("{} is not a method of an assembly, and only those have their machine code stored. "
             "Choose its managed caller.",
             function.name);
    }
    fail("no sample of this metric is known to be in the machine code of {}. Without --asm, the "
         "report names the methods that it is inlined into: choose one of those.",
         function.name);
}

} // namespace

std::string code_label(uint64_t offset) {
    return fmt::format("L{:04x}", offset);
}

std::vector<Listing> listings_of(const Profile& profile, const Selection& selection,
                                 FunctionId function) {
    std::vector<Listing> listings;
    for (const auto& [id, sampled] : sampled_code(profile, selection, function)) {
        Listing& listing = listings.emplace_back(sampled.listing);
        if (const auto code = profile.code.find(id); code != profile.code.end()) {
            listing.method = profile.locations[code->second.statements[0].place].frames[0].function;
            listing.statements = listed_statements(profile, code->second, sampled);
            std::erase_if(listing.statements, [&](const ListedStatement& each) {
                return !has_frame_of(*each.place, function) && !each.has_weight();
            });
        }
    }
    if (listings.empty()) {
        reject_listing(profile, profile.functions[function]);
    }
    std::ranges::stable_sort(listings, std::greater{},
                             [](const Listing& each) { return each.weight.total; });
    return listings;
}

} // namespace clrscope::profile
