#include "symbols/semaphore_uses.h"

#include "clr/bcl/blocking.h"
#include "clr/il_instructions.h"
#include "symbols/il_opcodes.h"

namespace clrscope::symbols {
namespace {

namespace il = clr::il;
using Value = std::optional<FieldChain>;

// It goes through the instructions in their order, whatever the branches are.
class Evaluation {
public:
    explicit Evaluation(AssemblyCode& code) : code_(&code) {}

    void step(const il::Instruction& instruction) {
        const IlOpcode& known = il_opcode(instruction.opcode);
        const auto token = ByteReader(instruction.operand).fixed<uint32_t>();
        if (instruction.opcode == il::Call || instruction.opcode == il::CallVirtual ||
            instruction.opcode == il::NewObject) {
            call(instruction, code_->target_of(token));
        } else if (instruction.opcode == il::LoadThis) {
            stack_.emplace_back(FieldChain{});
        } else if (instruction.opcode == il::Duplicate) {
            const Value top = pop();
            stack_.insert(stack_.end(), 2, top);
        } else if (known.name.starts_with("ldfld")) {
            stack_.push_back(through(pop(), code_->field_of(token).name));
        } else if (known.name.starts_with("ldsfld")) {
            const AssemblyCode::Target field = code_->field_of(token);
            stack_.push_back(from_static(field.owner, field.name));
        } else if (known.name.starts_with("stloc")) {
            locals_[il_variable(instruction)] = pop();
        } else if (known.name.starts_with("ldloc")) {
            stack_.push_back(locals_[il_variable(instruction)]);
        } else if (!known.goes_on || known.pops == IlOpcode::kBySignature) {
            stack_.clear();
        } else {
            replace(static_cast<size_t>(known.pops),
                    static_cast<size_t>(std::max(known.pushes, 0)));
        }
    }

    std::vector<SemaphoreUse> uses;

private:
    static Value through(Value object, std::string field) {
        if (object) {
            object->fields.push_back(std::move(field));
        }
        return object;
    }

    static Value from_static(std::string owner, std::string field) {
        std::ranges::replace(owner, '/', '.');
        return owner.empty() ? Value() : FieldChain{std::move(owner), {std::move(field)}};
    }

    Value pop() {
        Value top = stack_.empty() ? Value() : std::move(stack_.back());
        replace(1, 0);
        return top;
    }

    void replace(size_t taken, size_t unknown) {
        stack_.resize(stack_.size() - std::min(stack_.size(), taken));
        stack_.resize(stack_.size() + unknown);
    }

    void call(const il::Instruction& instruction, const AssemblyCode::Target& target) {
        constexpr std::string_view kGetter = "get_";
        if (instruction.opcode == il::NewObject) {
            return replace(target.parameters - 1, 1);
        }
        if (target.name.starts_with(kGetter) && target.parameters <= 1) {
            const std::string name = target.name.substr(kGetter.size());
            return stack_.push_back(target.parameters == 0 ? from_static(target.owner, name)
                                                           : through(pop(), name));
        }
        const bool takes = target.name.starts_with("Wait");
        if (target.owner == clr::bcl::kSemaphoreType && (takes || target.name == "Release")) {
            replace(target.parameters - 1, 0);
            uses.push_back({instruction.offset, takes, pop()});
            return replace(0, target.has_result ? 1 : 0);
        }
        replace(target.parameters, target.has_result ? 1 : 0);
    }

    AssemblyCode* code_;
    std::vector<Value> stack_;
    std::map<uint32_t, Value> locals_;
};

} // namespace

std::vector<SemaphoreUse> find_semaphore_uses(AssemblyCode& code, uint32_t method) {
    const std::vector<uint8_t> instructions = code.il_of(method);
    Evaluation evaluation(code);
    il::for_each_instruction(instructions,
                             [&](const il::Instruction& each) { evaluation.step(each); });
    return std::move(evaluation.uses);
}

} // namespace clrscope::symbols
