#include "inspect/dump/inspector.h"
#include "inspect/dump/methods.h"
#include "support/text.h"
#include "symbols/metadata_text.h"

namespace clrscope::inspect {
namespace {

using process::IlSource;
using process::MethodIl;
using symbols::IlOperand;
using symbols::IlToken;

IlToken declared_token(Dac& dac, Address module, uint32_t token) {
    const clr::Metadata* metadata = dac.metadata_of(module);
    return metadata != nullptr ? symbols::MetadataText(dac.memory(), *metadata).token(token)
                               : IlToken();
}

// A chain of tables by row. The DAC tells the first table, and the module has the head of the
// chain.
Address in_member_map(Dac& dac, Address module, uint32_t row) {
    struct Link {
        Address next, table;
        uint32_t count;
    };
    constexpr Address kModuleSize = 4096;
    Memory& memory = dac.memory();
    const auto data = dac.module_data(module);
    const Address first = data ? data->maps[abi::ModuleData::kMemberRefMap] : 0;
    for (Address at = module; first != 0 && at < module + kModuleSize; at += sizeof at) {
        auto link = memory.get<Link>(at);
        if (!link || link->table != first) {
            continue;
        }
        for (; link && link->count != 0 && row >= link->count;
             link = memory.get<Link>(link->next)) {
            row -= link->count;
        }
        return link && row < link->count
                   ? memory.get<Address>(link->table + row * sizeof at).value_or(0)
                   : 0;
    }
    return 0;
}

// What a profiler or Reflection.Emit has added is not in the metadata that can be read. The runtime
// remembers the types and members that compiled code has used.
IlToken added_token(Dac& dac, Address module, uint32_t token) {
    constexpr Address kIsField = 2;
    IlToken found;
    if (clr::table_of(token) == clr::Table::MemberRef) {
        const Address member = in_member_map(dac, module, clr::row_of(token));
        found = (member & kIsField) != 0 ? field_token(dac, member & ~kIsField)
                                         : method_token(dac, member);
    } else if (clr::table_of(token) == clr::Table::TypeRef) {
        found = {IlOperand::Type, dac.type_name(dac.resolve_token(module, token))};
    }
    return found.text.empty() ? IlToken{IlOperand::Member} : found;
}

// The IL of a method that the runtime suspends returns its result, and not a task.
std::optional<symbols::CallShape> shape_of_body(const clr::Metadata* metadata, uint32_t token,
                                                const IlToken& own) {
    constexpr size_t kImplementationColumn = 1;
    constexpr uint32_t kAsync = 0x2000;
    std::optional<symbols::CallShape> shape = own.shape;
    if (shape && metadata != nullptr &&
        (metadata->cell(clr::Table::MethodDef, clr::row_of(token), kImplementationColumn) &
         kAsync) != 0) {
        const std::string_view text =
            std::string_view(own.text).substr(shape->has_this ? own.text.find(' ') + 1 : 0);
        shape->returns = shape->returns && !text.starts_with("System.Threading.Tasks.Task ") &&
                         !text.starts_with("System.Threading.Tasks.ValueTask ");
    }
    return shape;
}

MethodIl read_declared(Dac& dac, const process::Frame& frame) {
    MethodIl method;
    method.method = frame;
    const clr::Metadata* metadata = dac.metadata_of(frame.module);
    const Address changed = dac.changed_il(dac.resolve_token(frame.module, frame.token));
    method.source = changed == 0          ? IlSource::Assembly
                    : metadata != nullptr ? IlSource::Profiler
                                          : IlSource::Dynamic;
    const IlToken own = declared_token(dac, frame.module, frame.token);
    method.signature = own.text;
    const auto stored =
        changed != 0 ? stored_il_at(dac, changed) : declared_il(dac, frame.module, frame.token);
    clr::MethodBody body;
    if (!body.read(stored)) {
        const bool has_none =
            changed == 0 && metadata != nullptr &&
            metadata->cell(clr::Table::MethodDef, clr::row_of(frame.token), 0) == 0;
        method.lack =
            has_none ? "It has no IL: it is abstract, or the runtime or a library implements it."
            : stored.empty() ? "Its IL is not in the memory that can be read."
                             : "The header of its IL is invalid.";
        return method;
    }
    const auto locals = metadata != nullptr
                            ? symbols::MetadataText(dac.memory(), *metadata).locals(body.locals)
                            : std::nullopt;
    method.locals = locals.value_or(std::vector<std::string>());
    method.listing = symbols::list_il(
        {body.code, body.clauses, shape_of_body(metadata, frame.token, own),
         locals ? std::optional(locals->size()) : std::nullopt, [&](uint32_t token) {
             IlToken found = declared_token(dac, frame.module, token);
             return found.kind != IlOperand::None || changed == 0
                        ? found
                        : added_token(dac, frame.module, token);
         }});
    return method;
}

} // namespace

IlToken method_token(Dac& dac, Address method) {
    const auto data = method != 0 ? dac.method_data(method) : std::nullopt;
    IlToken token = data ? declared_token(dac, data->module, data->token) : IlToken();
    return token.kind == IlOperand::Method
               ? token
               : IlToken{IlOperand::Method, data ? dac.method_name(method) : ""};
}

IlToken field_token(Dac& dac, Address field) {
    const auto data = dac.field_data(field);
    return {IlOperand::Field, data ? declared_token(dac, data->module, data->token).text : ""};
}

process::Matches<MethodIl> read_il(Inspector& inspector, const std::string& subject, size_t most) {
    Dac& dac = inspector.dac;
    std::vector<process::Frame> declared;
    std::vector<Object> dynamic;
    if (const auto address = parse_address(subject)) {
        const auto method = dac.method_at(*address);
        if (const auto data = method ? dac.method_data(*method) : std::nullopt;
            data && data->is_dynamic == 0) {
            declared.push_back(inspector.code.frame_at(*address));
        } else if (const Object resolver = inspector.objects.at(data ? data->dynamic_method
                                                                     : 0)[bcl::kMethodResolver]) {
            dynamic.push_back(resolver);
        }
    } else if (dynamic = find_dynamic_methods(inspector, subject); !inspector.known.heap) {
        declared = find_methods(dac, subject);
    }
    process::Matches<MethodIl> matches{{}, declared.size() + dynamic.size()};
    for (size_t index = 0; index < std::min(most, matches.count); ++index) {
        matches.shown.push_back(index < declared.size()
                                    ? read_declared(dac, declared[index])
                                    : read_dynamic_il(inspector, dynamic[index - declared.size()]));
    }
    return matches;
}

} // namespace clrscope::inspect
