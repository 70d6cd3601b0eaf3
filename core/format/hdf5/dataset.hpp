#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/array/array.hpp"
#include "core/format/hdf5/trail.hpp"
#include "core/format/hdf5/types.hpp"

namespace headrace::hdf5 {

/// What the datasets behind one input share.
struct Reading {
  Trail trail;
  bool refuses_unwritten = false;
  bool fills_absent_sources = false;
};

/// A dataset, with what every layout of one has.
struct Dataset {
  explicit Dataset(Object opened);

  Object object;
  Handle creation;  // its list of properties
  H5D_layout_t layout;
  Encoding encoding;
  Shape shape;

  /// One element in the host's byte order.
  [[nodiscard]] std::vector<std::byte> fill() const;
};

struct OpenArray {
  std::shared_ptr<Array> array;
  Shape chunks;  // as the file has them
  std::string codec;
};

/// Of any dataset but a virtual one. A chunked one may be given a shape past its extents.
OpenArray stored_array(const Dataset& dataset, const std::shared_ptr<Reading>& reading);

/// Reads a name through one of the library's calls, which first tell its length.
std::string fetch_name(const Object& owner, const auto& get) {
  std::string name(owner.check(get(nullptr, 0)), '\0');
  owner.check(get(name.data(), name.size() + 1));
  return name;
}

}  // namespace headrace::hdf5
