#pragma once

#include "support/lazy.h"

#include <algorithm>
#include <list>
#include <string>

namespace clrscope::serve {

// The last few results by their question. Threads that ask the same at once share the work.
template <class T> class Recent {
public:
    explicit Recent(size_t most) : most_(most) {}

    template <class Make> std::shared_ptr<const T> get(const std::string& key, const Make& make) {
        const std::shared_ptr<Lazy<T>> place = place_of(key);
        return {place, &place->get(make)};
    }

private:
    using Entry = std::pair<std::string, std::shared_ptr<Lazy<T>>>;

    std::shared_ptr<Lazy<T>> place_of(const std::string& key) {
        const std::lock_guard lock(mutex_);
        if (const auto known = std::ranges::find(entries_, key, &Entry::first);
            known != entries_.end()) {
            entries_.splice(entries_.begin(), entries_, known);
        } else {
            entries_.emplace_front(key, std::make_shared<Lazy<T>>());
            entries_.resize(std::min(entries_.size(), most_));
        }
        return entries_.front().second;
    }

    size_t most_;
    std::mutex mutex_;
    std::list<Entry> entries_;
};

// What is being shown of something that can be replaced. A request keeps what it began with.
template <class T> class Current {
public:
    std::shared_ptr<T> get() const {
        const std::lock_guard lock(mutex_);
        return value_;
    }
    void set(std::shared_ptr<T> value) {
        const std::lock_guard lock(mutex_);
        value_.swap(value);
    }

private:
    mutable std::mutex mutex_;
    std::shared_ptr<T> value_;
};

} // namespace clrscope::serve
