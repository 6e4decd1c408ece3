#pragma once

// The columns of each metadata table (ECMA-335 II.22, and the portable PDB tables from 0x30).

#include <array>
#include <cstdint>

namespace clrscope::clr::schema {

// A column is one of these, or below 0x40 the number of the table that it indexes.
enum Column : uint8_t {
    End = 0,
    U16 = 0x40,
    U32,
    Str,
    Guid,
    Blob,
    TypeDefOrRef = 0x50,
    HasConstant,
    HasAttribute,
    HasMarshal,
    HasSecurity,
    MemberRefParent,
    HasSemantics,
    MethodDefOrRef,
    MemberForwarded,
    Implementation,
    AttributeType,
    ResolutionScope,
    TypeOrMethodDef,
    HasDebugInformation,
};

// An index into one of several tables, with the table in its low bits.
struct CodedIndex {
    unsigned tag_bits;
    uint64_t tables;
};

template <class... Numbers> constexpr uint64_t set_of(Numbers... numbers) {
    return ((uint64_t{1} << static_cast<unsigned>(numbers)) | ...);
}

constexpr uint64_t kAttributeOwners =
    set_of(0x00, 0x01, 0x02, 0x04, 0x06, 0x08, 0x09, 0x0A, 0x0E, 0x11, 0x14, 0x17, 0x1A, 0x1B, 0x20,
           0x23, 0x26, 0x27, 0x28, 0x2A, 0x2B, 0x2C);

// In the order of Column, from TypeDefOrRef.
constexpr std::array<CodedIndex, 14> kCodedIndexes{{
    {2, set_of(0x01, 0x02, 0x1B)},
    {2, set_of(0x04, 0x08, 0x17)},
    {5, kAttributeOwners},
    {1, set_of(0x04, 0x08)},
    {2, set_of(0x02, 0x06, 0x20)},
    {3, set_of(0x01, 0x02, 0x06, 0x1A, 0x1B)},
    {1, set_of(0x14, 0x17)},
    {1, set_of(0x06, 0x0A)},
    {1, set_of(0x04, 0x06)},
    {2, set_of(0x23, 0x26, 0x27)},
    {3, set_of(0x06, 0x0A)},
    {2, set_of(0x00, 0x01, 0x1A, 0x23)},
    {1, set_of(0x02, 0x06)},
    {5, kAttributeOwners | set_of(0x30, 0x32, 0x33, 0x34, 0x35)},
}};

constexpr std::array<std::array<uint8_t, 9>, 0x38> kTables{{
    {U16, Str, Guid, Guid, Guid},                    // 00 Module
    {ResolutionScope, Str, Str},                     // 01 TypeRef
    {U32, Str, Str, TypeDefOrRef, 0x04, 0x06},       // 02 TypeDef
    {0x04},                                          // 03 FieldPtr
    {U16, Str, Blob},                                // 04 Field
    {0x06},                                          // 05 MethodPtr
    {U32, U16, U16, Str, Blob, 0x08},                // 06 MethodDef
    {0x08},                                          // 07 ParamPtr
    {U16, U16, Str},                                 // 08 Param
    {0x02, TypeDefOrRef},                            // 09 InterfaceImpl
    {MemberRefParent, Str, Blob},                    // 0A MemberRef
    {U16, HasConstant, Blob},                        // 0B Constant
    {HasAttribute, AttributeType, Blob},             // 0C CustomAttribute
    {HasMarshal, Blob},                              // 0D FieldMarshal
    {U16, HasSecurity, Blob},                        // 0E DeclSecurity
    {U16, U32, 0x02},                                // 0F ClassLayout
    {U32, 0x04},                                     // 10 FieldLayout
    {Blob},                                          // 11 StandAloneSig
    {0x02, 0x14},                                    // 12 EventMap
    {0x14},                                          // 13 EventPtr
    {U16, Str, TypeDefOrRef},                        // 14 Event
    {0x02, 0x17},                                    // 15 PropertyMap
    {0x17},                                          // 16 PropertyPtr
    {U16, Str, Blob},                                // 17 Property
    {U16, 0x06, HasSemantics},                       // 18 MethodSemantics
    {0x02, MethodDefOrRef, MethodDefOrRef},          // 19 MethodImpl
    {Str},                                           // 1A ModuleRef
    {Blob},                                          // 1B TypeSpec
    {U16, MemberForwarded, Str, 0x1A},               // 1C ImplMap
    {U32, 0x04},                                     // 1D FieldRva
    {U32, U32},                                      // 1E EncLog
    {U32},                                           // 1F EncMap
    {U32, U16, U16, U16, U16, U32, Blob, Str, Str},  // 20 Assembly
    {U32},                                           // 21 AssemblyProcessor
    {U32, U32, U32},                                 // 22 AssemblyOs
    {U16, U16, U16, U16, U32, Blob, Str, Str, Blob}, // 23 AssemblyRef
    {U32, 0x23},                                     // 24 AssemblyRefProcessor
    {U32, U32, U32, 0x23},                           // 25 AssemblyRefOs
    {U32, Str, Blob},                                // 26 File
    {U32, U32, Str, Str, Implementation},            // 27 ExportedType
    {U32, U32, Str, Implementation},                 // 28 ManifestResource
    {0x02, 0x02},                                    // 29 NestedClass
    {U16, U16, TypeOrMethodDef, Str},                // 2A GenericParam
    {MethodDefOrRef, Blob},                          // 2B MethodSpec
    {0x2A, TypeDefOrRef},                            // 2C GenericParamConstraint
    {},                                              // 2D unused
    {},                                              // 2E unused
    {},                                              // 2F unused
    {Blob, Guid, Blob, Guid},                        // 30 Document
    {0x30, Blob},                                    // 31 MethodDebugInformation
    {0x06, 0x35, 0x33, 0x34, U32, U32},              // 32 LocalScope
    {U16, U16, Str},                                 // 33 LocalVariable
    {Str, Blob},                                     // 34 LocalConstant
    {0x35, Blob},                                    // 35 ImportScope
    {0x06, 0x06},                                    // 36 StateMachineMethod
    {HasDebugInformation, Guid, Blob},               // 37 CustomDebugInformation
}};

} // namespace clrscope::clr::schema
