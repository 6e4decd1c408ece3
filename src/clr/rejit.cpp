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

bool add_tokens(const OwnedComPointer& emit, Token method, Token old_locals,
                HookedBody::Hooks& hooks) {
    const OwnedComPointer import(emit.query(kIMetaDataImport));
    const uint8_t* signature = nullptr;
    uint32_t size = 0;
    if (!import || !succeeded(import.call(kGetMethodProps, method, nullptr, nullptr, 0U, nullptr,
                                          nullptr, &signature, &size, nullptr, nullptr))) {
        return false;
    }
    const auto result = return_type_of({signature, size});
    size = 0;
    if (!result || (row_of(old_locals) != 0 &&
                    !succeeded(import.call(kGetSigFromToken, old_locals, &signature, &size)))) {
        return false;
    }
    ByteWriter locals;
    const auto ticket = add_locals({signature, size}, *result, locals);
    if (!ticket) {
        return false;
    }
    hooks.ticket = *ticket;
    hooks.has_result = !result->empty();
    hooks.locals = token_of(emit, locals.bytes());
    hooks.enter_signature = token_of(emit, kLongFromLong);
    hooks.leave_signature = token_of(emit, kVoidFromLong);
    return hooks.locals != 0 && hooks.enter_signature != 0 && hooks.leave_signature != 0;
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

bool Rejit::give_hooked_body(ModuleId module, Token method, HookedBody::Hooks hooks,
                             ComPointer control) const {
    MethodBody original;
    void* opened = nullptr;
    hooks.method = method;
    if (!read_body(module, method, original) ||
        !succeeded(info_.call(kGetModuleMetaData, module, kForWriting, &kIMetaDataEmit, &opened)) ||
        opened == nullptr ||
        !add_tokens(OwnedComPointer(ComPointer(opened)), method, original.locals, hooks)) {
        return false;
    }
    HookedBody body(hooks);
    // The map keeps the lines right, in the program's own stack traces too.
    return body.rewrite(original) &&
           succeeded(control.call(kSetIlFunctionBody, static_cast<uint32_t>(body.stored().size()),
                                  body.stored().data())) &&
           succeeded(control.call(kSetIlInstrumentedCodeMap,
                                  static_cast<uint32_t>(body.moves().size()), body.moves().data()));
}

} // namespace clrscope::clr
