#pragma once

#include "clr/profiler_info.h"
#include "clr/signatures.h"

namespace clrscope::clr {

// Adds to a loaded module the rows that new IL refers to. A token is zero on failure, and so is one
// that is made from such a token.
class MetadataEditor {
public:
    // It takes over an IMetaDataEmit.
    explicit MetadataEditor(ComPointer emit) : emit_(emit) {}
    explicit operator bool() const { return static_cast<bool>(emit_); }

    Token signature(Bytes signature) const;
    Token core_library() const;
    Token type(Token assembly, const char16_t* name) const;
    Token instantiation(Bytes signature) const;
    Token member(Token type, const char16_t* name, Bytes signature) const;
    Token text(std::u16string_view text) const;

    struct Method {
        Token owner = 0;
        bool has_object = false; // its `this` is one
        Bytes result;            // that its IL returns; empty for void
        std::array<char16_t, 448> text{u'.'};

        std::u16string_view dot_and_name() const { return text.data(); }
    };
    std::optional<Method> method(Token token) const;

    struct Locals {
        Token token = 0;
        uint16_t added = 0; // the first, which one for the method's result follows
        bool has_result = false;
    };
    Locals with_more_locals(Token token, Token old_locals, element::Element first) const;

private:
    OwnedComPointer emit_;
};

// As a signature names a type definition or a reference.
void write_type_token(ByteWriter& out, Token type);

} // namespace clrscope::clr
