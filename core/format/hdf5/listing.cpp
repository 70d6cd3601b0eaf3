#include "core/format/hdf5/listing.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "core/format/hdf5/dimensions.hpp"
#include "core/format/hdf5/types.hpp"

namespace headrace::hdf5 {
namespace {

constexpr std::size_t kMostLevels = 256;

class Survey {
 public:
  Survey(Trail& trail, const Object& root) : trail_(&trail) {
    enter(root, "");
    // Links come last, so that a group is listed under its own name.
    for (; !links_.empty(); links_.pop_front()) visit(root, links_.front(), links_.front());
  }

  Contents contents() && {
    std::ranges::sort(contents_.datasets);
    std::ranges::sort(contents_.arrays);
    return std::move(contents_);
  }

 private:
  void enter(const Object& group, const std::string& name) {
    if (!groups_.insert(identity_of(group)).second) return;
    if (steps_of(name).size() > kMostLevels) {
      throw Error(ErrorKind::input, "{} is past the limit of {} nested groups", group.where(),
                  kMostLevels);
    }
    for (const Link& link : links_in(group)) {
      const std::string inner = name + "/" + link.name;
      link.is_hard ? visit(group, link.name, inner) : links_.push_back(inner);
    }
  }

  void visit(const Object& group, const std::string& link, const std::string& name) {
    try {
      const Object object = trail_->find(group, link);
      if (object.is_group()) enter(object, name);
      if (object.is_dataset() && !is_bare_dimension(object)) add(object, variable_name(name));
    } catch (const Error&) {  // opening the name gives the reason
      contents_.datasets.push_back(name);
      contents_.arrays.push_back(name);
    }
  }

  void add(const Object& dataset, const std::string& name) {
    const bool is_numeric = encoding_of(*dataset.own(H5Dget_type(*dataset))).has_value();
    if (is_numeric && numeric_.insert(identity_of(dataset)).second)
      contents_.arrays.push_back(name);
    contents_.datasets.push_back(name);
  }

  Trail* trail_;
  std::deque<std::string> links_;
  std::set<Identity> groups_;
  std::set<Identity> numeric_;
  Contents contents_;
};

}  // namespace

Contents contents_of(Trail& trail, const Object& root) { return Survey(trail, root).contents(); }

}  // namespace headrace::hdf5
