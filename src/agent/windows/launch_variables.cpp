#include "agent/launch_variables.h"

#include "base/vec.h"
#include "base/windows/api.h"
#include "wire/launch.h"

namespace clrscope::agent {

namespace {

using Text = std::wstring_view;

// The variables as they were at one moment. Each entry is NAME=VALUE, and ends with a zero.
class Variables {
public:
    Variables() = default;
    Variables(const Variables&) = delete;
    Variables& operator=(const Variables&) = delete;
    ~Variables() { FreeEnvironmentStringsW(all_); }

    // With the rest of the name, and the value, of each whose name starts with `prefix`.
    void for_each(std::string_view prefix, const auto& visit) const {
        for (const wchar_t* entry = all_; entry != nullptr && *entry != 0;
             entry += Text(entry).size() + 1) {
            const size_t equals = Text(entry).find('=');
            if (equals != Text::npos && equals >= prefix.size() &&
                std::equal(prefix.begin(), prefix.end(), entry)) {
                visit(Text(entry + prefix.size(), entry + equals), entry + equals + 1);
            }
        }
    }

    const wchar_t* find(std::string_view prefix, Text name) const {
        const wchar_t* found = nullptr;
        for_each(prefix, [&](Text each, const wchar_t* value) {
            const bool is_it = CompareStringOrdinal(each.data(), each.size(), name.data(),
                                                    name.size(), TRUE) == CSTR_EQUAL;
            found = is_it ? value : found;
        });
        return found;
    }

    bool is_as_launched(Text name) const {
        const wchar_t* set = find(wire::kSetPrefix, name);
        const wchar_t* now = find("", name);
        return set != nullptr && now != nullptr && Text(set) == now;
    }

private:
    wchar_t* all_ = GetEnvironmentStringsW();
};

// Null removes it.
void set_variable(Text name, const wchar_t* value) {
    if (Vec<wchar_t> ended; ended.append(name) && ended.push(0)) {
        SetEnvironmentVariableW(ended.data(), value);
    }
}

} // namespace

// The class library has no copy of its own on Windows. What the program has set for itself stays,
// and so does the switch for a profiler of its own.
void restore_launch_variables(Address) {
    const Variables before;
    before.for_each(wire::kSetPrefix, [&](Text name, const wchar_t*) {
        const Text switched = name == L"CORECLR_ENABLE_PROFILING" ? L"CORECLR_PROFILER"
                              : name == L"CORECLR_ENABLE_NOTIFICATION_PROFILERS"
                                  ? L"CORECLR_NOTIFICATION_PROFILERS"
                                  : name;
        if (before.is_as_launched(name) && before.is_as_launched(switched)) {
            set_variable(name, before.find(wire::kWasPrefix, name));
        }
    });
    for (const std::string_view prefix : {wire::kSetPrefix, wire::kWasPrefix}) {
        before.for_each(prefix, [&](Text name, const wchar_t*) {
            set_variable({name.data() - prefix.size(), name.end()}, nullptr);
        });
    }
}

} // namespace clrscope::agent
