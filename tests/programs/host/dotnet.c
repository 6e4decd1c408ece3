// The `dotnet` command for musl, old glibcs and arm64, since runtime packs have none. It only calls
// the real host.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char** arguments) {
    void* host = dlopen("libhostfxr.so", RTLD_LAZY);
    if (host == NULL) {
        return fprintf(stderr, "%s\n", dlerror()) != 0;
    }
    return ((int (*)(int, char**))dlsym(host, "hostfxr_main"))(count, arguments);
}
