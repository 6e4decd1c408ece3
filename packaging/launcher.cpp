// bin/clrscope of the tarball. It is linked statically, and starts the program with the loader and
// the libraries that have come with it, so the host's C library may be any.

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace {

// The bundled libcurl knows only where Debian and Alpine keep them. Red Hat and SUSE follow.
void name_certificates() {
    for (const char* path :
         {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
          "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem"}) {
        if (access(path, R_OK) == 0) {
            setenv("CLRSCOPE_SYSTEM_CERTIFICATES", path, 1); // NOLINT(concurrency-mt-unsafe)
            return;
        }
    }
}

} // namespace

int main(int count, char** arguments) {
    std::array<char, PATH_MAX> own{};
    if (readlink("/proc/self/exe", own.data(), own.size() - 1) < 0) {
        std::perror("clrscope: /proc must be mounted");
        return 1;
    }
    std::string folder = own.data();
    folder.resize(folder.rfind('/'));
    folder = folder.substr(0, folder.rfind('/')) + "/lib/clrscope";
    // The loader has the program's name, which is then that of the process.
    std::array<std::string, 5> start{folder + "/clrscope", "--inhibit-cache", "--library-path",
                                     folder + "/system", folder + "/clrscope.bin"};
    std::vector<char*> words;
    words.reserve(start.size() + static_cast<size_t>(count));
    for (std::string& word : start) {
        words.push_back(word.data());
    }
    words.insert(words.end(), arguments + 1, arguments + count + 1);
    name_certificates();
    execv(words[0], words.data());
    std::perror(("clrscope: unpack the whole tarball, and link to bin/clrscope in it: " + start[0])
                    .c_str());
    return 1;
}
