#pragma once

#include "base/bytes.h"
#include "inspect/dac.h"

namespace clrscope::inspect {

// How an answer crosses from the worker: as its bytes, or else as the members that `parts` ties.
template <class T> void put(ByteWriter& out, const T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
        out.fixed(value);
    } else if constexpr (std::is_same_v<T, std::string>) {
        out.text(value);
    } else if constexpr (requires { value.has_value(); }) {
        if (out.fixed(value.has_value()); value) {
            put(out, *value);
        }
    } else if constexpr (std::ranges::range<T>) {
        out.varint(value.size());
        for (const auto& item : value) {
            put(out, item);
        }
    } else {
        std::apply([&](const auto&... part) { (put(out, part), ...); }, T::parts(value));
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
    } else if constexpr (std::ranges::range<T>) {
        value.resize(in.count());
        for (auto& item : value) {
            get(in, item);
        }
    } else {
        std::apply([&](auto&... part) { (get(in, part), ...); }, T::parts(value));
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

} // namespace clrscope::inspect
