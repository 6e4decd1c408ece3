// The DAC lists the types that a module defines, but no instantiation of a generic one. All are in
// the loaders' heaps, where a method table is known by pointing at a module and at its class.

#include "clr/managed_layout.h"
#include "inspect/runtime_facts.h"
#include "support/error.h"

namespace clrscope::inspect {
namespace {

namespace abi = clr::dac;

constexpr size_t kMostAssemblies = 1U << 17U;
constexpr size_t kMostLoaderHeaps = 64;
constexpr size_t kLargestBlock = size_t{1} << 30U;

std::vector<Range> g_blocks; // the DAC's callback has no argument for it

void add_block(Address start, size_t size, abi::Bool) {
    g_blocks.push_back({start, start + std::min(size, kLargestBlock)});
}

std::vector<Range> blocks_with_types(Dac& dac, const std::set<Address>& modules) {
    std::set<Address> loaders;
    for (const Address module : modules) {
        if (const auto data = dac.get<abi::ModuleData>(abi::kGetModuleData, module)) {
            loaders.insert(data->loader_allocator);
        }
    }
    const clr::ComPointer sos13 = dac.sos(abi::kISos13);
    const auto names = Dac::list<const char*>(sos13, abi::kGetLoaderHeapNames13, kMostLoaderHeaps);
    const auto named = std::ranges::find(names, std::string_view("HighFrequencyHeap"));
    const auto index = static_cast<size_t>(named - names.begin());
    g_blocks.clear();
    for (const Address loader : loaders) {
        std::array<Address, kMostLoaderHeaps> heaps{};
        std::array<int32_t, kMostLoaderHeaps> kinds{};
        int32_t count = 0;
        if (named != names.end() &&
            clr::succeeded(sos13.call(abi::kGetLoaderHeaps13, loader, int32_t{kMostLoaderHeaps},
                                      heaps.data(), kinds.data(), &count))) {
            sos13.call(abi::kTraverseLoaderHeap13, heaps[index], kinds[index], add_block);
        }
    }
    return g_blocks;
}

} // namespace

std::set<Address> list_modules(Dac& dac) {
    std::set<Address> modules;
    for (const Address domain : Dac::list(dac.sos(), abi::kGetAppDomainList, 1)) {
        for (const Address assembly :
             Dac::list(dac.sos(), abi::kGetAssemblyList, kMostAssemblies, domain)) {
            for (const Address module :
                 Dac::list(dac.sos(), abi::kGetAssemblyModuleList, 1, assembly)) {
                modules.insert(module);
            }
        }
    }
    return modules;
}

std::vector<Address> find_method_tables(Dac& dac) {
    constexpr size_t kModuleWord = offsetof(clr::layout::MethodTable, module) / sizeof(Address);
    const std::set<Address> modules = list_modules(dac);
    std::vector<Address> tables;
    for (const Range& block : blocks_with_types(dac, modules)) {
        std::vector<Address> words((block.end - block.start) / sizeof(Address));
        words.resize(
            dac.image().memory->read_some(block.start, {reinterpret_cast<uint8_t*>(words.data()),
                                                        words.size() * sizeof(Address)}) /
            sizeof(Address));
        for (size_t at = kModuleWord; at < words.size(); ++at) {
            const Address table = block.start + (at - kModuleWord) * sizeof(Address);
            if (words[at] >= *modules.begin() && words[at] <= *modules.rbegin() &&
                modules.contains(words[at]) && clr::layout::is_method_table(dac.memory(), table)) {
                tables.push_back(table);
            }
        }
    }
    if (tables.empty()) {
        fail("it does not find the loaded types");
    }
    return tables;
}

} // namespace clrscope::inspect
