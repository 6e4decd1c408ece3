#pragma once

#include "os/files.h"

#include <optional>

namespace clrscope::os {

// What `-o` names. It is checked at once, but a file that is there stays as it is until `commit`.
// Links are followed and kept. A pipe, a device or one of our descriptors, such as /dev/stdout, is
// a stream, which cannot be replaced and is written to instead.
class OutputFile {
public:
    enum Kind : uint8_t {
        Export,    // written in order; with the usual mode, or that of the file that it replaces
        Recording, // written in order; mode 0600
        Dump,      // written at any offset, so not to a pipe; mode 0600
    };

    OutputFile(std::string path, Kind kind);

    const std::string& path() const { return path_; }
    // Where the links lead. Empty for a stream.
    const std::string& place() const { return place_; }
    // Its number stays the same. After `commit` it writes on into the file that has the name.
    const Fd& file() const { return file_; }
    void commit();
    // Whether it is the very pipe or file that this descriptor of ours writes to.
    bool shares(int stream) const;
    // Fails if another clrscope is recording into what has the name now.
    void check_not_in_use() const;

private:
    void open_stream(Fd stream);
    void open_replacement();
    void write_over_existing();
    [[noreturn]] void reject(const std::string& cause) const;

    std::string path_;
    Kind kind_;
    std::string place_;
    Fd existing_;
    Fd file_;
    std::optional<ReplacementFile> replacement_;
    bool has_lock_ = false;  // on `existing_`
    bool is_beside_ = false; // the replacement, so that a rename can put it in place
};

// For a file that another program has made. False if others may still read it.
bool keep_to_own_user(const std::string& path);

} // namespace clrscope::os
