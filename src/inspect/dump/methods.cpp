#include "inspect/dump/methods.h"

#include "base/patterns.h"
#include "clr/plain_names.h"
#include "inspect/runtime_facts.h"
#include "symbols/csharp_names.h"

namespace clrscope::inspect {
namespace {

namespace abi = clr::dac;
using clr::make_token;
using clr::Table;
using process::Frame;

std::string raw_name(const clr::Metadata& metadata, uint32_t row) {
    constexpr size_t kNameColumn = 3;
    clr::Name name;
    metadata.string(metadata.cell(Table::MethodDef, row, kNameColumn), name);
    return std::string(name.view());
}

Frame frame_of(const clr::Metadata& metadata, Address module, clr::Token type, uint32_t row) {
    constexpr size_t kDeepestNesting = 16;
    symbols::RawMethod raw{{}, raw_name(metadata, row), {}};
    while (metadata.has(type) && raw.owner.names.size() < kDeepestNesting) {
        clr::Name name;
        type = clr::TableNames(metadata).type(type, name);
        raw.owner.names.emplace(raw.owner.names.begin(), name.view());
    }
    Frame frame;
    frame.kind = process::FrameKind::Managed;
    frame.name = symbols::csharp_name(raw);
    frame.module = module;
    frame.token = make_token(Table::MethodDef, row);
    return frame;
}

} // namespace

std::vector<Frame> find_methods(Dac& dac, const std::string& pattern) {
    Patterns patterns;
    patterns.add(pattern);
    std::vector<Frame> found;
    for (const Address module : list_modules(dac)) {
        const clr::Metadata* metadata = dac.metadata_of(module);
        for (uint32_t row = 1; metadata != nullptr && row <= metadata->rows(Table::TypeDef);
             ++row) {
            dac.beat();
            const clr::Token type = make_token(Table::TypeDef, row);
            clr::PlainNames names(*metadata);
            names.enter_type(type);
            for (auto [method, end] = metadata->members(row, Table::MethodDef); method < end;
                 ++method) {
                const clr::Name* name = names.method(make_token(Table::MethodDef, method));
                if (name != nullptr && patterns.match_dotted(name->c_str())) {
                    found.push_back(frame_of(*metadata, module, type, method));
                }
            }
        }
    }
    return found;
}

Frame method_of_type(Dac& dac, Address method_table, std::string_view name) {
    const auto type = dac.get<abi::MethodTableData>(abi::kGetMethodTableData, method_table);
    const clr::Metadata* metadata = type ? dac.metadata_of(type->module) : nullptr;
    if (!type || metadata == nullptr) {
        return {};
    }
    for (auto [row, end] = metadata->members(clr::row_of(type->token), Table::MethodDef); row < end;
         ++row) {
        if (raw_name(*metadata, row) == name) {
            return frame_of(*metadata, type->module, type->token, row);
        }
    }
    return {};
}

std::vector<uint8_t> stored_il_at(Dac& dac, Address address) {
    constexpr size_t kLargestCode = size_t{16} << 20U;
    constexpr size_t kRoomForClauses = 65'536;
    const bool is_fat = dac.memory().get<uint8_t>(address).value_or(0) % 4 == 3;
    std::vector<uint8_t> bytes(
        is_fat
            ? std::min<size_t>(dac.memory().get<uint32_t>(address + 4).value_or(0), kLargestCode) +
                  kRoomForClauses
            : 64);
    bytes.resize(dac.image().memory->read_some(address, bytes));
    return bytes;
}

std::vector<uint8_t> declared_il(Dac& dac, const Frame& method) {
    const clr::Metadata* metadata = dac.metadata_of(method.module);
    const uint32_t rva =
        metadata != nullptr ? metadata->cell(Table::MethodDef, clr::row_of(method.token), 0) : 0;
    return rva == 0
               ? std::vector<uint8_t>()
               : stored_il_at(
                     dac, dac.get<Address>(abi::kGetIlForModule, method.module, rva).value_or(0));
}

} // namespace clrscope::inspect
