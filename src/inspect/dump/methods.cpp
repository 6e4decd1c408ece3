#include "inspect/dump/methods.h"

#include "base/patterns.h"
#include "clr/method_body.h"
#include "clr/plain_names.h"
#include "symbols/csharp_names.h"

namespace clrscope::inspect {
namespace {

using clr::make_token;
using clr::Table;
using process::Frame;

Frame frame_of(const clr::Metadata& metadata, Address module, clr::Token type, clr::Token method) {
    Frame frame;
    frame.kind = process::FrameKind::Managed;
    frame.module = module;
    frame.token = method;
    frame.name = symbols::csharp_name(symbols::RawMethod{
        {symbols::nested_names(metadata, type), {}}, metadata.name_of(method).c_str(), {}});
    return frame;
}

} // namespace

std::vector<Frame> find_methods(Dac& dac, const std::string& pattern) {
    Patterns patterns;
    patterns.add(pattern);
    std::vector<Frame> found;
    for (const Address module : dac.modules()) {
        const clr::Metadata* metadata = dac.metadata_of(module);
        for (uint32_t row = 1; metadata != nullptr && row <= metadata->rows(Table::TypeDef);
             ++row) {
            dac.beat();
            const clr::Token type = make_token(Table::TypeDef, row);
            clr::for_each_plain_name(
                *metadata, type, [&](uint32_t method, const clr::Name& name, bool) {
                    if (patterns.match_dotted(name.c_str())) {
                        found.push_back(frame_of(*metadata, module, type,
                                                 make_token(Table::MethodDef, method)));
                    }
                });
        }
    }
    return found;
}

Frame method_of_type(Dac& dac, Address method_table, std::string_view name) {
    const auto type = dac.type_data(method_table);
    const clr::Metadata* metadata = type ? dac.metadata_of(type->module) : nullptr;
    if (!type || metadata == nullptr) {
        return {};
    }
    const clr::Token method = metadata->find_member(type->token, Table::MethodDef, name);
    return method != 0 ? frame_of(*metadata, type->module, type->token, method) : Frame();
}

std::vector<uint8_t> stored_il_at(Dac& dac, Address address) {
    constexpr size_t kLargestCode = size_t{16} << 20U;
    constexpr size_t kRoomForClauses = 65'536;
    std::vector<uint8_t> bytes(
        std::min<size_t>(clr::MethodBody::code_size_at(dac.memory(), address), kLargestCode) +
        kRoomForClauses);
    bytes.resize(dac.image().memory->read_some(address, bytes));
    return bytes;
}

std::vector<uint8_t> declared_il(Dac& dac, Address module, uint32_t token) {
    const clr::Metadata* metadata = dac.metadata_of(module);
    const uint32_t rva =
        metadata != nullptr ? metadata->cell(Table::MethodDef, clr::row_of(token), 0) : 0;
    return rva == 0 ? std::vector<uint8_t>() : stored_il_at(dac, dac.il_at(module, rva));
}

} // namespace clrscope::inspect
