#pragma once

#include "clr/metadata.h"
#include "clr/profiler_info.h"

namespace clrscope::clr {

// The names that one module defines.
class NameSource {
public:
    // Gives the method's name, and returns its type or zero.
    virtual Token method(Token method, Name& name) const = 0;
    // Gives the type's name with its namespace, and returns the type that encloses it or zero.
    virtual Token type(Token type, Name& name) const = 0;
    // False when the type or method has no more generic parameters.
    virtual bool generic_parameter(Token owner, uint32_t index, Name& name) const = 0;

protected:
    ~NameSource() = default;
};

// Reads the tables directly, which leaves the runtime untouched.
class TableNames final : public NameSource {
public:
    explicit TableNames(const Metadata& metadata) : metadata_(&metadata) {}

    Token method(Token method, Name& name) const override;
    // Takes type references as well as definitions.
    Token type(Token type, Name& name) const override;
    bool generic_parameter(Token owner, uint32_t index, Name& name) const override;

private:
    const Metadata* metadata_;
};

// Asks the runtime's IMetaDataImport. Opening one makes the runtime convert the module's metadata
// to a larger and slower form for good, so this is for emitted and edited modules, which have that
// form already.
class ImportNames final : public NameSource {
public:
    explicit ImportNames(ComPointer import) : import_(import) {}

    Token method(Token method, Name& name) const override;
    Token type(Token type, Name& name) const override;
    bool generic_parameter(Token, uint32_t, Name&) const override { return false; }

private:
    OwnedComPointer import_;
};

} // namespace clrscope::clr
