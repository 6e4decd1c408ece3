// The DAC lists the types that a module defines, but no instantiation of a generic one. All are in
// the loaders' heaps, where a method table is known by pointing at a module and at its class.

#include "runtime/facts.h"
#include "support/error.h"

namespace clrscope::runtime {
namespace {

std::vector<Range> blocks_with_types(Dac& dac, const std::set<Address>& modules) {
    std::set<Address> loaders;
    for (const Address module : modules) {
        if (const auto data = dac.module_data(module)) {
            loaders.insert(data->loader_allocator);
        }
    }
    std::vector<Range> blocks;
    for (const Address loader : loaders) {
        std::ranges::copy(dac.blocks_with_types(loader), std::back_inserter(blocks));
    }
    return blocks;
}

} // namespace

std::vector<Address> find_method_tables(Dac& dac) {
    constexpr size_t kModuleWord = offsetof(clr::layout::MethodTable, module) / sizeof(Address);
    const std::set<Address> modules = dac.modules();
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

} // namespace clrscope::runtime
