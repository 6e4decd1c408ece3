#include "runtime/dac/library.h"

#include "os/windows/system.h"
#include "runtime/dac/dac.h"
#include "support/error.h"

namespace clrscope::runtime {
namespace {

Memory* g_memory = nullptr;
std::set<Address> g_reserved;

} // namespace

void adapt_dac(std::string&) {
    fail("a core from Linux can be read only on Linux.");
}

void* load_dac(const Image& image, const char* function) {
    // It needs only libraries of Windows, which a folder of the user's must not replace.
    HMODULE library = LoadLibraryExW(os::to_wide(os::path_through(image.dac)).c_str(), nullptr,
                                     LOAD_LIBRARY_SEARCH_SYSTEM32);
    if (library == nullptr) {
        fail("it does not load on this system (error {})", GetLastError());
    }
    g_memory = image.memory.get();
    return reinterpret_cast<void*>(GetProcAddress(library, function));
}

// The library gets a copy of the stack at the stack's own addresses.
bool Dac::reserve_stack(Range stack) {
    constexpr Address kBlock = 65'536;
    for (Address block = stack.start / kBlock * kBlock; block < stack.end; block += kBlock) {
        if (!g_reserved.contains(block) &&
            VirtualAlloc(pointer_to(block), kBlock, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) ==
                nullptr) {
            return false;
        }
        g_reserved.insert(block);
    }
    g_memory->read(stack.start, pointer_to(stack.start), stack.end - stack.start);
    return true;
}

} // namespace clrscope::runtime
