#include "core/format/hdf5/writer.hpp"

#include <algorithm>
#include <set>

#include "core/format/flat_array.hpp"
#include "core/format/hdf5/hdf5.hpp"
#include "core/format/hdf5/scale_editor.hpp"

namespace headrace::hdf5 {
namespace {

H5L_type_t link_type(const Object& group, const std::string& link) {
  H5L_info_t info{};
  group.check(H5Lget_info(*group, link.c_str(), &info, H5P_DEFAULT));
  return info.type;
}

/// The group that is to hold the variable, made if need be.
Object group_for(Object group, const Variable& variable) {
  std::vector<std::string> steps = steps_of(variable.name);
  steps.pop_back();
  for (const std::string& step : steps) {
    if (!group.has_link(step)) {
      group = group.adopt(step, H5Gcreate2(*group, step.c_str(), *utf8_link(),
                                           *creation_list(H5P_GROUP_CREATE), H5P_DEFAULT));
      continue;
    }
    if (link_type(group, step) == H5L_TYPE_EXTERNAL ||
        header_of(group, step).type != H5O_TYPE_GROUP) {
      throw Error(ErrorKind::output, "cannot write {}: {}/{} is not a group in this file",
                  group.container->where(variable.name), group.name, step);
    }
    group = group.child(step);
  }
  return group;
}

class Edit {
 public:
  Edit(Object root, const std::vector<Variable>& variables)
      : root_(std::move(root)), variables_(&variables) {}

  /// Deletes what has the variables' names, and returns those of them that were arrays.
  std::vector<std::string> make_way() {
    std::vector<std::string> replaced;
    // Dimensions go last, when it is known which of their users stay.
    for (const bool takes_scales : {false, true}) {
      for (const Variable& variable : *variables_) {
        if (remove(variable, takes_scales))
          replaced.push_back(root_.container->where(variable.name));
      }
    }
    return replaced;
  }

  /// Whether there is only the way to the variables.
  [[nodiscard]] bool is_vacant(const Object& group) const {
    return attribute_names(group).empty() &&
           std::ranges::all_of(links_in(group), [&](const Link& link) {
             const auto is_below = [&](const Variable& variable) {
               return variable.name.starts_with(group.name + "/" + link.name + "/");
             };
             return link.is_hard && std::ranges::any_of(*variables_, is_below) &&
                    is_vacant(group.child(link.name));
           });
  }

  std::vector<Object> create() {
    std::vector<Object> datasets;
    for (const Variable& variable : *variables_) {
      datasets.push_back(variable.create(group_for(root_, variable)));
    }
    scales_.introduce(datasets, *variables_);
    return datasets;
  }

 private:
  bool remove(const Variable& variable, bool takes_scales) {
    const Object group = group_for(root_, variable);
    const std::string link = steps_of(variable.name).back();
    if (!group.has_link(link)) return false;
    bool was_array = true;
    if (link_type(group, link) == H5L_TYPE_HARD) {
      const Object old = group.child(link);
      if (!old.is_dataset()) {
        throw Error(ErrorKind::output, "cannot write {}: it is {}, not an array", old.where(),
                    old.is_group() ? "a group" : "a type");
      }
      if (is_scale(old) && !takes_scales) return false;
      was_array = !is_bare_dimension(old);
      if (header_of(old).hard_links == 1) scales_.retire(old);
    }
    group.check(H5Ldelete(*group, link.c_str(), H5P_DEFAULT));
    return was_array;
  }

  Object root_;
  const std::vector<Variable>* variables_;
  ScaleEditor scales_;
};

void check_apart(const std::string& path, const std::vector<Variable>& variables) {
  std::set<std::string> names;
  for (const Variable& variable : variables) {
    if (names.insert(variable.name + "/").second) continue;
    throw Error(ErrorKind::invalid, "two outputs would both be written to {}::{}", path,
                variable.name);
  }
  const auto outer =
      std::ranges::adjacent_find(names, [](auto& a, auto& b) { return b.starts_with(a); });
  if (outer == names.end()) return;
  throw Error(ErrorKind::invalid, "{}::{} cannot be both an array and a group", path,
              outer->substr(0, outer->size() - 1));
}

}  // namespace

Effect rehearse(const std::string& path, const std::shared_ptr<File>& existing,
                const std::vector<Variable>& variables) {
  check_apart(path, variables);
  const Lock lock;
  const Object root = Container::write(
      path, {.file = existing, .size = existing ? existing->size() : 0, .is_rehearsal = true});
  Edit edit(root, variables);
  Effect effect{edit.make_way()};
  if (existing) {
    const bool has_user_block = existing->read(0, std::ssize(kSignature)) != kSignature;
    effect.keeps_anything = has_user_block || !edit.is_vacant(root);
  }
  edit.create();
  return effect;
}

Writer::Writer(const std::shared_ptr<File>& file, Index kept_bytes,
               const std::vector<Variable>& variables) {
  const Lock lock;
  const Object root = Container::write(file->path(), {.file = file, .size = kept_bytes});
  container_ = root.container;
  Edit edit(root, variables);
  if (kept_bytes > 0) edit.make_way();
  const std::vector<Object> datasets = edit.create();
  root.check(H5Fflush(*root, H5F_SCOPE_LOCAL));  // which gives the file its length

  for (std::size_t i = 0; i < datasets.size(); ++i) {
    const Chunking& chunking = variables[i].chunking;
    if (variables[i].is_flat()) {
      const auto offset =
          volume(chunking.shape) > 0 ? static_cast<Index>(H5Dget_offset(*datasets[i])) : 0;
      root.check(offset);
      arrays_.push_back(
          flat_array(file, variables[i].blueprint().layout, offset, chunking.encoding.byte_order));
    } else {
      stores_.push_back(std::make_shared<IndexedChunks>(
          datasets[i], variables[i].codecs(),
          IndexedChunks::Settings{chunking.shape, chunking.chunks}));
      arrays_.push_back(chunked_array(chunking, stores_.back(), true));
    }
  }
}

void Writer::finish() {
  const Lock lock;
  for (const auto& store : stores_) store->release();
  container_->close();
}

}  // namespace headrace::hdf5
