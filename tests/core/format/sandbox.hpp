#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "core/array/array.hpp"
#include "core/format/files.hpp"

namespace headrace {

namespace fs = std::filesystem;

/// Matches a call that throws an Error of this kind, whose message holds every one of the parts.
template <class... Parts>
auto fails(ErrorKind kind, const Parts&... parts) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Field(&Error::kind, kind),
                     testing::Property(&Error::what, testing::HasSubstr(parts))...));
}

inline void put(const fs::path& path, const std::string& bytes) { std::ofstream(path) << bytes; }

inline std::string contents(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

inline std::set<std::string> names_in(const fs::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

/// All of an int16 array, in C order.
inline std::vector<std::int16_t> values_of(const Array& array) {
  const Shape& shape = array.layout().shape;
  std::vector<std::int16_t> values(volume(shape));
  std::vector<std::byte> memory(array.layout().workspace_bytes);
  array.read(whole_box(shape), reinterpret_cast<std::byte*>(values.data()), c_strides(shape),
             Workspace(memory));
  return values;
}

inline void fill(Array& array, const Box& box, const std::vector<std::int16_t>& values) {
  std::vector<std::byte> memory(array.layout().workspace_bytes);
  array.write(box, reinterpret_cast<const std::byte*>(values.data()), c_strides(shape_of(box)),
              Workspace(memory));
}

/// A root, and a folder outside it whose name begins with the root's.
class Sandbox : public testing::Test {
 public:
  ~Sandbox() override { fs::remove_all(top); }

  const fs::path top = make_top();
  const fs::path root = make_folder(top / "data");
  const fs::path outside = make_folder(top / "data-private");
  const Files files{{root}};

  static fs::path make_folder(const fs::path& path) {
    fs::create_directory(path);
    return path;
  }

 private:
  static fs::path make_top() {
    std::string name = fs::temp_directory_path() / "headrace-test-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw file_error(ErrorKind::output, "create", name);
    return fs::canonical(name);
  }
};

}  // namespace headrace
