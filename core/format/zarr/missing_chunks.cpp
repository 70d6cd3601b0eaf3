#include "core/format/zarr/missing_chunks.hpp"

#include <algorithm>
#include <utility>

#include "core/format/zarr/element.hpp"

namespace headrace::zarr {

MissingChunks::MissingChunks(const Scheme& scheme, std::string path,
                             std::optional<std::string> policy)
    : scheme_(&scheme),
      path_(std::move(path)),
      policy_(std::move(policy)),
      grid_(scheme.chunking.shape) {
  if (policy_ && policy_ != "fill" && policy_ != "error") {
    throw Error(ErrorKind::invalid, "{}: missing is fill or error, not '{}'", path_, *policy_);
  }
  std::ranges::transform(grid_, scheme.chunking.chunks, grid_.begin(), ceil_div);
}

void MissingChunks::note(const ChunkIndex& index) {
  if (policy_ == "fill") return;
  if (policy_ == "error") {
    throw Error(ErrorKind::input, "{}: chunk {} is missing", path_, name_of(index));
  }
  Index number = 0;
  for (Axis axis = 0; axis < grid_.size(); ++axis) number = (number * grid_[axis]) + index[axis];
  const std::scoped_lock lock(mutex_);
  pages_[number / kPageChunks].set(number % kPageChunks);
  if (!first_ || index < *first_) first_ = index;
}

void MissingChunks::review(const std::function<void(const ChunkIndex&)>& look) {
  constexpr Index kMostLookedAt = Index{1} << 22;
  if (policy_) return;
  is_uncounted_ = volume(grid_) > kMostLookedAt;
  ChunkIndex index(grid_.size());
  for (Index number = 0; number < volume(grid_) && !is_uncounted_; ++number) {
    look(index);
    for (Axis axis = grid_.size(); axis-- > 0;) {
      if (++index[axis] < grid_[axis]) break;
      index[axis] = 0;
    }
  }
}

std::vector<std::string> MissingChunks::warnings() const {
  const std::scoped_lock lock(mutex_);
  if (is_uncounted_) {
    return {
        fmt::format("{}: any missing chunks were read as the fill value, and not counted", path_)};
  }
  if (!first_) return {};
  std::size_t count = 0;
  for (const auto& [number, page] : pages_) count += page.count();
  const Chunking& chunking = scheme_->chunking;
  return {fmt::format(
      "{}: {} missing {} read as the fill value {} ({}{}). Give the input `missing: error` to "
      "refuse that, or `missing: fill` to accept it",
      path_, count, count == 1 ? "chunk was" : "chunks were",
      excerpt(json_of(chunking.fill, chunking.encoding.dtype)), count == 1 ? "" : "the first is ",
      name_of(*first_))};
}

std::string MissingChunks::name_of(const ChunkIndex& index) const {
  const std::string key = scheme_->key_of(scheme_->corner_of(index));
  return scheme_->shardings.empty() ? key : fmt::format("{} of shard {}", to_string(index), key);
}

}  // namespace headrace::zarr
