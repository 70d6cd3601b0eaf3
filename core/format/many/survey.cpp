#include "core/format/many/survey.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <numeric>
#include <utility>

#include "core/format/many/member_cost.hpp"

namespace headrace {
namespace {

std::vector<Attribute> packing_of(const Metadata& metadata) {
  std::vector<Attribute> packing;
  std::ranges::copy_if(metadata.attributes, std::back_inserter(packing), is_packing);
  std::ranges::sort(packing, {}, &Attribute::name);
  return packing;
}

/// Takes the members in any order, and keeps almost nothing of each.
class Surveyor {
 public:
  Surveyor(const Members& members, const Input& first, std::optional<Index> concat)
      : members_(&members),
        first_(first.array->layout()),
        packing_(packing_of(first.description.metadata)),
        survey_{.is_stacked = !concat,
                .starts = std::vector<Index>(members.count() + 1),
                .input = {.description = first.description}} {
    if (!concat) return;
    const Index rank = std::ssize(first_.shape);
    if (*concat < -rank || *concat >= rank) {
      throw Error(ErrorKind::invalid, "concat is {}, but {} has the shape {}, with no such axis",
                  *concat, members.path(0), to_string(first_.shape));
    }
    survey_.axis = (*concat + rank) % rank;
  }

  void add(Index number, const Input& member) {
    const Layout& layout = member.array->layout();
    check_fit(number, layout);
    std::vector<Attribute> packing = packing_of(member.description.metadata);

    const std::scoped_lock lock(mutex_);
    survey_.starts[number + 1] = survey_.is_stacked ? 1 : layout.shape[survey_.axis];
    workspace_bytes_ = std::max(workspace_bytes_, layout.workspace_bytes);
    // Larger chunks lose more when tiles cut them.
    chunks_ = std::max(chunks_, {volume(layout.chunks), layout.chunks});
    if (packing != packing_) other_packings_[number] = std::move(packing);
    keep_shared(number, member.description.metadata);
    std::ranges::copy(member.files, std::back_inserter(survey_.input.files));
    std::ranges::copy(member.folders, std::back_inserter(survey_.input.folders));
  }

  Survey finish() && {
    std::vector<Index>& starts = survey_.starts;
    const Index longest = std::ranges::max(starts);
    std::partial_sum(starts.begin(), starts.end(), starts.begin(),
                     [](Index a, Index b) { return std::min(a + b, kMaxElements + 1); });
    lay_out(longest);
    describe();
    return std::move(survey_);
  }

 private:
  void check_fit(Index number, const Layout& layout) const {
    const std::string& path = members_->path(number);
    if (layout.dtype != first_.dtype) {
      throw Error(ErrorKind::input, "{} has the dtype {}, but the first file, {}, has {}", path,
                  name_of(layout.dtype), members_->path(0), name_of(first_.dtype));
    }
    Shape expected = first_.shape;
    const bool is_free = !survey_.is_stacked && layout.shape.size() == expected.size();
    if (is_free) expected[survey_.axis] = layout.shape[survey_.axis];
    if (layout.shape == expected) return;
    throw Error(ErrorKind::input, "{} has the shape {}, but the first file, {}, has {}; {}", path,
                to_string(layout.shape), members_->path(0), to_string(first_.shape),
                survey_.is_stacked
                    ? "only files joined with concat may differ, along its axis"
                    : fmt::format("they may differ only along axis {}", survey_.axis));
  }

  void keep_shared(Index number, const Metadata& other) {
    Metadata& shared = survey_.input.description.metadata;
    if (shared.dimension_names != other.dimension_names) shared.dimension_names.clear();
    std::erase_if(shared.attributes, [&](const Attribute& attribute) {
      if (std::ranges::count(other.attributes, attribute) > 0) return false;
      if (attribute.name == "units") {
        survey_.warnings.push_back(
            fmt::format("{} and {} state different units; their values are joined as they are",
                        members_->path(0), members_->path(number)));
      }
      return true;
    });
  }

  /// A list with an item for each of the members' axes gets one for the new axis.
  template <class T>
  void add_axis(std::vector<T>& list, T item) const {
    if (survey_.is_stacked) list.insert(list.begin(), std::move(item));
  }

  void lay_out(Index longest) {
    constexpr Index kWorthOpening = kMiB;  // takes about as long to read as a header to parse
    Shape shape = first_.shape;
    add_axis(shape, Index{1});
    shape[survey_.axis] = survey_.starts.back();
    try {
      check_shape(shape);
    } catch (const Error& error) {
      throw Error(ErrorKind::input, "cannot join {}: {}", members_->title(), error.what());
    }

    Layout largest{first_.dtype, first_.shape, first_.strides, 0, chunks_.second};
    if (!survey_.is_stacked) largest.shape[survey_.axis] = longest;
    Shape chunks = chunks_worth_opening(largest, members_->count(), kWorthOpening);
    add_axis(chunks, Index{1});
    Strides strides = first_.strides;
    add_axis(strides, std::numeric_limits<Index>::max());
    survey_.layout = {.dtype = first_.dtype,
                      .shape = shape,
                      .strides = dense_strides(shape, order_of(strides)),
                      .chunks = chunks,
                      .workspace_bytes = workspace_bytes_};
  }

  void describe() {
    FileDescription& description = survey_.input.description;
    Metadata& metadata = description.metadata;
    description.shape = survey_.layout.shape;
    description.counts = {{"files", members_->count()}};
    if (!description.chunks.empty()) add_axis(description.chunks, Index{1});
    if (!description.shards.empty()) add_axis(description.shards, Index{1});
    if (!metadata.dimension_names.empty()) add_axis(metadata.dimension_names, std::string());
    if (other_packings_.empty()) return;

    metadata.mixed_packing.axis = survey_.axis;
    for (Index number = 0; number < members_->count(); ++number) {
      const auto other = other_packings_.find(number);
      metadata.mixed_packing.parts.push_back(
          {members_->path(number), survey_.extent_of(number),
           other != other_packings_.end() ? other->second : packing_});
    }
  }

  const Members* members_;
  Layout first_;
  std::vector<Attribute> packing_;  // the first's
  std::mutex mutex_;
  Survey survey_;  // until the end, `starts` holds extents
  Index workspace_bytes_ = 0;
  std::pair<Index, Shape> chunks_;  // the largest, after their volume
  std::map<Index, std::vector<Attribute>> other_packings_;
};

}  // namespace

Shape Survey::shape_of_member(Index number) const {
  Shape shape = layout.shape;
  shape[axis] = extent_of(number);
  if (is_stacked) shape.erase(shape.begin());
  return shape;
}

Survey survey(Members& members, std::optional<Index> concat) {
  const Input first = members.open(0);
  Surveyor surveyor(members, first, concat);
  surveyor.add(0, first);
  members.for_each(1, [&](Index number) { surveyor.add(number, members.open(number)); });
  return std::move(surveyor).finish();
}

}  // namespace headrace
