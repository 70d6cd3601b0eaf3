#pragma once

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include "core/base/units.hpp"

namespace headrace {

/// Keeps few of many numbered files open. Threads share one that is open, and none waits while
/// another opens or closes a different one.
template <class Member>
class MemberCache {
 public:
  using Open = std::function<Member(Index)>;
  using Close = std::function<void(Index, Member&)>;

  /// Those in use stay open, even past `capacity`.
  MemberCache(Index capacity, Open open, Close close)
      : capacity_(capacity), open_(std::move(open)), close_(std::move(close)) {}

  /// `action` takes the member, and returns whether it is unlikely to be needed again.
  void use(Index number, const auto& action) {
    const auto entry = acquire(number);
    bool is_spent = false;
    try {
      is_spent = action(*entry->member);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      --entry->users;
      throw;
    }
    release(entry, is_spent);
  }

  /// None may be in use.
  void close_all() {
    std::unique_lock lock(mutex_);
    while (!entries_.empty()) close(entries_.begin(), lock);
  }

 private:
  struct Entry {
    Index number = 0;
    std::optional<Member> member;
    int users = 1;
    bool is_ready = false;  // neither being opened nor being closed
    bool is_spent = false;
  };
  using Handle = typename std::list<Entry>::iterator;

  Handle acquire(Index number) {
    std::unique_lock lock(mutex_);
    Handle entry;
    changed_.wait(lock, [&] {
      entry = std::ranges::find(entries_, number, &Entry::number);
      return entry == entries_.end() || entry->is_ready;
    });
    if (entry != entries_.end()) {
      ++entry->users;
      entries_.splice(entries_.end(), entries_, entry);
      return entry;
    }
    entry = entries_.insert(entries_.end(), Entry{number});
    change(entry, lock, [&] { entry->member.emplace(open_(number)); });
    return entry;
  }

  void release(Handle entry, bool is_spent) {
    std::unique_lock lock(mutex_);
    entry->is_spent |= is_spent;
    if (--entry->users == 0 && entry->is_spent) {
      close(entry, lock);
    } else if (std::ssize(entries_) > capacity_) {
      const auto idle = std::ranges::find_if(
          entries_, [](const Entry& other) { return other.is_ready && other.users == 0; });
      if (idle != entries_.end()) close(idle, lock);
    }
  }

  void close(Handle entry, std::unique_lock<std::mutex>& lock) {
    change(entry, lock, [&] {
      Member member = *std::exchange(entry->member, std::nullopt);
      close_(entry->number, member);
    });
  }

  /// Runs `step` unlocked. An entry that it leaves empty goes, even if it throws.
  void change(Handle entry, std::unique_lock<std::mutex>& lock, const auto& step) {
    entry->is_ready = false;
    lock.unlock();
    std::exception_ptr failure;
    try {
      step();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    entry->is_ready = true;
    if (!entry->member) entries_.erase(entry);
    changed_.notify_all();
    if (failure) std::rethrow_exception(failure);
  }

  Index capacity_;
  Open open_;
  Close close_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Entry> entries_;  // from the least recently used
};

}  // namespace headrace
