#include "formats/archive.h"

#include "formats/input_sources.h"

#include <minizip/unzip.h>
#include <mspack.h>

namespace clrscope::formats {
namespace {

Fd open_archive(const std::string& path, std::string_view kind) {
    Fd file = os::open_regular_file(path);
    if (!file) {
        fail("{} is a {} that is not in a plain file. Save it first.", path, kind);
    }
    return file;
}

Fd file_for_entry(const std::string& archive) {
    Fd file = os::memory_file("entry");
    if (!file) {
        fail("cannot unpack {}: {}.", archive, errno_text());
    }
    return file;
}

Fd rewound(Fd file) {
    lseek(file.get(), 0, SEEK_SET);
    return file;
}

class ZipArchive final : public Archive {
public:
    explicit ZipArchive(const std::string& path) : Archive(path) {
        zip_.reset(unzOpen64(os::path_through(open_archive(path, "zip archive")).c_str()));
        if (!zip_) {
            fail("{} is a zip archive that is cut off or damaged. Copy it again.", path);
        }
        for (int result = unzGoToFirstFile(zip_.get()); result == UNZ_OK;
             result = unzGoToNextFile(zip_.get())) {
            std::array<char, 1024> name{};
            unzGetCurrentFileInfo64(zip_.get(), nullptr, name.data(), name.size() - 1, nullptr, 0,
                                    nullptr, 0);
            if (const std::string_view own = name.data();
                !own.ends_with('/') && !own.starts_with("__MACOSX/")) {
                names_.emplace_back(own);
                unzGetFilePos64(zip_.get(), &places_.emplace_back());
            }
        }
    }

    SourcePointer open(size_t entry) override {
        if (unzGoToFilePos64(zip_.get(), &places_[entry]) != UNZ_OK ||
            unzOpenCurrentFile(zip_.get()) != UNZ_OK) {
            reject();
        }
        return std::make_unique<Entry>(*this);
    }

    Fd extract(size_t entry) override {
        Fd file = file_for_entry(path());
        const SourcePointer source = open(entry);
        std::vector<uint8_t> piece(kPiece);
        while (const size_t size = source->read_some(piece)) {
            if (!os::write_all(file.get(), Bytes(piece).first(size))) {
                fail("cannot unpack {}: {}.", path(), errno_text());
            }
        }
        return rewound(std::move(file));
    }

private:
    class Entry final : public Input::Source {
    public:
        explicit Entry(ZipArchive& archive) : archive_(&archive) {}

        size_t read_some(std::span<uint8_t> out) override {
            void* zip = archive_->zip_.get();
            const int got =
                is_closed_
                    ? 0
                    : unzReadCurrentFile(zip, out.data(),
                                         static_cast<unsigned>(std::min(out.size(), kPiece)));
            // Closing it compares the checksum.
            if (got < 0 || (got == 0 && !std::exchange(is_closed_, true) &&
                            unzCloseCurrentFile(zip) != UNZ_OK)) {
                archive_->reject();
            }
            return static_cast<size_t>(got);
        }

    private:
        ZipArchive* archive_;
        bool is_closed_ = false;
    };

    std::unique_ptr<void, decltype(&unzClose)> zip_{nullptr, unzClose};
    std::vector<unz64_file_pos> places_;
};

// How libmspack gets at files. What it takes for a name or a file is the address of a descriptor.
int descriptor_in(const void* name) {
    return static_cast<const Fd*>(name)->get();
}

const char* as_name(const Fd& file) {
    return reinterpret_cast<const char*>(&file);
}

void ignore_warning(mspack_file*, const char*, ...) {} // NOLINT(cert-dcl50-cpp): the library's type

mspack_system g_descriptors{
    [](mspack_system*, const char* name, int) {
        lseek(descriptor_in(name), 0, SEEK_SET);
        return pointer_to<mspack_file>(address_of(name));
    },
    [](mspack_file*) {},
    [](mspack_file* file, void* out, int size) {
        return static_cast<int>(read(descriptor_in(file), out, static_cast<unsigned>(size)));
    },
    [](mspack_file* file, void* bytes, int size) {
        return os::write_all(descriptor_in(file),
                             {static_cast<uint8_t*>(bytes), static_cast<size_t>(size)})
                   ? size
                   : -1;
    },
    [](mspack_file* file, off_t offset, int from) {
        return lseek(descriptor_in(file), offset, from) < 0 ? -1 : 0;
    },
    [](mspack_file* file) { return lseek(descriptor_in(file), 0, SEEK_CUR); },
    ignore_warning,
    [](mspack_system*, size_t size) { return std::malloc(size); },
    std::free,
    [](void* from, void* to, size_t size) { std::memcpy(to, from, size); },
    nullptr};

class Cabinet final : public Archive {
public:
    explicit Cabinet(const std::string& path)
        : Archive(path), file_(open_archive(path, "cabinet")) {
        cabinet_ = reader_ ? reader_->open(reader_.get(), as_name(file_)) : nullptr;
        if (cabinet_ == nullptr) {
            fail("{} is a cabinet that is cut off or damaged. Copy it again.", path);
        }
        for (mscabd_file* each = cabinet_->files; each != nullptr; each = each->next) {
            names_.emplace_back(each->filename);
            entries_.push_back(each);
        }
    }
    ~Cabinet() override { reader_->close(reader_.get(), cabinet_); }

    SourcePointer open(size_t entry) override {
        return std::make_unique<FileSource>(extract(entry), path());
    }

    Fd extract(size_t entry) override {
        Fd file = file_for_entry(path());
        if (reader_->extract(reader_.get(), entries_[entry], as_name(file)) != MSPACK_ERR_OK) {
            reject();
        }
        return rewound(std::move(file));
    }

private:
    Fd file_;
    std::unique_ptr<mscab_decompressor, decltype(&mspack_destroy_cab_decompressor)> reader_{
        mspack_create_cab_decompressor(&g_descriptors), mspack_destroy_cab_decompressor};
    mscabd_cabinet* cabinet_ = nullptr;
    std::vector<mscabd_file*> entries_;
};

} // namespace

std::unique_ptr<Archive> Archive::of(const std::string& path, std::string_view start) {
    using namespace std::string_view_literals;
    if (start.starts_with("PK\x03\x04") || start.starts_with("PK\x05\x06")) {
        return std::make_unique<ZipArchive>(path);
    }
    return start.starts_with("MSCF\0\0\0\0"sv) ? std::make_unique<Cabinet>(path) : nullptr;
}

void Archive::reject() const {
    fail("{} is an archive that is damaged, has a password, or is packed in an unusual way. Unpack "
         "it first.",
         path_);
}

} // namespace clrscope::formats
