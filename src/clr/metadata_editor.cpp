#include "clr/metadata_editor.h"

#include "clr/metadata.h"

namespace clrscope::clr {
namespace {

constexpr Guid kIMetaDataAssemblyEmit = guid(0x211EF15B, 0x5317, 0x4438, 0xB196'DEC87B887693);

// IMetaDataImport
constexpr size_t kGetTypeDefProps = 12;
constexpr size_t kGetTypeRefProps = 14;
constexpr size_t kGetMethodProps = 30;
constexpr size_t kGetSigFromToken = 41;
// IMetaDataEmit
constexpr size_t kDefineTypeRefByName = 12;
constexpr size_t kDefineMemberRef = 14;
constexpr size_t kGetTokenFromSig = 23;
constexpr size_t kGetTokenFromTypeSpec = 26;
constexpr size_t kDefineUserString = 28;
// IMetaDataAssemblyEmit
constexpr size_t kDefineAssemblyRef = 4;

// ASSEMBLYMETADATA. With the version zero, any is accepted.
struct AssemblyFacts {
    std::array<uint16_t, 4> version{};
    std::array<uint64_t, 6> locale_and_platforms{};
};

uint32_t size_of(auto items) {
    return static_cast<uint32_t>(items.size());
}

// The method's last parameter receives it.
template <class... Arguments>
Token made_by(ComPointer object, size_t slot, Arguments... arguments) {
    Token token = 0;
    return succeeded(object.call(slot, arguments..., &token)) ? token : 0;
}

bool is_struct(ComPointer import, Token type) {
    const Token base = made_by(import, kGetTypeDefProps, type, nullptr, 0U, nullptr, nullptr);
    std::array<char16_t, 32> name{};
    return table_of(base) == Table::TypeRef &&
           succeeded(import.call(kGetTypeRefProps, base, &type, name.data(),
                                 static_cast<uint32_t>(name.size() - 1), nullptr)) &&
           std::u16string_view(name.data()) == u"System.ValueType";
}

} // namespace

Token MetadataEditor::signature(Bytes signature) const {
    return made_by(emit_, kGetTokenFromSig, signature.data(), size_of(signature));
}

Token MetadataEditor::core_library() const {
    const OwnedComPointer assemblies(emit_.query(kIMetaDataAssemblyEmit));
    const AssemblyFacts facts;
    return assemblies ? made_by(assemblies, kDefineAssemblyRef, nullptr, 0U,
                                u"System.Private.CoreLib", &facts, nullptr, 0U, 0U)
                      : 0;
}

Token MetadataEditor::type(Token assembly, const char16_t* name) const {
    return assembly != 0 ? made_by(emit_, kDefineTypeRefByName, assembly, name) : 0;
}

Token MetadataEditor::instantiation(Bytes signature) const {
    return made_by(emit_, kGetTokenFromTypeSpec, signature.data(), size_of(signature));
}

Token MetadataEditor::member(Token type, const char16_t* name, Bytes signature) const {
    return type != 0
               ? made_by(emit_, kDefineMemberRef, type, name, signature.data(), size_of(signature))
               : 0;
}

Token MetadataEditor::text(std::u16string_view text) const {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): its size follows
    return made_by(emit_, kDefineUserString, text.data(), size_of(text));
}

std::optional<MetadataEditor::Method> MetadataEditor::method(Token token) const {
    const OwnedComPointer import(emit_.query(kIMetaDataImport));
    Method facts;
    const uint8_t* signature = nullptr;
    uint32_t size = 0;
    uint32_t flags = 0;
    if (!import || !succeeded(import.call(kGetMethodProps, token, &facts.owner, &facts.text[1],
                                          static_cast<uint32_t>(facts.text.size() - 2), nullptr,
                                          nullptr, &signature, &size, nullptr, &flags))) {
        return std::nullopt;
    }
    const auto result = return_type_of({signature, size});
    if (!result) {
        return std::nullopt;
    }
    facts.result = (flags & kRuntimeAsync) != 0 ? result_of_task(*result) : *result;
    facts.has_object =
        shape_of_method({signature, size}).has_this && !is_struct(import, facts.owner);
    return facts;
}

MetadataEditor::Locals MetadataEditor::with_more_locals(Token token, Token old_locals,
                                                        element::Element first) const {
    const OwnedComPointer import(emit_.query(kIMetaDataImport));
    const auto facts = method(token);
    const uint8_t* old = nullptr;
    uint32_t size = 0;
    if (!facts || (row_of(old_locals) != 0 &&
                   !succeeded(import.call(kGetSigFromToken, old_locals, &old, &size)))) {
        return {};
    }
    ByteWriter locals;
    const auto added = add_locals({old, size}, facts->result, locals, first);
    return added ? Locals{signature(locals.bytes()), *added, !facts->result.empty()} : Locals{};
}

void write_type_token(ByteWriter& out, Token type) {
    write_compressed(out, (row_of(type) << 2U) | (table_of(type) == Table::TypeRef ? 1U : 0U));
}

} // namespace clrscope::clr
