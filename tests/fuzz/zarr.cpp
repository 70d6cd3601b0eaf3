// The input is an array's metadata, its separate attributes and its first chunk, with a NUL after
// each of the first two. The version follows from the metadata.
#include <algorithm>
#include <vector>

#include "core/format/formats.hpp"
#include "tests/fuzz/scratch_folder.hpp"

namespace headrace {
namespace {

std::string_view take_part(std::string_view& text) {
  const std::string_view part = text.substr(0, text.find('\0'));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

void read_corner(const Array& array) {
  constexpr Index kMostWorkspace = 4 * kMiB;
  constexpr Index kMostElements = 256;
  const Layout& layout = array.layout();
  if (layout.workspace_bytes > kMostWorkspace) return;
  Shape corner = layout.shape;
  Index room = kMostElements;
  for (Index& extent : corner) {
    extent = std::min({extent, room, Index{8}});
    room /= std::max<Index>(extent, 1);
  }
  std::vector<std::byte> workspace(layout.workspace_bytes);
  std::vector<std::byte> values(volume(corner) * size_of(layout.dtype));
  array.read(whole_box(corner), values.data(), c_strides(corner), Workspace(workspace));
}

void try_store(std::string_view text) {
  static const fuzz::ScratchFolder kFolder;
  static const Files kFiles({kFolder.path()});
  const std::string_view metadata = take_part(text);
  const bool is_version_3 = metadata.find("node_type") != std::string_view::npos;
  const std::filesystem::path store = is_version_3 ? "3.zarr" : "2.zarr";
  kFolder.write(store / (is_version_3 ? "zarr.json" : ".zarray"), metadata);
  kFolder.write(store / ".zattrs", take_part(text));
  kFolder.write(store / (is_version_3 ? "c/0/0" : "0.0"), text);
  try {
    const Input input = open_input(kFiles, {kFolder.path() / store});
    read_corner(*input.array);
    input.conclude();
  } catch (const Error& error) {
    fuzz::require(error.kind != ErrorKind::internal, "bad input is no internal error");
  }
}

}  // namespace
}  // namespace headrace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  headrace::try_store(headrace::fuzz::text_of(data, size));
  return 0;
}
