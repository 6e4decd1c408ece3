#include "clr/rejit.h"

#include "clr/metadata.h"
#include "clr/signatures.h"

namespace clrscope::clr {
namespace {

constexpr Guid kIMetaDataEmit = guid(0xBA3FEE4C, 0xECB9, 0x4E41, 0x83B7'183FA41CD859);
constexpr uint32_t kForWriting = 1;
constexpr uint32_t kBlockInliningAndAskForInliners = 3;

// ICorProfilerInfo
constexpr size_t kGetModuleMetaData = 21;
constexpr size_t kGetIlFunctionBody = 22;
constexpr size_t kRequestRevert = 74;
constexpr size_t kEnumInliningMethods = 83;
constexpr size_t kRequestRejitWithInliners = 96;
// IMetaDataImport
constexpr size_t kGetMethodProps = 30;
constexpr size_t kGetSigFromToken = 41;
// IMetaDataEmit
constexpr size_t kDefineTypeRefByName = 12;
constexpr size_t kDefineMemberRef = 14;
constexpr size_t kGetTokenFromSig = 23;
// ICorProfilerFunctionControl
constexpr size_t kSetIlFunctionBody = 4;
constexpr size_t kSetIlInstrumentedCodeMap = 5;

Token token_of(const OwnedComPointer& emit, Bytes signature) {
    Token token = 0;
    return succeeded(emit.call(kGetTokenFromSig, signature.data(),
                               static_cast<uint32_t>(signature.size()), &token))
               ? token
               : 0;
}

struct Locals {
    Token token = 0;
    uint16_t added = 0; // a long, which one for the result follows
    bool has_result = false;
};

Locals with_more_locals(const OwnedComPointer& emit, Token method, Token old_locals) {
    const OwnedComPointer import(emit.query(kIMetaDataImport));
    const uint8_t* signature = nullptr;
    uint32_t size = 0;
    uint32_t flags = 0;
    if (!import || !succeeded(import.call(kGetMethodProps, method, nullptr, nullptr, 0U, nullptr,
                                          nullptr, &signature, &size, nullptr, &flags))) {
        return {};
    }
    auto result = return_type_of({signature, size});
    if (result && (flags & kRuntimeAsync) != 0) {
        result = result_of_task(*result);
    }
    size = 0;
    if (!result || (row_of(old_locals) != 0 &&
                    !succeeded(import.call(kGetSigFromToken, old_locals, &signature, &size)))) {
        return {};
    }
    ByteWriter locals;
    const auto added = add_locals({signature, size}, *result, locals);
    return added ? Locals{token_of(emit, locals.bytes()), *added, !result->empty()} : Locals{};
}

Token reference_to_get_hash_code(const OwnedComPointer& emit, Token scope) {
    Token type = 0;
    Token method = 0;
    return succeeded(emit.call(kDefineTypeRefByName, scope,
                               u"System.Runtime.CompilerServices.RuntimeHelpers", &type)) &&
                   succeeded(emit.call(kDefineMemberRef, type, u"GetHashCode",
                                       kIntFromObject.data(),
                                       static_cast<uint32_t>(kIntFromObject.size()), &method))
               ? method
               : 0;
}

// The map keeps the lines right, in the program's own stack traces too.
bool give(const IlRewriter& body, ComPointer control) {
    return succeeded(control.call(kSetIlFunctionBody, static_cast<uint32_t>(body.stored().size()),
                                  body.stored().data())) &&
           succeeded(control.call(kSetIlInstrumentedCodeMap,
                                  static_cast<uint32_t>(body.moves().size()), body.moves().data()));
}

} // namespace

bool Rejit::request(const MethodList& methods) const {
    return methods.size() == 0 ||
           succeeded(info_.call(kRequestRejitWithInliners, kBlockInliningAndAskForInliners,
                                methods.size(), methods.modules.data(), methods.tokens.data()));
}

bool Rejit::revert(const MethodList& methods) const {
    return methods.size() == 0 ||
           succeeded(info_.call(kRequestRevert, methods.size(), methods.modules.data(),
                                methods.tokens.data(), nullptr));
}

void Rejit::find_inliners(ModuleId module, ModuleId inlinee_module, Token inlinee,
                          MethodList& out) const {
    struct Method {
        ModuleId module;
        Token token;
    };
    int32_t incomplete = 0;
    void* list = nullptr;
    if (succeeded(info_.call(kEnumInliningMethods, module, inlinee_module, inlinee, &incomplete,
                             &list))) {
        for_each_listed<Method>(list,
                                [&](const Method& each) { out.add(each.module, each.token); });
    }
}

bool Rejit::read_body(ModuleId module, Token method, MethodBody& body) const {
    const uint8_t* stored = nullptr;
    uint32_t size = 0;
    return succeeded(info_.call(kGetIlFunctionBody, module, method, &stored, &size)) &&
           body.read({stored, size});
}

void Rejit::give_optimised_body(ModuleId module, Token method, ComPointer control) const {
    MethodBody body;
    if (!read_body(module, method, body)) {
        return;
    }
    ByteWriter code;
    code.raw(body.code);
    force_optimisation(code, method);
    body.code = code.bytes();
    ByteWriter stored;
    body.write(stored);
    if (code.ok() && stored.ok()) {
        control.call(kSetIlFunctionBody, static_cast<uint32_t>(stored.size()),
                     stored.bytes().data());
    }
}

ComPointer Rejit::open_for_writing(ModuleId module) const {
    void* opened = nullptr;
    return ComPointer(
        succeeded(info_.call(kGetModuleMetaData, module, kForWriting, &kIMetaDataEmit, &opened))
            ? opened
            : nullptr);
}

bool Rejit::give_hooked_body(ModuleId module, Token method, HookedBody::Hooks hooks,
                             ComPointer control) const {
    MethodBody original;
    const OwnedComPointer emit(open_for_writing(module));
    if (!emit || !read_body(module, method, original)) {
        return false;
    }
    const Locals locals = with_more_locals(emit, method, original.locals);
    hooks.method = method;
    hooks.locals = locals.token;
    hooks.ticket = locals.added;
    hooks.has_result = locals.has_result;
    hooks.enter_signature = token_of(emit, kLongFromLong);
    hooks.leave_signature = token_of(emit, kVoidFromLong);
    HookedBody body(hooks);
    return hooks.locals != 0 && hooks.enter_signature != 0 && hooks.leave_signature != 0 &&
           body.rewrite(original) && give(body, control);
}

bool Rejit::give_probed_body(ModuleId module, Token method, ProbedBody::Probe probe, Token scope,
                             ComPointer control) const {
    MethodBody original;
    const OwnedComPointer emit(open_for_writing(module));
    if (!emit || !read_body(module, method, original)) {
        return false;
    }
    if (probe.needs_try_block()) {
        const Locals locals = with_more_locals(emit, method, original.locals);
        probe.locals = locals.token;
        probe.result = static_cast<uint16_t>(locals.has_result ? locals.added + 1 : 0);
    }
    probe.signature = token_of(emit, kVoidFromMarkHashAndText);
    probe.get_hash_code =
        probe.get_id != 0 ? probe.get_id : reference_to_get_hash_code(emit, scope);
    ProbedBody body(probe);
    return (probe.locals != 0 || !probe.needs_try_block()) && probe.signature != 0 &&
           probe.get_hash_code != 0 && body.rewrite(original) && give(body, control);
}

} // namespace clrscope::clr
