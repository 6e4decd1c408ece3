#include "symbols/dereferences.h"

#include "clr/il_instructions.h"
#include "clr/names.h"
#include "support/text.h"
#include "symbols/il_opcodes.h"

#include <set>

namespace clrscope::symbols {
namespace {

namespace il = clr::il;
using Use = MemberUse::Kind;

// A local stands in the text as its number, and then what was stored in it.
constexpr char kLocalStart = '\1', kLocalMiddle = '\2', kLocalEnd = '\3';
constexpr size_t kLongestExpression = 1000;

std::string_view last_name_of(std::string_view owner) {
    const std::string_view own = owner.substr(owner.rfind('/') + 1);
    const std::string_view plain = own.substr(clr::namespace_size(own));
    return plain.substr(0, plain.find('`'));
}

// The fields of a closure or a state machine are variables of the source.
bool holds_variables(std::string_view owner) {
    return last_name_of(owner).starts_with('<') && contains(owner, "/");
}

// It goes through the instructions in their order. Where branches meet, it keeps what they agree
// on.
class ExpressionStack {
public:
    ExpressionStack(AssemblyCode& code, const std::vector<std::string>& arguments)
        : code_(&code), arguments_(&arguments) {}

    void step(const il::Instruction& instruction) {
        const IlOpcode& known = il_opcode(instruction.opcode);
        arrive_at(offset_ = instruction.offset);
        const auto token = ByteReader(instruction.operand).fixed<uint32_t>();
        if (known.operand == IlOperand::Argument || known.operand == IlOperand::Local) {
            variable(known, il_variable(instruction));
        } else if (known.operand == IlOperand::Field) {
            field(known, code_->field_of(token));
        } else if (known.operand == IlOperand::Method && known.pops == IlOpcode::kBySignature) {
            call(instruction.opcode, code_->target_of(token));
        } else if (known.operand == IlOperand::Branch || known.operand == IlOperand::Switch) {
            branch(instruction, known);
        } else {
            other(instruction, known);
        }
        is_on_type_parameter_ =
            instruction.opcode == il::Constrained && code_->type_name(token).empty();
        goes_on_ = known.goes_on;
    }

    std::vector<Dereference> found;

private:
    void arrive_at(uint32_t offset) {
        const auto waiting = at_targets_.find(offset);
        if (waiting == at_targets_.end()) {
            stack_.resize(goes_on_ ? stack_.size() : 0);
            return;
        }
        checked_.clear();
        if (!goes_on_ || stack_.size() != waiting->second.size()) {
            stack_ = waiting->second;
        }
        for (size_t at = 0; at < stack_.size(); ++at) {
            const Expression& other = waiting->second[at];
            if (other.text != stack_[at].text) {
                // `a?.B` is null on one of its ways.
                const bool has_null = other.text == "null" || stack_[at].text == "null";
                stack_[at] = {!has_null ? fmt::format("({} or {})", other.text, stack_[at].text)
                              : other.text == "null" ? stack_[at].text
                                                     : other.text};
            }
        }
    }

    Expression pop() {
        Expression top = stack_.empty() ? Expression() : std::move(stack_.back());
        stack_.resize(stack_.size() - (stack_.empty() ? 0 : 1));
        return top;
    }

    void push(Expression value) {
        stack_.push_back(value.text.size() <= kLongestExpression ? std::move(value) : Expression());
    }

    // What the code has just gone through, or has tested, is not null. A call may give another
    // answer each time.
    void go_through(const Expression& object, const MemberUse& use) {
        if (object.may_be_null &&
            (checked_.insert(object.text).second || contains(object.text, "("))) {
            found.push_back({offset_, object, use});
        }
    }

    static Expression member_of(Expression object, const MemberUse& use, std::string_view written) {
        object.text = object.text == "this" && written.starts_with('.')
                          ? written.substr(1)
                          : object.text + std::string(written);
        object.hops.push_back(use);
        object.may_be_null = true;
        return object;
    }

    void variable(const IlOpcode& known, uint32_t number) {
        if (known.name.starts_with("st")) {
            const Expression value = pop();
            checked_.clear();
            if (known.operand == IlOperand::Local && !value.text.starts_with('<')) {
                stored_[number] = value.text;
            }
            return;
        }
        const bool is_address =
            known.name.starts_with("ldloca") || known.name.starts_with("ldarga");
        if (known.operand == IlOperand::Local) {
            return push({fmt::format("{}{}{}{}{}", kLocalStart, number, kLocalMiddle,
                                     stored_[number], kLocalEnd),
                         is_address ? Expression::Root::Other : Expression::Root::Local,
                         {},
                         !is_address});
        }
        const std::string name = number < arguments_->size() ? (*arguments_)[number] : "...";
        push({name,
              is_address ? Expression::Root::Other : Expression::Root::Argument,
              {},
              !is_address && name != "this"});
    }

    void field(const IlOpcode& known, const AssemblyCode::Target& target) {
        const std::string name(clr::source_field_name(target.name));
        const bool is_address = known.name.ends_with('a');
        if (known.name.starts_with("st")) {
            pop();
        }
        Expression value{fmt::format("{}.{}", last_name_of(target.owner), name)};
        if (!known.name.starts_with("ldsfld") && known.name != "stsfld") {
            Expression object = pop();
            const bool is_in_struct = !object.may_be_null && !object.hops.empty() &&
                                      object.hops.back().kind == Use::Other;
            const MemberUse use{is_address || is_in_struct ? Use::Other : Use::Field, target.owner,
                                name};
            object.may_be_null = object.may_be_null && !holds_variables(target.owner);
            go_through(object, use);
            value = member_of(object, use, "." + name);
            value.text = holds_variables(target.owner) ? name : value.text;
        }
        value.may_be_null = !is_address && value.text != "this";
        if (known.name.starts_with("ld")) {
            push(std::move(value));
        } else {
            checked_.clear();
        }
    }

    static std::string call_text(const std::string& name, bool is_getter,
                                 const std::string& arguments) {
        return !is_getter          ? fmt::format(".{}({})", name, arguments)
               : arguments.empty() ? "." + name
                                   : fmt::format("[{}]", arguments);
    }

    // The JIT always reads the length of a string itself, from where an array has it.
    static Use use_by_call(std::string_view owner, std::string_view name, bool is_property) {
        return is_property && owner == "System.String" ? Use::Array
               : name == "Invoke"                      ? Use::Delegate
               : is_property                           ? Use::Getter
                                                       : Use::Call;
    }

    void call(uint16_t opcode, const AssemblyCode::Target& target) {
        constexpr std::string_view kGetter = "get_";
        const bool has_this = target.signature % 2 != 0;
        Expression argument;
        const uint32_t count = target.parameters - (has_this ? 1 : 0);
        for (uint32_t left = std::min<uint32_t>(count, UINT16_MAX); left > 0; --left) {
            argument = pop();
        }
        if (opcode == il::NewObject) {
            return push(
                {fmt::format("new {}({})", last_name_of(target.owner), count != 0 ? "..." : ""),
                 Expression::Root::Other,
                 {},
                 false});
        }
        const bool is_getter = target.name.starts_with(kGetter);
        const std::string name = target.name.substr(is_getter ? kGetter.size() : 0);
        const bool is_property = is_getter && (count == 0 || target.owner == "System.String");
        const MemberUse use{use_by_call(target.owner, name, is_property), target.owner, name};
        const Expression object =
            has_this ? pop() : Expression{std::string(last_name_of(target.owner))};
        if (opcode == il::CallVirtual) {
            go_through({object.text, object.root, object.hops,
                        object.may_be_null || is_on_type_parameter_},
                       use);
        }
        if (target.has_result) {
            const std::string arguments = count == 0                               ? ""
                                          : count == 1 && (is_getter || !has_this) ? argument.text
                                                                                   : "...";
            push(member_of(object, use, call_text(name, is_getter, arguments)));
        }
    }

    void branch(const il::Instruction& instruction, const IlOpcode& known) {
        const Expression tested = known.pops > 0 ? pop() : Expression();
        if (known.pops == 2) {
            pop();
        }
        for (const uint32_t target : jump_targets(instruction)) {
            at_targets_[target] =
                known.name.starts_with("leave") ? std::vector<Expression>() : stack_;
        }
        if (known.name.starts_with("brfalse")) {
            checked_.insert(tested.text);
        } else if (known.name.starts_with("brtrue") && !stack_.empty() &&
                   stack_.back().text == tested.text && !instruction.operand.empty()) {
            at_targets_[jump_targets(instruction)[0]].back().may_be_null = false;
        }
    }

    void other(const il::Instruction& instruction, const IlOpcode& known) {
        const std::string_view name = known.name;
        if (known.pops == IlOpcode::kBySignature) {
            return stack_.clear();
        }
        std::vector<Expression> taken(static_cast<size_t>(known.pops));
        std::generate(taken.rbegin(), taken.rend(), [&] { return pop(); });
        Expression result;
        if (contains(name, "elem") || name == "ldlen") {
            go_through(taken[0], {Use::Array});
            result = member_of(taken[0], {},
                               name == "ldlen" ? ".Length" : fmt::format("[{}]", taken[1].text));
            result.may_be_null = name != "ldelema";
        } else if (name.starts_with("unbox") || name == "throw" || name == "ldvirtftn" ||
                   name.starts_with("stind") ||
                   (name.starts_with("ldind") && name != "ldind.ref")) {
            go_through(taken[0], {});
        } else if (name == "castclass" || name == "isinst" || name == "ldind.ref" ||
                   name.starts_with("conv.")) {
            result = member_of(taken[0], {}, "");
        } else if (name == "dup") {
            push(result = taken[0]);
        } else if (const auto constant = il_constant(instruction)) {
            result = {std::to_string(*constant)};
        } else if (name == "ldnull" || name == "ldstr" || name == "newarr" || name == "box") {
            result = {
                name == "ldnull" ? "null" : "...", Expression::Root::Other, {}, name == "ldnull"};
        }
        if (known.pushes > 0) {
            push(std::move(result));
        }
    }

    AssemblyCode* code_;
    const std::vector<std::string>* arguments_;
    uint32_t offset_ = 0;
    bool goes_on_ = true;
    bool is_on_type_parameter_ = false;
    std::vector<Expression> stack_;
    std::map<uint32_t, std::vector<Expression>> at_targets_;
    std::map<uint32_t, std::string> stored_;
    std::set<std::string> checked_;
};

// Takes from `text` up to the end of the local that it is in.
std::string take_named(std::string_view& text, const std::map<uint32_t, std::string>& names) {
    std::string named;
    while (!text.empty()) {
        const char letter = text.front();
        text.remove_prefix(1);
        if (letter == kLocalEnd) {
            break;
        }
        const size_t middle = text.find(kLocalMiddle);
        if (letter != kLocalStart || middle == std::string_view::npos) {
            named += letter;
            continue;
        }
        const uint32_t number = parse_number<uint32_t>(text.substr(0, middle)).value_or(0);
        text.remove_prefix(middle + 1);
        const std::string stored = take_named(text, names);
        const auto name = names.find(number);
        named += name != names.end()                                     ? name->second
                 : stored.empty() || stored == "null" || stored == "..." ? local_label(number)
                                                                         : stored;
    }
    return named;
}

} // namespace

std::vector<Dereference> find_dereferences(AssemblyCode& code, uint32_t method,
                                           const std::vector<std::string>& arguments) {
    const std::vector<uint8_t> instructions = code.il_of(method);
    ExpressionStack stack(code, arguments);
    il::for_each_instruction(instructions, [&](const il::Instruction& each) { stack.step(each); });
    return std::move(stack.found);
}

std::string with_local_names(std::string_view text, const std::map<uint32_t, std::string>& names) {
    return take_named(text, names);
}

} // namespace clrscope::symbols
