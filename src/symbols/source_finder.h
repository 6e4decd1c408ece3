#pragma once

#include "symbols/source_text.h"
#include "symbols/symbol_store.h"

#include <mutex>

namespace clrscope::symbols {

// Finds the text of source files: on this machine, in the module's PDB, or where that says. Several
// threads may use it.
class SourceFinder {
public:
    SourceFinder(SourceChoice choice, SymbolSources symbols)
        : choice_(std::move(choice)), store_(std::move(symbols)) {}

    // It lives as long as this does.
    const SourceText& find(const SourceFile& file, const Module& module);

private:
    SourceText search(const SourceFile& file, const Module& module);

    SourceChoice choice_;
    std::mutex mutex_;
    SymbolStore store_;
    std::map<SourceFile, SourceText> texts_;
};

} // namespace clrscope::symbols
