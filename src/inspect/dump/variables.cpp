// The arguments and the locals of frames.

#include "clr/method_body.h"
#include "clr/name_source.h"
#include "clr/signatures.h"
#include "inspect/dump/inspector.h"
#include "inspect/dump/methods.h"
#include "symbols/declared_variables.h"
#include "symbols/il_opcodes.h"

#include "clr/bcl/holders.h"
#include "clr/names.h"
#include "support/text.h"
#include "symbols/reflection_names.h"
#include <fmt/format.h>

namespace clrscope::inspect {
namespace {

using heap::FieldKind;
using heap::Place;
using process::FrameVariable;
using symbols::DeclaredVariable;

bool is_closure(std::string_view type) {
    return type.find(clr::bcl::kOfClosure) != std::string_view::npos;
}

// Of a closure or a state machine, whose fields are variables of the source.
bool has_generated_class(const clr::Metadata& metadata, uint32_t method) {
    const clr::TableNames names(metadata);
    clr::Name name;
    const uint32_t type = names.method(method, name);
    return names.type(type, name) != 0 && name.view().starts_with('<');
}

// As `plain_arguments` gives them, from "ref KeyValuePair<string, int>" or "int?".
std::string declared_arguments(std::string type) {
    type = type.ends_with('?') ? type.substr(type.starts_with("ref ") ? 4 : 0)
                               : type.substr(std::min(type.find('<'), type.size()));
    std::ranges::replace_if(
        type, [](char letter) { return contains("<>,[]?", {&letter, 1}); }, ' ');
    std::string text;
    for (const std::string& word : split(type, ' ')) {
        const std::string_view name = symbols::without_keyword(word);
        text += word.empty() ? "" : fmt::format("{} ", name.substr(clr::namespace_size(name)));
    }
    return text;
}

class FrameReader {
public:
    FrameReader(Inspector& inspector, const unwind::Registers& registers, heap::Extent extent)
        : inspector_(&inspector), values_(&inspector.values), registers_(&registers),
          extent_(extent) {}

    std::vector<FrameVariable> read(uint32_t os_id, const process::Frame& frame,
                                    const clr::Metadata& metadata) {
        Dac& dac = inspector_->dac;
        std::vector<DeclaredVariable> declared =
            symbols::arguments_of(dac.memory(), metadata, frame.token);
        const size_t arguments = declared.size();
        const std::vector<uint8_t> stored = declared_il(dac, frame.module, frame.token);
        if (clr::MethodBody body; body.read(stored)) {
            std::ranges::move(symbols::locals_of(dac.memory(), metadata, frame.token, body.locals),
                              std::back_inserter(declared));
        }
        // The runtime takes the end of a variable's life for a part of it.
        std::vector<VariableHome> homes =
            frame.is_inlined
                ? std::vector<VariableHome>()
                : dac.variables_at(os_id, frame.address + (registers_->after_call ? 0 : 1),
                                   registers_->sp(), registers_->values[unwind::kFp]);
        homes.resize(declared.size());
        for (size_t index = 0; index < declared.size(); ++index) {
            const DeclaredVariable& each = declared[index];
            const Place place =
                each.name == "this" ? this_of(frame, homes[index]) : value_of(each, homes[index]);
            const size_t before = found_.size();
            if (place && (each.name == "this" ? has_generated_class(metadata, frame.token)
                                              : is_closure(each.type))) {
                add_captured(place);
            } else if (index < arguments) {
                add(each.name.empty() ? fmt::format("A_{}", index) : each.name, each.type, place,
                    FrameVariable::Argument);
            } else {
                const auto number = static_cast<uint32_t>(index - arguments);
                add(symbols::local_label(number), each.type, place, FrameVariable::Temporary)
                    .number = number;
            }
            if (!place && !place.is_null() && found_.size() > before) {
                found_.back().value.text = word_of(homes[index]) ? "(its value cannot be read)"
                                                                 : "(the JIT has not kept it here)";
            }
        }
        return std::move(found_);
    }

private:
    FrameVariable& add(std::string name, const std::string& type, const Place& place,
                       FrameVariable::Role role) {
        FrameVariable& added =
            found_.emplace_back(FrameVariable{describe(std::move(name), place, extent_), role});
        added.value.type = added.value.type.empty() ? type : added.value.type;
        return added;
    }

    // The fields that have no name in the source are the compiler's own, or further closures.
    void add_captured(const Place& holder, unsigned depth = 0) {
        constexpr unsigned kDeepestClosure = 8;
        for (const auto& [name, field] : holder.fields()) {
            if (name.find('<') == std::string_view::npos) {
                // A closure has the copy of a parameter that the method goes on with.
                std::erase_if(found_, [depth, name = name](const FrameVariable& each) {
                    return depth > 0 && each.value.name == name;
                });
                add(std::string(name), "", field, FrameVariable::Local);
            } else if (is_closure(field.type_name()) && depth < kDeepestClosure) {
                add_captured(field, depth + 1);
            }
        }
    }

    std::optional<uint64_t> word_of(const VariableHome& home) const {
        if (home.address != 0) {
            return inspector_->dac.memory().get<uint64_t>(home.address);
        }
        return home.number && *home.number < unwind::kRegisterCount && registers_->has(*home.number)
                   ? std::optional(registers_->values[*home.number])
                   : std::nullopt;
    }

    Place this_of(const process::Frame& frame, const VariableHome& home) {
        const auto body = inspector_->code.body_at(frame.address);
        const auto method = body ? inspector_->dac.method_data(body->method) : std::nullopt;
        const heap::Type* box = method ? values_->box_of_struct(method->type) : nullptr;
        const auto word = word_of(home);
        return box != nullptr && word ? Place::in_memory(*values_, *box, *word)
                                      : Place::object(*values_, word);
    }

    // Null if its type is not loaded.
    const heap::Type* box_for(const DeclaredVariable& declared, const VariableHome& home) {
        namespace element = clr::element;
        const auto of_kind = [&](FieldKind kind) {
            return &boxes_.emplace_back(heap::box_of(kind));
        };
        // The runtime gives this name to a type that it cannot find too.
        const auto told = home.type != "System.UInt64"
                              ? symbols::parse_reflection_name(trimmed(home.type, "&"))
                              : std::nullopt;
        switch (declared.element) {
        case element::ValueType:
            return values_->box_of_struct(declared.struct_names,
                                          told ? plain_arguments(*told)
                                               : declared_arguments(declared.type));
        case element::TypeParameter:
        case element::MethodParameter:
            if (home.type.empty() || home.type.starts_with(clr::kSharedType)) {
                return of_kind(FieldKind::Reference);
            }
            return told ? values_->box_of_struct(told->names, plain_arguments(*told)) : nullptr;
        case element::String:
        case element::Class:
        case element::Object:
        case element::Array:
        case element::Vector:
            return of_kind(FieldKind::Reference);
        default:
            return of_kind(kind_of_element(declared.element));
        }
    }

    Place value_of(const DeclaredVariable& declared, const VariableHome& home) {
        const auto word = word_of(home);
        const heap::Type* box = word ? box_for(declared, home) : nullptr;
        if (!word || box == nullptr) {
            return {};
        }
        if (declared.is_by_reference) {
            return *word != 0 ? Place::in_memory(*values_, *box, *word)
                              : Place::object(*values_, 0);
        }
        return home.address != 0 ? Place::in_memory(*values_, *box, home.address)
                                 : Place::in_word(*values_, *box, *word);
    }

    Inspector* inspector_;
    RuntimeValues* values_;
    const unwind::Registers* registers_;
    heap::Extent extent_;
    std::deque<heap::Type> boxes_;
    std::vector<FrameVariable> found_;
};

} // namespace

std::vector<process::FrameVariables> read_variables(Inspector& inspector,
                                                    const process::Thread& thread, size_t most,
                                                    heap::Extent extent) {
    const FrameRegisters all = read_frame_registers(inspector, thread.os_id);
    std::vector<process::FrameVariables> found;
    for (size_t index = 0; index < thread.frames.size() && found.size() < most; ++index) {
        const process::Frame& frame = thread.frames[index];
        if (frame.kind != process::FrameKind::Managed) {
            continue;
        }
        found.push_back({thread.os_id, index, {}});
        const clr::Metadata* metadata =
            frame.token != 0 ? inspector.dac.metadata_of(frame.module) : nullptr;
        const auto registers = all.find({frame.stack_pointer, frame.address});
        if (metadata != nullptr && registers != all.end() && registers->second.has(unwind::kFp)) {
            found.back().variables = FrameReader(inspector, registers->second, extent)
                                         .read(thread.os_id, frame, *metadata);
        }
    }
    return found;
}

} // namespace clrscope::inspect
