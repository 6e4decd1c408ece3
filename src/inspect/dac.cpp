#include "inspect/dac.h"

#include "clr/managed_layout.h"
#include "clr/name_source.h"
#include "clr/thread_context.h"
#include "inspect/runtime_files.h"
#include "support/error.h"
#include "support/text.h"
#include "symbols/reflection_names.h"
#include "unwind/registers.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <csignal>

namespace clrscope::inspect {
namespace {

using clr::HResult;
namespace abi = clr::dac;

constexpr unsigned kDeepestPart = 16;

// A worker has one, and the library calls back without saying for which.
Dac* g_dac = nullptr;

HResult query_target(void* self, const clr::Guid* interface, void** out) {
    const bool known = *interface == clr::kIUnknown || *interface == abi::kIDataTarget;
    *out = known ? self : nullptr;
    return known ? clr::kOk : clr::kNoInterface;
}

template <HResult Result> HResult answer() {
    return Result;
}

template <uint32_t Value> HResult give(void*, uint32_t* out) {
    *out = Value;
    return clr::kOk;
}

HResult get_image_base(void*, const char16_t*, Address* out) {
    *out = g_dac->image().runtime_base;
    return clr::kOk;
}

HResult read_virtual(void*, Address address, uint8_t* out, uint32_t size, uint32_t* done) {
    constexpr uint32_t kLargestCached = 4096;
    Memory& memory = size > kLargestCached ? *g_dac->image().memory : g_dac->memory();
    const size_t got = memory.read_some(address, {out, size});
    if (done != nullptr) {
        *done = static_cast<uint32_t>(got);
    }
    if (g_dac->on_read) {
        g_dac->on_read(address, {out, got});
    }
    return got == 0 && size != 0 ? clr::kFailed : clr::kOk;
}

// At a safe point no registers are needed, but a failure here would leave every stack empty.
HResult get_thread_context(void*, uint32_t thread, uint32_t flags, uint32_t size, uint8_t* out) {
    abi::Context context{};
    context.flags = flags;
    if (const user_regs_struct* registers = g_dac->image().registers_of(thread)) {
        const auto own = unwind::Registers::from(*registers);
        for (uint8_t number = 0; number < unwind::kRegisterCount; ++number) {
            context.by_dwarf_number(number) = own.values[number];
        }
        context.instruction = own.pc;
    }
    std::memset(out, 0, size);
    std::memcpy(out, &context, std::min<size_t>(size, sizeof context));
    return clr::kOk;
}

template <class Function> void* method(Function* function) {
    return reinterpret_cast<void*>(function);
}

void* data_target() {
    void* const refuse = method(answer<clr::kFailed>);
    static std::array<void*, 14> methods{method(query_target),
                                         method(answer<1>),
                                         method(answer<1>),
                                         method(give<kProcessor.in_pe>),
                                         method(give<sizeof(Address)>),
                                         method(get_image_base),
                                         method(read_virtual),
                                         refuse,
                                         refuse,
                                         refuse,
                                         refuse,
                                         method(get_thread_context),
                                         refuse,
                                         refuse};
    static void* object = static_cast<void*>(methods.data());
    return static_cast<void*>(&object);
}

// For a thread that is throwing, the library of .NET 10 takes an address of the target for one of
// its own. It gets a copy of that page there.
void supply_page(int, siginfo_t* fault, void*) {
    const Address page = address_of(fault->si_addr) / kPage * kPage;
    if (mmap(pointer_to(page), kPage, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != pointer_to(page) ||
        !g_dac->image().memory->read(page, pointer_to(page), kPage)) {
        _exit(1);
    }
}

} // namespace

Dac::Dac(const Image& image, std::atomic<uint64_t>& pulse)
    : image_(&image), pulse_(&pulse), memory_(*image.memory) {
    g_dac = this;
    const bool is_for_musl = dlopen(kMuslLibrary, RTLD_NOW | RTLD_NOLOAD) != nullptr;
    void* library = dlopen(os::path_through(image.dac).c_str(),
                           RTLD_NOW | RTLD_LOCAL | (is_for_musl ? RTLD_DEEPBIND : 0));
    if (library == nullptr) {
        fail("it does not load on this system ({})", dlerror()); // NOLINT(concurrency-mt-unsafe)
    }
    const auto start = reinterpret_cast<int (*)(void*, uint32_t, void*)>(dlsym(library, "DllMain"));
    const auto create = reinterpret_cast<HResult (*)(const clr::Guid*, void*, void**)>(
        dlsym(library, "CLRDataCreateInstance"));
    if (!memory_ || start == nullptr || create == nullptr || start(library, 1, nullptr) == 0) {
        fail("it does not start");
    }
    struct sigaction action{};
    action.sa_sigaction = supply_page;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    void* process = nullptr;
    const HResult result = create(&abi::kIProcess, data_target(), &process);
    sos_ = clr::succeeded(result) ? clr::ComPointer(process).query(abi::kISos) : clr::ComPointer();
    if (!sos_) {
        fail("it does not find the runtime's data (error {:#010x})", result);
    }
    process_ = clr::ComPointer(process);
}

std::string Dac::text(size_t slot, Address subject) const {
    constexpr size_t kUsual = 1024;
    constexpr size_t kLongest = 1U << 20U;
    auto letters = list<char16_t>(sos(), slot, kUsual, subject);
    if (letters.size() == kUsual) {
        letters = list<char16_t>(sos(), slot, kLongest, subject);
    }
    return to_utf8({letters.begin(), std::ranges::find(letters, u'\0')});
}

std::string Dac::type_name(Address method_table, unsigned depth) {
    const std::string name = text(abi::kGetMethodTableName, method_table);
    if (name.empty() || name == "<Unloaded Type>") {
        return depth < kDeepestPart ? name_from_parts(method_table, depth + 1) : "";
    }
    const auto parsed = symbols::parse_reflection_name(name);
    return parsed ? symbols::csharp_name(*parsed) : name;
}

symbols::Spellings Dac::spellings_of(Address method_table) {
    const auto parsed =
        symbols::parse_reflection_name(text(abi::kGetMethodTableName, method_table));
    if (!parsed || parsed->names == std::vector<std::string>{"<Unloaded Type>"}) {
        const std::string name = type_name(method_table);
        return {name, name, ""};
    }
    constexpr size_t kNameColumn = 1;
    clr::Name assembly;
    const auto type = get<abi::MethodTableData>(abi::kGetMethodTableData, method_table);
    if (const clr::Metadata* metadata = type ? metadata_of(type->module) : nullptr) {
        metadata->string(metadata->cell(clr::Table::Module, 1, kNameColumn), assembly);
    }
    return {symbols::csharp_name(*parsed), symbols::csharp_name(*parsed, symbols::Spelt::Qualified),
            std::string(assembly.view())};
}

// The DAC cannot read the metadata of emitted code, and then gives up on the whole name.
std::string Dac::name_from_parts(Address method_table, unsigned depth) {
    const auto table = memory_.get<clr::layout::MethodTable>(method_table);
    const auto type = get<abi::MethodTableData>(abi::kGetMethodTableData, method_table);
    const auto module =
        type ? get<abi::ModuleData>(abi::kGetModuleData, type->module) : std::nullopt;
    if (!table || !type || !module) {
        return "";
    }
    if (type->item_size != 0) {
        const std::string item = type_name(table->item_type, depth);
        return item.empty() ? "" : item + "[]";
    }
    if (module->is_emitted != 0) {
        const std::string base = type_name(type->parent, depth);
        return base.empty() || base == "System.Object" ? "[emitted type]"
                                                       : fmt::format("[emitted type : {}]", base);
    }
    const clr::Metadata* metadata = metadata_of(type->module);
    symbols::RawType raw;
    for (clr::Token token = type->token;
         metadata != nullptr && metadata->has(token) && raw.names.size() < kDeepestPart;) {
        clr::Name name;
        token = clr::TableNames(*metadata).type(token, name);
        raw.names.emplace(raw.names.begin(), name.view());
    }
    return raw.names.empty() ? "" : symbols::csharp_name(raw);
}

const clr::Metadata* Dac::metadata_of(Address module) {
    const auto [entry, is_new] = metadata_.try_emplace(module);
    std::optional<clr::Metadata>& metadata = entry->second;
    if (const auto data =
            is_new ? get<abi::ModuleData>(abi::kGetModuleData, module) : std::nullopt) {
        metadata = clr::Metadata::open(
            memory_, {data->metadata, static_cast<uint32_t>(data->metadata_size)});
    }
    return metadata ? &*metadata : nullptr;
}

std::optional<abi::MethodDescData> Dac::method_data(Address method) const {
    abi::MethodDescData data{};
    return clr::succeeded(
               sos().call(abi::kGetMethodDescData, method, Address{0}, &data, 0U, nullptr, nullptr))
               ? std::optional(data)
               : std::nullopt;
}

std::string Dac::field_name(const abi::FieldDescData& field) {
    constexpr size_t kNameColumn = 1;
    clr::Name name;
    if (const clr::Metadata* metadata = metadata_of(field.module)) {
        metadata->string(metadata->cell(clr::Table::Field, clr::row_of(field.token), kNameColumn),
                         name);
    }
    return symbols::source_field_name(name.view());
}

// By its text alone. Its other data leads to versions of its code, which the runtime adds at any
// moment, and which a forked copy then knows only by half.
std::string Dac::method_name(Address method) {
    const auto [entry, is_new] = method_names_.try_emplace(method);
    if (is_new) {
        entry->second = symbols::method_from_reflection(text(abi::kGetMethodDescName, method));
    }
    return entry->second;
}

} // namespace clrscope::inspect
