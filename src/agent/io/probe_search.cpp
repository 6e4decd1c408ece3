#include "agent/io/probe_search.h"

#include "clr/name_source.h"
#include "clr/names.h"
#include "clr/signatures.h"
#include <bit>

namespace clrscope::agent {
namespace {

using clr::Table;
using clr::Token;
using clr::bcl::ProbedMethod;
using clr::bcl::Probing;

// By the first of two names that `find` knows.
Token by_either(std::string_view names, const auto& find) {
    const size_t bar = names.find('|');
    const Token token = find(names.substr(0, bar));
    return token != 0 || bar == std::string_view::npos ? token : find(clr::part_of(names, bar + 1));
}

class ProbeSearch {
public:
    ProbeSearch(Memory& memory, const clr::Metadata& metadata, Vec<FoundProbe>& out)
        : memory_(&memory), metadata_(&metadata), out_(&out), scope_(scope_of_object()) {}

    bool add(const ProbedMethod& wanted) {
        const Token type = by_either(wanted.type, [&](auto name) { return type_named(name); });
        const Token subject = wanted.subject.empty() ? type : type_named(wanted.subject);
        clr::ProbedBody::Probe probe = marks_of(wanted);
        probe.text = by_either(
            wanted.text, [&](auto name) { return member(subject, name, clr::element::String); });
        probe.key = member(subject, wanted.key, clr::element::Class);
        if (wanted.io == wire::Io::Await) {
            probe.get_id = member(type_named(clr::bcl::class_name(clr::bcl::Role::Task)), "Id",
                                  clr::element::Int);
        }
        if ((scope_ == 0 && probe.get_id == 0) || type == 0 || subject == 0 ||
            (probe.text == 0) != wanted.text.empty() || (probe.key == 0) != wanted.key.empty()) {
            return false;
        }
        const size_t before = out_->size();
        if (wanted.how == Probing::Async || wanted.how == Probing::Closes) {
            add_state_machines(type, wanted.name, probe);
        }
        if (out_->size() == before) {
            add_methods(type, subject, wanted, probe);
        }
        return out_->size() != before;
    }

private:
    static clr::ProbedBody::Probe marks_of(const ProbedMethod& wanted) {
        using enum wire::IoStep;
        const auto mark = [&](bool is_start, wire::IoStep step) {
            return std::bit_cast<uint64_t>(ProbeMark{wanted.io, wanted.client, is_start, step});
        };
        clr::ProbedBody::Probe probe;
        probe.at_start =
            mark(wanted.how <= Probing::Starts, wanted.how == Probing::Closes ? Closed : Succeeded);
        if (wanted.how == Probing::Async || wanted.how == Probing::Blocking) {
            probe.at_success = mark(false, Succeeded);
            probe.at_failure = mark(false, Failed);
        }
        probe.argument = wanted.subject.empty() ? 0 : 1;
        return probe;
    }

    Token scope_of_object() const {
        constexpr uint32_t kIsAssembly = 2;
        for (uint32_t row = 1; row <= metadata_->rows(Table::TypeRef); ++row) {
            clr::Name space;
            clr::Name name;
            metadata_->string(metadata_->cell(Table::TypeRef, row, 1), name);
            metadata_->string(metadata_->cell(Table::TypeRef, row, 2), space);
            const uint32_t scope = metadata_->cell(Table::TypeRef, row, 0);
            if (space.view() == "System" && name.view() == "Object" && scope % 4 == kIsAssembly) {
                return clr::make_token(Table::AssemblyRef, scope / 4);
            }
        }
        return 0;
    }

    Token type_named(std::string_view wanted) const {
        clr::Name name;
        for (uint32_t row = 1; row <= metadata_->rows(Table::TypeDef); ++row) {
            const Token type = clr::make_token(Table::TypeDef, row);
            clr::TableNames(*metadata_).type(type, name);
            if (name.view() == wanted) {
                return type;
            }
        }
        return 0;
    }

    // It lasts until the next call.
    Bytes signature_of(Token token) {
        const size_t column = clr::table_of(token) == Table::Field ? 2 : 4;
        const clr::Region blob =
            metadata_->blob(metadata_->cell(clr::table_of(token), clr::row_of(token), column));
        const size_t size = std::min<size_t>(blob.size, signature_.size());
        return memory_->read(blob.address, signature_.data(), size) ? Bytes(signature_).first(size)
                                                                    : Bytes();
    }

    // An instance field or getter whose type starts with this element.
    Token member(Token type, std::string_view name, uint8_t element) {
        constexpr uint32_t kStaticField = 0x10;
        if (type == 0 || name.empty()) {
            return 0;
        }
        if (const Token field = metadata_->find_member(type, Table::Field, name)) {
            const Bytes signature = signature_of(field);
            const bool is_static =
                (metadata_->cell(Table::Field, clr::row_of(field), 0) & kStaticField) != 0;
            return !is_static && signature.size() > 1 && signature[1] == element ? field : 0;
        }
        const Token getter = metadata_->find_member(type, Table::MethodDef,
                                                    clr::Name().append("get_").append(name).view());
        const auto shape =
            getter != 0 ? clr::shape_of_method(signature_of(getter)) : clr::MethodShape{};
        return shape.has_this && shape.parameters == 0 && shape.result == element ? getter : 0;
    }

    // Also those of the method's local functions, unless they are static.
    void add_state_machines(Token type, std::string_view method, clr::ProbedBody::Probe probe) {
        clr::Name part;
        part.append("<").append(method).append(">");
        clr::Name name;
        for (uint32_t row = 1; row <= metadata_->rows(Table::TypeDef); ++row) {
            const Token machine = clr::make_token(Table::TypeDef, row);
            if (clr::TableNames(*metadata_).type(machine, name) != type ||
                name.view().find(part.view()) == std::string_view::npos) {
                continue;
            }
            probe.state = metadata_->find_member(machine, Table::Field, clr::kStateField);
            probe.owner = member(machine, clr::kThisField, clr::element::Class);
            const Token step = metadata_->find_member(machine, Table::MethodDef, "MoveNext");
            if (probe.state != 0 && probe.owner != 0 && step != 0) {
                out_->push({step, scope_, probe});
            }
        }
    }

    void add_methods(Token type, Token subject, const ProbedMethod& wanted,
                     const clr::ProbedBody::Probe& probe) {
        for (auto [row, end] = metadata_->members(clr::row_of(type), Table::MethodDef); row < end;
             ++row) {
            const Token method = clr::make_token(Table::MethodDef, row);
            if (is_wanted(method, subject, wanted)) {
                out_->push({method, scope_, probe});
            }
        }
    }

    bool is_wanted(Token method, Token subject, const ProbedMethod& wanted) {
        const clr::Name name = metadata_->name_of(method);
        const bool is_async = clr::is_runtime_async(*metadata_, clr::row_of(method));
        const bool is_local_function =
            is_async &&
            name.view().starts_with(clr::Name().append("<").append(wanted.name).append(">").view());
        if (name.view() != wanted.name && !is_local_function) {
            return false;
        }
        const clr::MethodShape shape = clr::shape_of_method(signature_of(method));
        const bool ends_transaction =
            wanted.io == wire::Io::Commit || wanted.io == wire::Io::Rollback;
        const bool fits = wanted.how == Probing::Async ? is_async
                          : wanted.how == Probing::Blocking
                              ? shape.parameters == (ends_transaction ? 0U : 1U)
                              : wanted.subject.empty() || shape.first_class == clr::row_of(subject);
        return fits && shape.has_this &&
               (is_async || clr::has_plain_il(*metadata_, clr::row_of(method)));
    }

    Memory* memory_;
    const clr::Metadata* metadata_;
    Vec<FoundProbe>* out_;
    Token scope_;
    std::array<uint8_t, 256> signature_{};
};

} // namespace

bool find_probes(Memory& memory, const clr::Metadata& metadata, clr::bcl::Client client,
                 Vec<FoundProbe>& out) {
    ProbeSearch search(memory, metadata, out);
    return metadata.rows(Table::MethodPtr) == 0 &&
           std::ranges::all_of(clr::bcl::kProbedMethods, [&](const ProbedMethod& each) {
               return each.client != client || search.add(each) || !each.is_required;
           });
}

} // namespace clrscope::agent
