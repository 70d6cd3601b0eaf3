#pragma once

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace headrace {

/// What is to be done under another lock. Only the thread that finds it empty waits for that lock,
/// and then does it all, so the others go back to their work instead of sleeping in a queue.
class Inbox {
 public:
  using Item = std::function<void()>;

  /// Says whether the caller must `take`.
  [[nodiscard]] bool add(Item item) {
    const std::scoped_lock lock(mutex_);
    items_.push_back(std::move(item));
    return items_.size() == 1;
  }

  std::vector<Item> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(items_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<Item> items_;
};

}  // namespace headrace
