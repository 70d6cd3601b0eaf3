#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "core/format/format.hpp"
#include "core/format/many/member_cache.hpp"
#include "core/format/many/series_draft.hpp"

namespace headrace {

/// Whether such members are not flat, and so few that they may all be open until the end, which
/// lets them be larger than a tile.
bool stays_open(const Layout& member, Index count);

/// The layout of `count` files of this one, along a new first axis.
Layout series_layout(const Layout& member, Index count);

/// Writes each index of its first axis to a file of its own. A flat member may be closed and opened
/// again at any time. One of many others is written by one tile, and counts only once it is whole.
class SeriesArray final : public Array {
 public:
  SeriesArray(FilePlan plan, Index count, std::shared_ptr<SeriesDraft> draft);

  [[nodiscard]] const Layout& layout() const override { return layout_; }
  void read(const Box& box, std::byte* to, const Strides& strides,
            Workspace workspace) const override;
  void write(const Box& box, const std::byte* from, const Strides& strides,
             Workspace workspace) override;

  /// After the last write.
  void finish();

 private:
  struct Member {
    std::shared_ptr<File> file;
    FileWriter writer;
    Index unwritten = 0;                   // elements
    std::set<std::vector<Index>> corners;  // of the boxes written, since a segment may run twice
  };

  [[nodiscard]] const Layout& member_layout() const { return plan_.blueprint.layout; }
  [[nodiscard]] Member open(Index number) const;
  void close(Index number, const Member& member) const;
  /// Returns whether the member is now whole.
  bool count_written(Member& member, const Box& box);

  FilePlan plan_;
  Layout layout_;
  std::shared_ptr<SeriesDraft> draft_;
  bool stays_open_;
  std::mutex counting_;
  MemberCache<Member> cache_;
};

}  // namespace headrace
