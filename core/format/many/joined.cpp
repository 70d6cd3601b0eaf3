#include "core/format/many/joined.hpp"

#include <algorithm>
#include <utility>

#include "core/format/many/member_cache.hpp"
#include "core/format/many/member_cost.hpp"
#include "core/format/many/survey.hpp"

namespace headrace {
namespace {

class JoinedArray final : public Array {
 public:
  JoinedArray(const Files& files, const InputSpec& spec, std::vector<std::string> paths)
      : members_(files, spec, std::move(paths)),
        survey_(survey(members_, spec.concat)),
        cache_(
            kMembersKeptOpen, [this](Index number) { return reopen(number); },
            [this](Index number, const Input& member) { members_.close(number, member); }) {}

  [[nodiscard]] const Layout& layout() const override { return survey_.layout; }

  void read(const Box& box, std::byte* to, const Strides& strides,
            Workspace workspace) const override {
    if (volume(shape_of(box)) == 0) return;
    const std::vector<Index>& starts = survey_.starts;
    const Range range = box[survey_.axis];
    const int added_axes = survey_.is_stacked ? 1 : 0;
    const Strides member_strides(strides.begin() + added_axes, strides.end());
    Box part(box.begin() + added_axes, box.end());

    for (Index done = 0; done < range.count;) {
      const Index index = range.start + (done * range.step);
      const Index number = std::ranges::upper_bound(starts, index) - starts.begin() - 1;
      const Index count =
          std::min(range.count - done, ceil_div(starts[number + 1] - index, range.step));
      if (!survey_.is_stacked) part[survey_.axis] = {index - starts[number], count, range.step};
      std::byte* const place = to + (done * strides[survey_.axis] * size_of(layout().dtype));
      cache_.use(number, [&](const Input& member) {
        member.array->read(part, place, member_strides, workspace);
        return shape_of(part) == member.array->layout().shape;
      });
      done += count;
    }
  }

  void write(const Box& /*box*/, const std::byte* /*from*/, const Strides& /*strides*/,
             Workspace /*workspace*/) override {
    throw Error(ErrorKind::internal, "an input was written to");
  }

  Input take_input() { return std::move(survey_.input); }

  Fingerprint fingerprint() { return members_.fingerprint(); }

  void review() {
    cache_.close_all();
    members_.review();
  }

  std::vector<std::string> conclude() {
    cache_.close_all();
    std::vector<std::string> warnings = members_.conclude();
    warnings.insert(warnings.end(), survey_.warnings.begin(), survey_.warnings.end());
    return warnings;
  }

 private:
  /// A folder, or a file that links to others, can change and keep its time.
  Input reopen(Index number) {
    Input member = members_.open(number);
    const Layout& found = member.array->layout();
    if (found.dtype != layout().dtype || found.shape != survey_.shape_of_member(number) ||
        found.workspace_bytes > layout().workspace_bytes) {
      throw members_.changed(number);
    }
    return member;
  }

  Members members_;
  Survey survey_;
  mutable MemberCache<Input> cache_;
};

}  // namespace

Input open_joined(const Files& files, const InputSpec& spec, std::vector<std::string> paths) {
  const auto array = std::make_shared<JoinedArray>(files, spec, std::move(paths));
  Input input = array->take_input();
  input.array = array;
  input.conclude = [array] { return array->conclude(); };
  input.fingerprint = [array] { return array->fingerprint(); };
  input.review = [array] { array->review(); };
  return input;
}

}  // namespace headrace
