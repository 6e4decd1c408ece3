#include "os/windows_pdb.h"

#include "os/files.h"
#include "os/worker.h"
#include "support/text.h"

#include <llvm/DebugInfo/CodeView/SymbolDeserializer.h>
#include <llvm/DebugInfo/MSF/MappedBlockStream.h>
#include <llvm/DebugInfo/PDB/Native/DbiStream.h>
#include <llvm/DebugInfo/PDB/Native/InfoStream.h>
#include <llvm/DebugInfo/PDB/Native/ModuleDebugStream.h>
#include <llvm/DebugInfo/PDB/Native/PDBFile.h>
#include <llvm/DebugInfo/PDB/Native/SymbolStream.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Object/COFF.h>
#include <llvm/Support/BinaryByteStream.h>

#include <algorithm>

namespace clrscope::os {
namespace {

namespace codeview = llvm::codeview;
namespace pdb = llvm::pdb;

// Null after an error, which LLVM insists on having handled.
template <class T> auto* found(llvm::Expected<T>& expected) {
    llvm::consumeError(expected.takeError());
    return expected ? &*expected : nullptr;
}

std::string demangled(llvm::StringRef name) {
    constexpr unsigned kOnlyName = llvm::MSDF_NoAccessSpecifier | llvm::MSDF_NoCallingConvention |
                                   llvm::MSDF_NoReturnType | llvm::MSDF_NoMemberType;
    const std::unique_ptr<char, decltype(&std::free)> text(
        name.starts_with("?")
            ? llvm::microsoftDemangle(name, nullptr, nullptr,
                                      static_cast<llvm::MSDemangleFlags>(kOnlyName))
            : nullptr,
        std::free);
    const std::string_view whole = text ? text.get() : std::string_view(name);
    const size_t call = whole.find("operator()");
    return std::string(
        text ? whole.substr(0, whole.find('(', call != std::string_view::npos ? call + 9 : 0))
             : whole);
}

class PdbReader {
public:
    PdbReader(pdb::PDBFile& file, pdb::DbiStream& modules, ByteWriter& out)
        : file_(&file), modules_(&modules), out_(&out) {}

    void write_all() {
        for (const llvm::object::coff_section& section : modules_->getSectionHeaders()) {
            sections_.push_back(section.VirtualAddress);
            write_row(section.VirtualAddress + section.VirtualSize, 0, "");
        }
        if (auto stream = file_->getPDBSymbolStream(); const auto* symbols = found(stream)) {
            write(symbols->getSymbolArray());
        }
        for (uint32_t index = 0; index < modules_->modules().getModuleCount(); ++index) {
            const pdb::DbiModuleDescriptor module = modules_->modules().getModuleDescriptor(index);
            if (auto data = file_->createIndexedStream(module.getModuleStreamIndex())) {
                pdb::ModuleDebugStreamRef stream(module, std::move(data));
                if (!llvm::errorToBool(stream.reload())) {
                    write(stream.getSymbolArray());
                }
            }
        }
    }

private:
    void write(const codeview::CVSymbolArray& symbols) {
        using codeview::SymbolDeserializer;
        for (const codeview::CVSymbol& symbol : symbols) {
            if (symbol.kind() == codeview::S_PUB32) {
                auto read = SymbolDeserializer::deserializeAs<codeview::PublicSym32>(symbol);
                if (const auto* own = found(read)) {
                    write(own->Segment, own->Offset, 0, demangled(own->Name));
                }
            } else if (symbol.kind() == codeview::S_GPROC32 ||
                       symbol.kind() == codeview::S_LPROC32) {
                auto read = SymbolDeserializer::deserializeAs<codeview::ProcSym>(symbol);
                if (const auto* own = found(read); own != nullptr && own->CodeSize != 0) {
                    write(own->Segment, own->CodeOffset, own->CodeSize, own->Name);
                }
            }
        }
    }

    void write(size_t section, uint32_t offset, uint32_t size, std::string_view name) {
        if (section - 1 < sections_.size()) {
            const uint32_t start = sections_[section - 1] + offset;
            write_row(start, size != 0 ? start + size : 0, name);
        }
    }

    void write_row(uint32_t start, uint32_t end, std::string_view name) {
        out_->varint(start);
        out_->varint(end);
        out_->text(name);
    }

    pdb::PDBFile* file_;
    pdb::DbiStream* modules_;
    ByteWriter* out_;
    std::vector<uint32_t> sections_;
};

void write_functions(const std::string& bytes, const std::string& id, ByteWriter& out) {
    llvm::BumpPtrAllocator allocator;
    pdb::PDBFile file("", std::make_unique<llvm::BinaryByteStream>(bytes, llvm::endianness::little),
                      allocator);
    if (llvm::errorToBool(file.parseFileHeaders()) || llvm::errorToBool(file.parseStreamData())) {
        return;
    }
    auto info_stream = file.getPDBInfoStream();
    auto module_stream = file.getPDBDbiStream();
    const pdb::InfoStream* info = found(info_stream);
    pdb::DbiStream* modules = found(module_stream);
    if (info == nullptr || modules == nullptr) {
        return;
    }
    // The age in the image is that of this stream. Tools that add to a PDB raise only the other
    // one.
    const uint32_t age = modules->getAge();
    // A tool has moved the code since it was linked, and the symbols have the earlier addresses.
    const bool is_moved =
        modules->getDebugStreamIndex(pdb::DbgHeaderType::OmapFromSrc) != UINT16_MAX;
    if (!is_moved &&
        to_hex(info->getGuid().Guid) + to_hex(bytes_of_items(std::span(&age, 1))) == id) {
        PdbReader(file, *modules, out).write_all();
    }
}

} // namespace

std::optional<std::vector<PdbFunction>> read_windows_pdb(const Fd& file, const std::string& id) {
    constexpr size_t kLargest = size_t{4} << 30U;
    constexpr std::string_view kMagic = "Microsoft C/C++ MSF 7.00";
    std::array<uint8_t, kMagic.size()> start{};
    if (!file || read_at(file, 0, start) == 0 || text_of(start) != kMagic) {
        return std::nullopt;
    }
    std::vector<PdbFunction> functions;
    GuardedWork work;
    work.count = 1;
    work.patience = 120 * kSecond;
    work.prepare = [](std::atomic<uint64_t>&) {};
    const auto bytes = read_all(file, kLargest);
    work.answer = [&](size_t, ByteWriter& out) { write_functions(bytes.value_or(""), id, out); };
    work.take = [&](size_t, Bytes answer) {
        for (ByteReader in(answer); !in.at_end();) {
            functions.push_back({in.varint32(), in.varint32(), std::string(in.text())});
        }
    };
    run_guarded(work);
    return functions.empty() ? std::nullopt : std::optional(std::move(functions));
}

} // namespace clrscope::os
