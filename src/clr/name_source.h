#pragma once

#include "clr/metadata.h"
#include "clr/profiler_info.h"

namespace clrscope::clr {

// The names that one module defines. It reads the tables directly, which leaves the runtime
// untouched.
class TableNames {
public:
    explicit TableNames(const Metadata& metadata) : metadata_(&metadata) {}

    // Gives the method's name, and returns its type or zero.
    Token method(Token method, Name& name) const;
    // Gives the type's name with its namespace, and returns the type that encloses it or zero. It
    // takes type references as well as definitions.
    Token type(Token type, Name& name) const;
    // False when the type or method has no more generic parameters.
    bool generic_parameter(Token owner, uint32_t index, Name& name) const;

private:
    const Metadata* metadata_;
};

// The same from the runtime's IMetaDataImport. Opening one makes the runtime convert the module's
// metadata to a larger and slower form for good, so this is for emitted and edited modules, which
// have that form already.
class ImportNames {
public:
    explicit ImportNames(ComPointer import) : import_(import) {}

    Token method(Token method, Name& name) const;
    Token type(Token type, Name& name) const;
    bool generic_parameter(Token, uint32_t, Name&) const { return false; }

private:
    OwnedComPointer import_;
};

} // namespace clrscope::clr
