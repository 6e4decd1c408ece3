#include "store/spool.h"

#include "formats/recording_reader.h"
#include "os/files.h"
#include "store/joiner.h"
#include "support/text.h"

#include <random>

namespace clrscope::store {
namespace {

namespace fs = std::filesystem;
using std::chrono::nanoseconds;

constexpr Nanos kFirstRetry = kSecond;
constexpr Nanos kLongestRetry = 30 * kSecond;
constexpr uint32_t kMostTimesPassed = 10;

nanoseconds about(Nanos time) {
    std::random_device random;
    return nanoseconds(std::uniform_int_distribution<Nanos>(time / 2, time)(random));
}

} // namespace

Spool::Spool(fs::path folder, uint64_t limit, Nanos gathering, std::unique_ptr<Sink> sink)
    : folder_(std::move(folder)), limit_(limit), gathering_(gathering), sink_(std::move(sink)) {
    make_folder(folder_);
    for (const std::string& name : os::names_in(folder_.string())) {
        if (const auto segment = Segment::named(name)) {
            size_ += waiting_[*segment].size = disk_size(folder_ / name);
        }
    }
    sink_->server.is_cancelled = &is_ending_;
    thread_ = std::thread([this] { work(); });
}

Spool::~Spool() {
    {
        const std::scoped_lock lock(mutex_);
        is_ending_ = true;
    }
    changed_.notify_all();
    thread_.join();
    if (lost_ != 0) {
        note("{} did not reach {}, wholly or in part", counted(lost_, "segment"),
             sink_->server.url);
    }
    if (!waiting_.empty()) {
        note("{} for {} will be sent by the next `watch` of this folder",
             counted(waiting_.size(), "segment"), sink_->server.url);
    }
}

void Spool::remove(const std::unique_lock<std::mutex>&, const Segment& segment) {
    os::remove_file((folder_ / segment.file_name()).string());
    const auto node = waiting_.extract(segment);
    size_ -= node ? node.mapped().size : 0;
}

void Spool::add(const Segment& segment, const fs::path& file) {
    const std::unique_lock lock(mutex_);
    const fs::path path = folder_ / segment.file_name();
    remove(lock, segment);
    std::error_code error;
    if (fs::create_hard_link(file, path, error); error && !fs::copy_file(file, path, error)) {
        fail("cannot write {}: {}. Make room, or lower --spool-size.", path.string(),
             error.message());
    }
    size_ += waiting_[segment].size = disk_size(path);
    while (size_ > limit_ && waiting_.size() > 1) {
        remove(lock, Segment(waiting_.begin()->first));
        ++lost_;
        if (dropped_++ == 0) {
            note(
                "the spool for {} is full, so its oldest segments are dropped. Raise --spool-size.",
                sink_->server.url);
        }
    }
    changed_.notify_all();
}

void Spool::drain(Nanos deadline) {
    std::unique_lock lock(mutex_);
    is_draining_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, nanoseconds(elapsed(monotonic_now(), deadline)),
                      [&] { return waiting_.empty() || !is_draining_; });
}

std::optional<Segment> Spool::first_after(const std::optional<Segment>& segment) {
    const std::scoped_lock lock(mutex_);
    const auto next = segment ? waiting_.upper_bound(*segment) : waiting_.begin();
    return next != waiting_.end() ? std::optional(next->first) : std::nullopt;
}

void Spool::pack(const Segment& segment) {
    Joiner joiner;
    try {
        joiner.add(formats::read_recording((folder_ / segment.file_name()).string()));
    } catch (const Error& error) {
        if (fs::exists(folder_ / segment.file_name())) {
            note("a segment is not sent: {}", error.what());
            const std::scoped_lock lock(mutex_);
            ++lost_;
        }
        return;
    }
    // The earlier part of a wait has gone with the wall samples of its own time.
    joiner.clip();
    const auto prepared =
        std::make_shared<const profile::Prepared>(joiner.finish(), profile::Filter());
    for (const std::string& metric : prepared->profile.settings.metrics) {
        if (profile::find_metric(metric) != nullptr) {
            sink_->add(segment, profile::Analysis(prepared,
                                                  {.metric = metric, .process = "", .thread = ""}));
        }
    }
}

void Spool::put_off(const std::unique_lock<std::mutex>& lock, const Segment& segment,
                    const std::string& why) {
    last_put_off_ = segment;
    const auto found = waiting_.find(segment);
    if (found != waiting_.end() && std::exchange(found->second.taken_before, taken_) != taken_ &&
        ++found->second.times_passed == kMostTimesPassed) {
        note("{} takes other segments, but has put one off {} times, which is dropped: {}",
             sink_->server.url, kMostTimesPassed, why);
        ++lost_;
        remove(lock, segment);
    }
}

void Spool::send_batch() {
    sink_->begin();
    std::vector<Segment> batch;
    last_put_off_ = first_after(last_put_off_) ? last_put_off_ : std::nullopt;
    for (auto next = first_after(last_put_off_); next && (batch.empty() || !sink_->is_full());
         next = first_after(next)) {
        pack(batch.emplace_back(*next));
    }
    std::unique_lock lock(mutex_, std::defer_lock);
    try {
        sink_->send();
        lock.lock();
        ++taken_;
    } catch (const Refusal& refusal) {
        lock.lock();
        note("{} has refused a segment, which is dropped: {}", sink_->server.url, refusal.what());
        ++lost_;
    } catch (const Postponement& postponement) {
        lock.lock();
        not_before_ = monotonic_now() + postponement.wait;
        put_off(lock, batch.at(0), postponement.what());
        throw;
    }
    std::ranges::for_each(batch, [&](const Segment& each) { remove(lock, each); });
}

std::string Spool::try_to_send() {
    try {
        send_batch();
        return "";
    } catch (const Postponement& postponement) {
        return postponement.what();
    } catch (const std::exception& error) {
        last_put_off_.reset();
        return error.what();
    }
}

void Spool::work() {
    std::unique_lock lock(mutex_);
    std::string problem;
    for (Nanos retry = 0; !is_ending_;) {
        const bool was_empty = waiting_.empty();
        changed_.wait(lock, [&] { return !waiting_.empty() || is_ending_; });
        changed_.wait_for(lock, about(was_empty ? gathering_ : retry),
                          [&] { return is_draining_ || is_ending_; });
        changed_.wait_for(lock, nanoseconds(elapsed(monotonic_now(), not_before_)),
                          [&] { return is_ending_.load(); });
        if (is_ending_) {
            return;
        }
        const bool was_draining = is_draining_;
        lock.unlock();
        const std::string failure = try_to_send();
        const bool is_last_try = was_draining && !(last_put_off_ && first_after(last_put_off_));
        lock.lock();
        if (failure.empty() && !problem.empty()) {
            note("{} takes segments again. {} were dropped.", sink_->server.url,
                 format_count(std::exchange(dropped_, 0)));
        } else if (failure != problem && !is_ending_) {
            note("cannot send to {}: {}. Segments wait in the spool, and it is tried again.",
                 sink_->server.url, failure);
        }
        problem = failure;
        retry = failure.empty() ? 0 : std::clamp(2 * retry, kFirstRetry, kLongestRetry);
        is_draining_ = is_draining_ && (!is_last_try || failure.empty());
        changed_.notify_all();
    }
}

} // namespace clrscope::store
