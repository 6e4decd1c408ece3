#include "clr/rejit.h"

#include "clr/metadata.h"
#include "clr/metadata_editor.h"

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
// ICorProfilerFunctionControl
constexpr size_t kSetIlFunctionBody = 4;
constexpr size_t kSetIlInstrumentedCodeMap = 5;

Token reference_to_get_hash_code(const MetadataEditor& editor, Token scope) {
    return editor.member(editor.type(scope, u"System.Runtime.CompilerServices.RuntimeHelpers"),
                         u"GetHashCode", kIntFromObject);
}

// False if the module does not take them.
bool add_test_tokens(const MetadataEditor& editor, Token method, std::u16string_view prefix,
                     TestBody::Marks& marks) {
    using namespace element;
    constexpr uint8_t kOfInstance = 0x20;
    const Token library = editor.core_library();
    const auto of_library = [&](const char16_t* name) { return editor.type(library, name); };
    // Each of its parts is some bytes and then a type, if that is not zero.
    ByteWriter buffer;
    using Part = std::pair<std::initializer_list<uint8_t>, Token>;
    const auto signature = [&](std::initializer_list<Part> parts) {
        buffer.clear();
        for (const auto& [bytes, token] : parts) {
            buffer.raw(bytes);
            if (token != 0) {
                write_type_token(buffer, token);
            }
        }
        return buffer.bytes();
    };
    const Token local = editor.instantiation(
        signature({{{Instantiation, Class}, of_library(u"System.Threading.AsyncLocal`1")},
                   {{1, Object}, 0}}));
    marks.new_local = editor.member(local, u".ctor", std::array<uint8_t, 3>{kOfInstance, 0, Void});
    marks.set_value = editor.member(local, u"set_Value",
                                    std::array<uint8_t, 5>{kOfInstance, 1, Void, TypeParameter, 0});
    marks.concat = editor.member(of_library(u"System.String"), u"Concat",
                                 std::array<uint8_t, 6>{0, 3, String, Object, Object, Object});
    const auto facts = editor.method(method);
    if (!facts) {
        return false;
    }
    const Token type = of_library(u"System.Type");
    marks.own_class = facts->has_object ? 0 : facts->owner;
    marks.get_type =
        facts->has_object
            ? editor.member(of_library(u"System.Object"), u"GetType",
                            signature({{{kOfInstance, 0, Class}, type}}))
            : editor.member(type, u"GetTypeFromHandle",
                            signature({{{0, 1, Class}, type},
                                       {{ValueType}, of_library(u"System.RuntimeTypeHandle")}}));
    marks.prefix = editor.text(prefix);
    marks.suffix = editor.text(facts->dot_and_name());
    return std::ranges::count(std::array{marks.new_local, marks.set_value, marks.concat,
                                         marks.get_type, marks.prefix, marks.suffix},
                              0U) == 0;
}

// It may be a task, or stand for other work that goes on.
bool may_go_on(Bytes result) {
    return !result.empty() && result[0] > element::String;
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
    const MetadataEditor editor(open_for_writing(module));
    if (!editor || !read_body(module, method, original)) {
        return false;
    }
    const auto locals = editor.with_more_locals(method, original.locals, element::Long);
    hooks.method = method;
    hooks.locals = locals.token;
    hooks.ticket = locals.added;
    hooks.has_result = locals.has_result;
    hooks.enter_signature = editor.signature(kLongFromLong);
    hooks.leave_signature = editor.signature(kVoidFromLong);
    HookedBody body(hooks);
    return hooks.locals != 0 && hooks.enter_signature != 0 && hooks.leave_signature != 0 &&
           body.rewrite(original) && give(body, control);
}

bool Rejit::give_probed_body(ModuleId module, Token method, ProbedBody::Probe probe, Token scope,
                             ComPointer control) const {
    MethodBody original;
    const MetadataEditor editor(open_for_writing(module));
    if (!editor || !read_body(module, method, original)) {
        return false;
    }
    if (probe.needs_try_block()) {
        const auto locals = editor.with_more_locals(method, original.locals, element::Long);
        probe.locals = locals.token;
        probe.result = static_cast<uint16_t>(locals.has_result ? locals.added + 1 : 0);
    }
    probe.signature = editor.signature(kVoidFromMarkHashAndText);
    probe.get_hash_code =
        probe.get_id != 0 ? probe.get_id : reference_to_get_hash_code(editor, scope);
    ProbedBody body(probe);
    return (probe.locals != 0 || !probe.needs_try_block()) && probe.signature != 0 &&
           probe.get_hash_code != 0 && body.rewrite(original) && give(body, control);
}

bool Rejit::give_test_body(ModuleId module, Token method, TestBody::Marks marks,
                           const TestNaming& naming, ComPointer control) const {
    constexpr std::array<uint8_t, 4> kNativeVoidFromLong{0x01, 1, element::Void, element::Long};
    MethodBody original;
    const MetadataEditor editor(open_for_writing(module));
    if (!editor || !read_body(module, method, original)) {
        return false;
    }
    marks.signature = editor.signature(kNativeVoidFromLong);
    if (!marks.is_move_next) {
        const auto locals = editor.with_more_locals(method, original.locals, element::Object);
        const auto facts = editor.method(method);
        if (!facts || locals.token == 0 || !add_test_tokens(editor, method, naming.prefix, marks)) {
            return false;
        }
        marks.locals = locals.token;
        marks.local = locals.added;
        marks.has_result = locals.has_result;
        if (marks.at_end && may_go_on(facts->result)) {
            marks.at_end = naming.at_return_of_task;
        }
    }
    TestBody body(marks);
    return marks.signature != 0 && body.rewrite(original) && give(body, control);
}

} // namespace clrscope::clr
