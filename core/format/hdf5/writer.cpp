#include "core/format/hdf5/writer.hpp"

#include <algorithm>
#include <set>

#include "core/format/flat_array.hpp"
#include "core/format/hdf5/hdf5.hpp"
#include "core/format/hdf5/scale_editor.hpp"
#include "core/format/hdf5/settling.hpp"
#include "core/format/output.hpp"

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

Object rehearsal_of(const std::string& path, const std::shared_ptr<File>& existing) {
  return Container::write(
      path, {.file = existing, .size = existing ? existing->size() : 0, .is_rehearsal = true});
}

/// Of a dataset that is flat. It has no bytes otherwise.
Extent values_of(const Object& dataset, const Variable& variable) {
  const Index bytes = variable.is_flat() ? variable.blueprint().layout.bytes() : 0;
  return {bytes > 0 ? dataset.check(static_cast<Index>(H5Dget_offset(*dataset))) : 0, bytes};
}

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
  const Object root = rehearsal_of(path, existing);
  Edit edit(root, variables);
  Effect effect{edit.make_way()};
  if (existing) {
    const bool has_user_block = existing->read(0, std::ssize(kSignature)) != kSignature;
    effect.keeps_anything = has_user_block || !edit.is_vacant(root);
  }
  edit.create();
  return effect;
}

// What a crash leaves of the library's own structures cannot be trusted, so they are always made
// anew, around the values.
Writer::Writer(const std::shared_ptr<File>& file, const std::shared_ptr<File>& original,
               const std::vector<Variable>& variables, const std::shared_ptr<Ledger>& ledger) {
  std::vector<Object> datasets;
  std::vector<Extent> values;  // one for each dataset, and then the chunks
  {
    const Lock lock;
    const Object root = rehearsal_of(file->path(), original);
    container_ = root.container;
    Edit edit(root, variables);
    if (original) edit.make_way();
    datasets = edit.create();
    root.check(H5Fflush(*root, H5F_SCOPE_LOCAL));  // which gives the file its length
    std::ranges::transform(datasets, variables, std::back_inserter(values), values_of);
  }
  const auto earlier = ledger ? ledger->take_earlier() : std::vector<Ledger::Entry>();
  for (const Ledger::Entry& entry : earlier) values.push_back({entry.offset, entry.bytes});
  settle(container_->medium(), file, values);  // a long copy, which must not hold the lock

  for (std::size_t i = 0; i < datasets.size(); ++i) {
    const Chunking& chunking = variables[i].chunking;
    auto& store = stores_.emplace_back();
    if (variables[i].is_flat()) {
      arrays_.push_back(flat_array(file, variables[i].blueprint().layout, values[i].offset,
                                   chunking.encoding.byte_order));
      continue;
    }
    store =
        std::make_shared<IndexedChunks>(datasets[i], variables[i].codecs(),
                                        IndexedChunks::Settings{.extents = chunking.shape,
                                                                .chunks = chunking.chunks,
                                                                .ledger = ledger,
                                                                .number = static_cast<Index>(i)});
    arrays_.push_back(chunked_array(chunking, store, true));
  }
  for (const Ledger::Entry& entry : earlier) {
    if (entry.array < 0 || entry.array >= std::ssize(stores_) || !stores_[entry.array]) {
      throw Unusable(ErrorKind::output, "{} was begun with other arrays", file->path().string());
    }
    stores_[entry.array]->restore(entry);
  }
}

void Writer::finish() {
  const Lock lock;
  for (const auto& store : stores_) {
    if (!store) continue;
    store->check_complete();
    store->release();
  }
  container_->close();
}

}  // namespace headrace::hdf5
