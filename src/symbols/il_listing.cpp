#include "symbols/il_listing.h"

#include "clr/il_instructions.h"
#include "support/text.h"

#include <fmt/format.h>

#include <map>
#include <set>

namespace clrscope::symbols {
namespace {

namespace il = clr::il;

constexpr int kUnknownDepth = -1;

int64_t signed_number(Bytes bytes) {
    ByteReader in(bytes);
    return bytes.size() == 1   ? in.fixed<int8_t>()
           : bytes.size() == 4 ? in.fixed<int32_t>()
                               : in.fixed<int64_t>();
}

uint32_t unsigned_number(Bytes bytes) {
    uint32_t number = 0;
    std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof number),
                reinterpret_cast<uint8_t*>(&number));
    return number;
}

class Lister {
public:
    explicit Lister(const IlMethod& method) : method_(&method) {}

    IlListing list() {
        listing_.size = static_cast<uint32_t>(method_->code.size());
        if (!il::for_each_instruction(method_->code,
                                      [&](const il::Instruction& each) { decode(each); })) {
            listing_.lines.back().operand.clear();
            faults_[listing_.lines.back().offset] = "the method ends inside it";
        }
        for (const auto& [offset, step] : steps_) {
            for (const int64_t target : step.targets) {
                if (!steps_.contains(target)) {
                    faults_.try_emplace(offset, "it branches to where no instruction starts");
                }
            }
        }
        std::ranges::for_each(method_->clauses, [&](const clr::Clause& each) { add_clause(each); });
        reach(0, 0, 0);
        while (!pending_.empty()) {
            follow(pending_.extract(pending_.begin()).value());
        }
        if (!faults_.empty()) {
            listing_.invalid = faults_.begin()->first;
            listing_.fault = faults_.begin()->second;
        }
        return std::move(listing_);
    }

private:
    struct Step {
        uint16_t opcode = 0;
        uint32_t end = 0;
        int pops = 0;
        int pushes = 0;
        std::vector<int64_t> targets = {};
        std::optional<int> depth = {};
    };

    void decode(const il::Instruction& instruction) {
        const IlOpcode& opcode = il_opcode(instruction.opcode);
        Step& step = steps_[instruction.offset] = {instruction.opcode, instruction.end, opcode.pops,
                                                   opcode.pushes};
        if (opcode.name.empty()) {
            faults_[instruction.offset] = "there is no such instruction";
            listing_.lines.push_back(
                {instruction.offset, fmt::format("{:#04x}", instruction.opcode), ""});
            return;
        }
        if (instruction.opcode == il::Return && method_->shape) {
            step.pops = method_->shape->returns ? 1 : 0;
        }
        listing_.lines.push_back(
            {instruction.offset, std::string(opcode.name), operand_of(instruction, opcode, step)});
    }

    std::string operand_of(const il::Instruction& instruction, const IlOpcode& opcode, Step& step) {
        const Bytes bytes = instruction.operand;
        switch (opcode.operand) {
        case IlOperand::None:
            return "";
        case IlOperand::Signed:
            return std::to_string(signed_number(bytes));
        case IlOperand::Unsigned:
            return std::to_string(unsigned_number(bytes));
        case IlOperand::Real:
            return bytes.size() == 4 ? fmt::format("{}", ByteReader(bytes).fixed<float>())
                                     : fmt::format("{}", ByteReader(bytes).fixed<double>());
        case IlOperand::Argument:
        case IlOperand::Local:
            check_variable(instruction, opcode);
            return bytes.empty() ? "" : std::to_string(unsigned_number(bytes));
        case IlOperand::Branch:
        case IlOperand::Switch:
            return add_targets(instruction, step);
        default:
            return resolve(instruction, opcode, step);
        }
    }

    void check_variable(const il::Instruction& instruction, const IlOpcode& opcode) {
        const size_t number = il_variable(instruction);
        const bool is_local = opcode.operand == IlOperand::Local;
        const auto& shape = method_->shape;
        const size_t count = is_local ? method_->local_count.value_or(SIZE_MAX)
                             : shape  ? shape->parameters + (shape->has_this ? 1 : 0)
                                      : SIZE_MAX;
        if (number >= count) {
            faults_[instruction.offset] =
                "the method has " + counted(count, is_local ? "local" : "argument");
        }
    }

    static std::string add_targets(const il::Instruction& instruction, Step& step) {
        const size_t width = std::min<size_t>(instruction.operand.size(), 4);
        std::vector<std::string> labels;
        for (ByteReader in(instruction.operand); !in.at_end();) {
            step.targets.push_back(instruction.end + signed_number(in.take(width)));
            labels.push_back(il_label(static_cast<uint32_t>(step.targets.back())));
        }
        return fmt::format("{}", fmt::join(labels, ", "));
    }

    std::string resolve(const il::Instruction& instruction, const IlOpcode& opcode, Step& step) {
        const uint32_t number = unsigned_number(instruction.operand);
        const IlToken token = method_->resolve(number);
        if (token.kind == IlOperand::None) {
            faults_[instruction.offset] = "its token stands for nothing";
        } else if (token.kind != opcode.operand && token.kind != IlOperand::Member &&
                   (opcode.operand != IlOperand::Member || token.kind == IlOperand::String)) {
            faults_[instruction.offset] = "its token is of the wrong kind";
        }
        if (const auto& shape = token.shape; shape && step.pops == IlOpcode::kBySignature) {
            const bool makes = instruction.opcode == il::NewObject;
            step.pops = static_cast<int>(shape->parameters) + (shape->has_this && !makes ? 1 : 0) +
                        (instruction.opcode == il::CallIndirect ? 1 : 0);
            step.pushes = makes || shape->returns ? 1 : 0;
        }
        return token.text.empty() ? fmt::format("{:#010x}", number) : token.text;
    }

    void add_clause(const clr::Clause& clause) {
        const bool filters = clause.flags == clr::Clause::kFilter;
        const bool catches = clause.flags == 0;
        const auto range = [](uint32_t start, uint32_t size) {
            return fmt::format("{} to {}", il_label(start), il_label(uint64_t{start} + size));
        };
        listing_.clauses.push_back(fmt::format(
            "try {} {} {}", range(clause.try_offset, clause.try_size),
            filters   ? fmt::format("filter {} handler", il_label(clause.type_or_filter))
            : catches ? fmt::format("catch {}", method_->resolve(clause.type_or_filter).text)
            : clause.flags == clr::Clause::kFault ? "fault"
                                                  : "finally",
            range(clause.handler_offset, clause.handler_size)));
        reach(clause.handler_offset, clause.handler_offset, filters || catches ? 1 : 0);
        if (filters) {
            reach(clause.type_or_filter, clause.type_or_filter, 1);
        }
    }

    void reach(int64_t from, int64_t offset, int depth) {
        const auto found = steps_.find(offset);
        if (found == steps_.end()) {
            return;
        }
        auto& known = found->second.depth;
        if (!known || (*known == kUnknownDepth && depth != kUnknownDepth)) {
            known = depth;
            pending_.insert(offset);
        } else if (depth != kUnknownDepth && depth != *known) {
            faults_.try_emplace(from, fmt::format("it comes to {} with {} on the stack, and "
                                                  "another way comes there with {}",
                                                  il_label(static_cast<uint64_t>(offset)),
                                                  counted(static_cast<uint64_t>(depth), "value"),
                                                  *known));
        }
    }

    void follow(int64_t offset) {
        const Step& step = steps_[offset];
        int depth = step.pops == IlOpcode::kBySignature ? kUnknownDepth
                                                        : step.depth.value_or(kUnknownDepth);
        if (depth != kUnknownDepth &&
            (depth < step.pops || (step.opcode == il::Return && depth > step.pops))) {
            faults_.try_emplace(
                offset, fmt::format("it takes {}, and the stack has {}",
                                    counted(static_cast<uint64_t>(step.pops), "value"), depth));
        }
        if (faults_.contains(offset)) {
            return;
        }
        depth += depth == kUnknownDepth ? 0 : step.pushes - step.pops;
        for (const int64_t target : step.targets) {
            reach(offset, target,
                  step.opcode == il::Leave || step.opcode == il::ShortLeave ? 0 : depth);
        }
        if (il_opcode(step.opcode).goes_on && step.end == listing_.size) {
            faults_.try_emplace(offset, "the method runs off its end after it");
        } else if (il_opcode(step.opcode).goes_on) {
            reach(offset, step.end, depth);
        }
    }

    const IlMethod* method_;
    IlListing listing_;
    std::map<int64_t, Step> steps_;
    std::set<int64_t> pending_;
    std::map<int64_t, std::string> faults_;
};

} // namespace

IlListing list_il(const IlMethod& method) {
    return Lister(method).list();
}

std::string il_label(uint64_t offset) {
    return fmt::format("IL_{:04x}", offset);
}

} // namespace clrscope::symbols
