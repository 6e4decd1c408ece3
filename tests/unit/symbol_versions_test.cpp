#include "runtime/dac/linux/symbol_versions.h"

#include "base/bytes.h"
#include "os/files.h"
#include "os/own_process.h"
#include "property.h"
#include "support/text.h"

#include <dlfcn.h>

namespace clrscope::runtime {
namespace {

std::string library_for_newer_glibc() {
    return os::read_file(os::own_folder() + "/libfor_newer_glibc.so", 1U << 20U).value_or("");
}

void* load(const std::string& library) {
    const Fd file = os::memory_file("test");
    return os::write_all(file.get(), bytes_of(library))
               ? dlopen(os::path_through(file).c_str(), RTLD_NOW)
               : nullptr;
}

TEST(SymbolVersions, ALibraryForANewerGlibcLoads) {
    std::string library = library_for_newer_glibc();
    ASSERT_EQ(load(library), nullptr);
    EXPECT_TRUE(contains(dlerror(), "GLIBC_2.99")); // NOLINT(concurrency-mt-unsafe)
    accept_older_symbols(library);
    void* loaded = load(library);
    ASSERT_NE(loaded, nullptr);
    EXPECT_EQ(reinterpret_cast<long (*)(const char*)>(dlsym(loaded, "parsed_with_length"))("40"),
              42);
}

TEST(SymbolVersions, ADamagedLibraryKeepsItsSize) {
    const std::string whole = library_for_newer_glibc();
    ASSERT_FALSE(whole.empty());
    test::for_all([&] {
        // The tables are at its start, and the list of sections at its end.
        std::string library = whole;
        for (size_t count = test::pick(1, 40); count > 0; --count) {
            const size_t at = test::pick(0, 1500);
            library[test::pick_flag() ? at : whole.size() - 1 - at] = test::pick<char>(0, 255);
        }
        const size_t size = library.size();
        accept_older_symbols(library);
        EXPECT_EQ(library.size(), size);
    });
}

} // namespace
} // namespace clrscope::runtime
