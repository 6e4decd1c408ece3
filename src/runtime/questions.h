#pragma once

#include "base/bytes.h"
#include "runtime/dac/dac.h"
#include <variant>

namespace clrscope::runtime {

struct AnyMember {
    template <class T> operator T() const;
};

template <class T, class... Members> consteval size_t member_count() {
    if constexpr (requires { T{Members()..., AnyMember()}; }) {
        return member_count<T, Members..., AnyMember>();
    }
    return sizeof...(Members);
}

// All members of a plain struct, so that a new one cannot be forgotten. A struct with a number
// of members that has no line here does not compile.
template <class T> auto members_of(T& value) {
    // clang-format off
#define CLRSCOPE_TIE(count, ...) \
    if constexpr (member_count<std::remove_const_t<T>>() == (count)) { \
        auto& [__VA_ARGS__] = value; \
        return std::tie(__VA_ARGS__); \
    }
    CLRSCOPE_TIE(1, a)
    CLRSCOPE_TIE(2, a, b)
    CLRSCOPE_TIE(3, a, b, c)
    CLRSCOPE_TIE(4, a, b, c, d)
    CLRSCOPE_TIE(5, a, b, c, d, e)
    CLRSCOPE_TIE(6, a, b, c, d, e, f)
    CLRSCOPE_TIE(7, a, b, c, d, e, f, g)
    CLRSCOPE_TIE(8, a, b, c, d, e, f, g, h)
    CLRSCOPE_TIE(9, a, b, c, d, e, f, g, h, i)
    CLRSCOPE_TIE(10, a, b, c, d, e, f, g, h, i, j)
    CLRSCOPE_TIE(11, a, b, c, d, e, f, g, h, i, j, k)
    CLRSCOPE_TIE(12, a, b, c, d, e, f, g, h, i, j, k, l)
    CLRSCOPE_TIE(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
    CLRSCOPE_TIE(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
#undef CLRSCOPE_TIE
    // clang-format on
}

// How an answer crosses from the worker: as its bytes, or else member by member.
template <class T> void put(ByteWriter& out, const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
        out.fixed(value);
    } else if constexpr (std::is_same_v<T, std::string>) {
        out.text(value);
    } else if constexpr (requires { value.has_value(); }) {
        if (out.fixed(value.has_value()); value) {
            put(out, *value);
        }
    } else if constexpr (requires { value.index(); }) {
        out.varint(value.index());
        std::visit([&](const auto& own) { put(out, own); }, value);
    } else if constexpr (std::ranges::range<T>) {
        out.varint(value.size());
        for (const auto& item : value) {
            put(out, item);
        }
    } else {
        std::apply([&](const auto&... part) { (put(out, part), ...); }, members_of(value));
    }
}

template <class T> void get(ByteReader& in, T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
        value = in.fixed<T>();
    } else if constexpr (std::is_same_v<T, std::string>) {
        value = in.text();
    } else if constexpr (requires { value.has_value(); }) {
        if (in.byte() != 0) {
            get(in, value.emplace());
        }
    } else if constexpr (requires { value.index(); }) {
        [&]<class... Kinds>(std::variant<Kinds...>& any, uint64_t index) {
            ((index-- == 0 ? get(in, any.template emplace<Kinds>()) : void()), ...);
        }(value, in.varint());
    } else if constexpr (std::ranges::range<T>) {
        value.resize(in.count());
        for (auto& item : value) {
            get(in, item);
        }
    } else {
        std::apply([&](auto&... part) { (get(in, part), ...); }, members_of(value));
    }
}

// Questions for the DAC, which crashes and hangs on bad data and so runs in a worker.
class Questions {
public:
    // `answer` stays empty if the question fails.
    template <class T, class Ask> void add(std::optional<T>& answer, Ask question) {
        questions_.push_back({[question](Dac& dac, ByteWriter& out) { put<T>(out, question(dac)); },
                              [&answer](ByteReader& in) {
                                  if (get(in, answer.emplace()); !in.ok()) {
                                      answer.reset();
                                  }
                              }});
    }

    // Returns what went wrong first, as a clause.
    std::string ask(const Image& image) const;

private:
    struct Question {
        std::function<void(Dac&, ByteWriter&)> answer;
        std::function<void(ByteReader&)> take;
    };

    std::vector<Question> questions_;
};

} // namespace clrscope::runtime
