#pragma once

#include "base/cached_memory.h"
#include "clr/dac_interfaces.h"
#include "clr/metadata.h"
#include "inspect/image.h"
#include "symbols/distinct_names.h"

#include <atomic>
#include <functional>
#include <map>

namespace clrscope::inspect {

// The runtime's data-access library, loaded into this process. Only a worker makes one.
class Dac {
public:
    Dac(const Image& image, std::atomic<uint64_t>& pulse);
    Dac(const Dac&) = delete;
    Dac& operator=(const Dac&) = delete;

    const Image& image() const { return *image_; }
    Memory& memory() { return memory_; }
    clr::ComPointer process() const { return process_; }
    // Shows that the worker has not hung.
    void beat() const { ++*pulse_; }
    clr::ComPointer sos() const {
        beat();
        return sos_;
    }
    clr::ComPointer sos(const clr::Guid& later_interface) const {
        return sos().query(later_interface);
    }

    // For a method whose last argument is its result.
    template <class T, class... Arguments>
    std::optional<T> get(size_t slot, Arguments... arguments) const {
        T result{};
        return clr::succeeded(sos().call(slot, arguments..., &result)) ? std::optional(result)
                                                                       : std::nullopt;
    }

    // For one that takes room for a list, and tells its length.
    template <class T = Address, class... Arguments>
    static std::vector<T> list(clr::ComPointer interface, size_t slot, size_t most,
                               Arguments... arguments) {
        std::vector<T> items(most);
        uint32_t count = 0;
        const bool done = interface && clr::succeeded(interface.call(slot, arguments...,
                                                                     static_cast<uint32_t>(most),
                                                                     items.data(), &count));
        items.resize(done ? std::min<size_t>(count, most) : 0);
        return items;
    }

    template <class T> std::vector<T> drain(const clr::OwnedComPointer& enumerator) const {
        constexpr size_t kAtOnce = 1024;
        std::vector<T> all;
        for (std::vector<T> some;
             !(some = list<T>(enumerator, clr::dac::kNextItems, kAtOnce)).empty();) {
            all.insert(all.end(), some.begin(), some.end());
            beat();
        }
        return all;
    }

    // As C# spells them. Empty if they are not known.
    std::string type_name(Address method_table, unsigned depth = 0);
    symbols::Spellings spellings_of(Address method_table);
    std::string method_name(Address method);
    std::string field_name(const clr::dac::FieldDescData& field);
    // For a method that takes room for a text.
    std::string text(size_t slot, Address subject) const;

    // Null if it cannot be read, as that of emitted code.
    const clr::Metadata* metadata_of(Address module);
    std::optional<clr::dac::MethodDescData> method_data(Address method) const;

    // Makes the library forget what it has read.
    void flush() const { process_.call(clr::dac::kFlush); }
    // Sees each read of the library, and may change the answer.
    std::function<void(Address, std::span<uint8_t>)> on_read;

private:
    std::string name_from_parts(Address method_table, unsigned depth);

    const Image* image_;
    std::atomic<uint64_t>* pulse_;
    CachedMemory memory_;
    clr::ComPointer process_;
    clr::ComPointer sos_;
    std::map<Address, std::optional<clr::Metadata>> metadata_;
    std::map<Address, std::string> method_names_;
};

} // namespace clrscope::inspect
