#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/format/hdf5/dimensions.hpp"
#include "core/format/hdf5/variable.hpp"

namespace headrace::hdf5 {

/// Keeps a file's dimensions sound while datasets go and come.
class ScaleEditor {
 public:
  /// Before a dataset is deleted. Bare dimensions that only it used go too. If it is a dimension
  /// that others use, the next dataset of its name takes them over.
  void retire(const Object& dataset);
  /// Gives new datasets their dimensions, or in plain HDF5 their labels.
  void introduce(const std::vector<Object>& datasets, const std::vector<Variable>& variables);

 private:
  struct Vacancy {
    std::vector<Attachment> users;
    Index length = 0;
    std::optional<int> id;
  };

  void make_coordinates(const Object& dataset, const Variable& variable);
  void attach_axis(const Object& dataset, unsigned axis, Index length, const std::string& stated);
  std::optional<Object> dimension_for(const Object& group, const std::string& name, Index length);
  int unused_id(const Object& any);

  std::map<std::string, Vacancy> vacancies_;
  std::optional<std::set<int>> ids_;  // NetCDF's numbers for the file's dimensions
};

}  // namespace headrace::hdf5
