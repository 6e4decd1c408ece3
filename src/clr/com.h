#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace clrscope::clr {

using HResult = uint32_t;
constexpr HResult kOk = 0;
constexpr HResult kNoInterface = 0x80004002;
constexpr HResult kFailed = 0x80004005;
constexpr HResult kModuleNotFound = 0x8007007E;
constexpr HResult kNotYetAvailable = 0x8013135B;
constexpr HResult kProfilerAlreadyActive = 0x8013136A;
constexpr HResult kRuntimeUninitialized = 0x80131371;
constexpr HResult kSuspensionInProgress = 0x80131388;
constexpr HResult kNotGcObject = 0x80131389;
// Declines an activation without an entry in the event log, and without taking a profiler slot.
constexpr HResult kCancelActivation = 0x80131375;

constexpr bool succeeded(HResult result) {
    return result < 0x80000000U;
}

struct Guid {
    uint32_t a = 0;
    uint16_t b = 0;
    uint16_t c = 0;
    std::array<uint8_t, 8> d{};

    bool operator==(const Guid&) const = default;
};
static_assert(sizeof(Guid) == 16);

// From the groups of the usual spelling, with the last two joined.
constexpr Guid guid(uint32_t a, uint16_t b, uint16_t c, uint64_t d) {
    Guid result{a, b, c, {}};
    for (size_t index = 0; index < 8; ++index) {
        result.d[index] = static_cast<uint8_t>(d >> (56 - 8 * index));
    }
    return result;
}

constexpr Guid kIUnknown = guid(0x00000000, 0x0000, 0x0000, 0xC000'000000000046);
constexpr Guid kIClassFactory = guid(0x00000001, 0x0000, 0x0000, 0xC000'000000000046);
constexpr Guid kIMetaDataImport = guid(0x7DAC8207, 0xD3AE, 0x4C75, 0x9B67'92801A497D44);

// A COM object of the runtime. Methods are called by their slot in the virtual table, so only
// those in use need declaring; the caller's argument types are the signature.
class ComPointer {
public:
    constexpr ComPointer() = default;
    explicit ComPointer(void* object) : object_(object) {}

    explicit operator bool() const { return object_ != nullptr; }
    const void* methods() const { return *static_cast<void**>(object_); }

    template <class... Args> HResult call(size_t slot, Args... args) const {
        using Method = HResult (*)(void*, Args...);
        return (*static_cast<Method**>(object_))[slot](object_, args...);
    }

    ComPointer query(const Guid& interface) const {
        void* result = nullptr;
        return ComPointer(succeeded(call(0, &interface, &result)) ? result : nullptr);
    }

    void release() const { call(2); }

private:
    void* object_ = nullptr;
};

class OwnedComPointer : public ComPointer {
public:
    explicit OwnedComPointer(ComPointer pointer) : ComPointer(pointer) {}
    OwnedComPointer(const OwnedComPointer&) = delete;
    OwnedComPointer& operator=(const OwnedComPointer&) = delete;
    ~OwnedComPointer() {
        if (*this) {
            release();
        }
    }
};

// Goes through one of the profiler's enumerators, which may be null, and releases it.
template <class Item, class Visit> void for_each_listed(void* enumerator, const Visit& visit) {
    constexpr size_t kNext = 7;
    const OwnedComPointer list{ComPointer(enumerator)};
    Item item{};
    for (uint32_t count = 0; list && list.call(kNext, 1U, &item, &count) == kOk && count == 1;) {
        visit(item);
    }
}

} // namespace clrscope::clr
