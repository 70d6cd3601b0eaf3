#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "core/array/array.hpp"
#include "core/format/hdf5/mapping.hpp"

namespace headrace::hdf5 {

/// An array that a virtual dataset draws on. It holds no file open.
struct Source {
  Layout layout;
  std::function<std::shared_ptr<Array>()> open;
  std::shared_ptr<Array> nested;  // instead, where it is virtual too
};

/// The few sources that were read last, shared by all the virtual datasets behind one input.
class OpenSources {
 public:
  std::shared_ptr<Array> get(const Source& source);

 private:
  std::mutex mutex_;
  std::list<std::pair<const Source*, std::shared_ptr<Array>>> recent_;
};

struct VirtualPart {
  Mapping mapping;
  std::shared_ptr<const Source> source;
};

struct VirtualLayout {
  DType dtype{};
  Shape shape;
  std::vector<std::byte> fill;     // for what no part has
  std::vector<VirtualPart> parts;  // where they overlap, the last counts
};

/// A source of another dtype must be of integers or floats, as the array must then be.
std::shared_ptr<Array> virtual_array(VirtualLayout layout, std::shared_ptr<OpenSources> open);

}  // namespace headrace::hdf5
