// What the instruction at which an exception was thrown tells. It needs no frame, so it also works
// for an exception that was caught long ago.

#include "inspect/dump/inspector.h"
#include "symbols/declared_variables.h"
#include "symbols/dereferences.h"
#include "symbols/machine_accesses.h"

namespace clrscope::inspect {
namespace {

using symbols::Dereference;
using symbols::MachineAccess;
using symbols::MemberUse;
using Use = MemberUse::Kind;

constexpr uint32_t kLargestMethod = 256U << 10U;

struct MethodCode {
    Address start = 0;
    std::vector<uint8_t> bytes;
};

MethodCode bytes_of_method_at(Inspector& inspector, Address address) {
    const auto body = inspector.code.body_at(address);
    std::vector<uint8_t> bytes(body && body->size <= kLargestMethod ? body->size : 0);
    return body && inspector.dac.memory().read(body->start, bytes.data(), bytes.size())
               ? MethodCode{body->start, std::move(bytes)}
               : MethodCode();
}

// The machine code that the JIT has mapped to the same place in the IL as one instruction.
struct Statement {
    bool is_optimised = true;
    uint32_t il_start = 0;
    uint32_t il_end = UINT32_MAX;
    std::vector<MachineAccess> accesses;
    std::optional<MachineAccess> thrower;
};

bool looks_optimised(Bytes code, const std::vector<symbols::MachineMove>& moves,
                     bool has_arguments) {
    return kIsArm64 ? !has_arguments || !symbols::looks_unoptimised_arm64(moves)
                    : symbols::is_optimised(code, has_arguments).value_or(true);
}

Statement statement_at(Inspector& inspector, const process::Frame& frame, bool has_arguments) {
    Statement statement;
    const auto [first, code] = bytes_of_method_at(inspector, frame.address);
    const auto place = static_cast<uint32_t>(frame.address - first);
    const std::vector<symbols::MachineMove> moves = symbols::find_moves(code);
    statement.is_optimised = looks_optimised(code, moves, has_arguments);
    const uint32_t own = inspector.dac.il_offset_at(frame.address);
    statement.il_start = frame.is_inlined ? frame.il_offset : own < symbols::kEpilogue ? own : 0;
    uint32_t start = 0;
    auto end = static_cast<uint32_t>(code.size());
    for (const symbols::MachineMove& move : moves) {
        inspector.dac.beat();
        const uint32_t mapped = inspector.dac.il_offset_at(first + move.offset);
        if (mapped > statement.il_start && mapped < symbols::kEpilogue && !frame.is_inlined) {
            statement.il_end = std::min(statement.il_end, mapped);
        }
        if (mapped != own) {
            start = move.end <= place ? move.end : start;
            end = move.offset > place ? std::min(end, move.offset) : end;
        }
    }
    for (MachineAccess& access :
         symbols::find_accesses(moves, statement.is_optimised ? 0 : start)) {
        if (access.offset <= place && place < access.end) {
            statement.thrower = access;
        }
        if (access.offset >= start && access.offset < end) {
            statement.accesses.push_back(std::move(access));
        }
    }
    return statement;
}

// Compares the way to the machine's pointer with that to an expression, from the end.
class Comparison {
public:
    Comparison(Dac& dac, const Statement& statement, bool is_inlined)
        : dac_(&dac), is_optimised_(statement.is_optimised), is_inlined_(is_inlined) {}

    struct Fit {
        int score = 0;
        bool is_exact = true;
    };

    std::optional<Fit> fit(const Dereference& suspect, const MachineAccess& access) {
        Fit found;
        if (!fits_use(suspect.use, access, found)) {
            return std::nullopt;
        }
        auto machine = access.hops.rbegin();
        const auto& hops = suspect.object.hops;
        for (auto hop = hops.rbegin(); hop != hops.rend(); ++hop, ++machine) {
            if (machine == access.hops.rend() || hop->kind == Use::Other) {
                return found;
            }
            const auto offset = offset_of(*hop);
            const bool may_be_loaded = hop->kind == Use::Field || is_optimised_;
            if (*machine == MachineAccess::kByCall
                    ? hop->kind == Use::Field
                    : !may_be_loaded || (offset && offset != *machine)) {
                return std::nullopt;
            }
            // Of a method that was inlined, nothing more can be told.
            if (*machine != MachineAccess::kByCall && hop->kind != Use::Field && !offset) {
                return Fit{found.score, false};
            }
            found.score += offset == *machine ? 2 : 1;
        }
        if (machine == access.hops.rend()) {
            return Fit{found.score + 1, found.is_exact};
        }
        const bool is_argument =
            suspect.object.root == symbols::Expression::Root::Argument && !is_inlined_;
        return is_argument ? std::nullopt : std::optional(found);
    }

private:
    // The test of a pointer for null reads at distance zero.
    bool fits_use(const MemberUse& use, const MachineAccess& access, Fit& found) {
        const auto offset =
            use.kind == Use::Array ? std::optional<int64_t>(clr::layout::kLength) : offset_of(use);
        if (offset == access.distance && (is_optimised_ || use.kind != Use::Getter)) {
            found.score += 2;
            return true;
        }
        if (use.kind == Use::Field || use.kind == Use::Array) {
            return !offset || (access.distance == 0 && (is_optimised_ || access.is_call));
        }
        if (access.distance == 0 || use.kind == Use::Delegate || use.kind == Use::Other) {
            found.score += access.distance == 0 ? 1 : 0;
            return true;
        }
        found.is_exact = false;
        return is_optimised_ && !offset;
    }

    // Of a field, or of that behind a property, if it is one word of a class that is not generic.
    std::optional<int64_t> offset_of(const MemberUse& use) {
        if ((use.kind != Use::Field && use.kind != Use::Getter) ||
            use.owner.find('`') != std::string::npos) {
            return std::nullopt;
        }
        const auto [entry, is_new] = tables_.try_emplace(use.owner);
        const Address table = is_new ? entry->second = find_type(use.owner) : entry->second;
        for (const abi::FieldDescData& field :
             table != 0 ? own_fields(*dac_, table, false) : std::vector<abi::FieldDescData>()) {
            if (kind_of(field) != heap::FieldKind::Opaque && dac_->field_name(field) == use.name) {
                return field.offset + sizeof(Address);
            }
        }
        return std::nullopt;
    }

    Address find_type(const std::string& name) {
        const std::string_view last = std::string_view(name).substr(name.find_last_of("./") + 1);
        for (const Address module : dac_->modules()) {
            const clr::Metadata* metadata = dac_->metadata_of(module);
            for (uint32_t row = 1;
                 metadata != nullptr && row <= metadata->rows(clr::Table::TypeDef); ++row) {
                const uint32_t token = clr::make_token(clr::Table::TypeDef, row);
                if (metadata->name_of(token).view() == last &&
                    symbols::AssemblyCode(dac_->memory(), *metadata, nullptr).type_name(token) ==
                        name) {
                    const Address table = dac_->resolve_token(module, token);
                    return table != 0 && !is_struct(*dac_, table) ? table : 0;
                }
            }
        }
        return 0;
    }

    Dac* dac_;
    bool is_optimised_;
    bool is_inlined_;
    std::map<std::string, Address> tables_;
};

// Code that is not optimised goes through expressions of the same form in their order.
void choose_by_order(const Statement& statement, const MachineAccess& thrower,
                     std::vector<std::string>& tied) {
    size_t before = 0;
    size_t all = 0;
    for (const MachineAccess& access : statement.accesses) {
        if (access.hops == thrower.hops && access.distance == thrower.distance &&
            access.is_call == thrower.is_call) {
            ++all;
            before += access.offset < thrower.offset ? 1 : 0;
        }
    }
    if (!statement.is_optimised && all == tied.size()) {
        tied = {tied[before]};
    }
}

process::NullSuspects suspects_at(Inspector& inspector, const process::Frame& frame) {
    constexpr size_t kMostSuspects = 3;
    const symbols::Method method = inspector.calls.method_of(frame);
    const clr::Metadata* metadata = inspector.dac.metadata_of(frame.module);
    if (method.code == nullptr || metadata == nullptr) {
        return {};
    }
    std::vector<std::string> arguments;
    std::ranges::transform(symbols::arguments_of(inspector.dac.memory(), *metadata, frame.token),
                           std::back_inserter(arguments), &symbols::DeclaredVariable::name);
    const Statement statement = statement_at(inspector, frame, !arguments.empty());
    if (!statement.thrower) {
        return {};
    }
    Comparison comparison(inspector.dac, statement, frame.is_inlined);
    process::NullSuspects best;
    int best_score = -1;
    for (const Dereference& each :
         symbols::find_dereferences(*method.code, frame.token, arguments)) {
        const auto fit = each.offset >= statement.il_start && each.offset < statement.il_end
                             ? comparison.fit(each, *statement.thrower)
                             : std::nullopt;
        if (fit && fit->score > best_score) {
            best = {{}, true};
            best_score = fit->score;
        }
        if (fit && fit->score == best_score) {
            best.expressions.push_back(each.object.text);
            best.is_certain = best.is_certain && fit->is_exact;
        }
    }
    if (best.expressions.size() > 1) {
        choose_by_order(statement, *statement.thrower, best.expressions);
    }
    std::set<std::string> seen;
    std::erase_if(best.expressions,
                  [&](const std::string& text) { return !seen.insert(text).second; });
    return best.expressions.size() <= kMostSuspects && !seen.contains("...")
               ? best
               : process::NullSuspects();
}

} // namespace

bool starts_access(Inspector& inspector, Address address) {
    const auto [entry, is_new] = inspector.accesses.try_emplace(address);
    if (const auto [start, code] = is_new ? bytes_of_method_at(inspector, address) : MethodCode();
        !code.empty()) {
        entry->second =
            std::ranges::any_of(symbols::find_accesses(symbols::find_moves(code), 0),
                                [&, start = start](const MachineAccess& each) {
                                    return !each.is_call && start + each.offset == address;
                                });
    }
    return entry->second;
}

process::NullSuspects find_null(Inspector& inspector, const process::Frame& frame) {
    const auto [entry, is_new] = inspector.nulls.try_emplace(frame.address);
    if (is_new && frame.address != 0 && frame.token != 0) {
        entry->second = suspects_at(inspector, frame);
    }
    return entry->second;
}

// The JIT passes the allocator a type, and the length of an array.
process::Allocation find_allocation(Inspector& inspector, const process::Frame& frame) {
    const auto call =
        frame.address != 0 ? statement_at(inspector, frame, true).thrower : std::nullopt;
    const Object::Class* type = call && call->is_call
                                    ? inspector.objects.class_of(call->constants[0].value_or(0))
                                    : nullptr;
    if (!call || type == nullptr) {
        return {};
    }
    const heap::Type& layout = type->layout;
    const auto length = layout.item_size == 0 ? 0 : call->constants[1];
    return {type->lineage[0], length ? layout.base_size + *length * layout.item_size : 0};
}

} // namespace clrscope::inspect
