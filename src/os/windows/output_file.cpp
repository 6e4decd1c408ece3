#include "os/output_file.h"

#include "os/windows/system.h"
#include "support/error.h"

#include <aclapi.h>

#include <filesystem>

namespace clrscope::os {
namespace {

void inherit_rights_of_folder(const Fd& file) {
    ACL none{};
    InitializeAcl(&none, sizeof none, ACL_REVISION);
    SetSecurityInfo(handle_of(file.get()), SE_FILE_OBJECT,
                    DACL_SECURITY_INFORMATION | UNPROTECTED_DACL_SECURITY_INFORMATION, nullptr,
                    nullptr, &none, nullptr);
}

} // namespace

OutputFile::OutputFile(std::string path, Kind kind) : path_(std::move(path)), kind_(kind) {
    Fd there = open_path(path_, GENERIC_WRITE, OPEN_EXISTING);
    if (!there && errno != ENOENT) {
        reject(errno_text());
    }
    if (there &&
        (GetFileType(handle_of(there.get())) != FILE_TYPE_DISK || is_own_memory_file(path_))) {
        if (kind == Dump) {
            reject("it is not a plain file");
        }
        file_ = std::move(there);
        return;
    }
    // Where links lead. Not every file system can tell.
    place_ = there ? path_through(there) : "";
    place_ = place_.empty() ? path_ : place_;
    file_ = duplicate(replacement_.emplace(place_).file());
}

void OutputFile::commit() {
    if (replacement_) {
        if (kind_ == Export) {
            inherit_rights_of_folder(file_);
        }
        replacement_->commit();
        replacement_.reset();
    }
}

bool OutputFile::shares(int stream) const {
    const std::string theirs = path_through(Fd(dup(stream)));
    return !theirs.empty() && theirs == (place_.empty() ? path_through(file_) : place_);
}

void OutputFile::check_not_in_use() const {
    if (const Fd there = open_regular_file(place_); there && !lock_unless_taken(there)) {
        reject("another clrscope is recording into it");
    }
}

void OutputFile::reject(const std::string& cause) const {
    fail("cannot write {}: {}. Choose another place with -o.", path_, cause);
}

bool keep_to_own_user(const std::string& path) {
    const Fd file = open_path(path, WRITE_DAC, OPEN_EXISTING);
    return file &&
           SetKernelObjectSecurity(handle_of(file.get()),
                                   DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION,
                                   only_this_user()) != 0;
}

} // namespace clrscope::os
