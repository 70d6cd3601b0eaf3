// A TIFF's directories, the descriptions of tifffile, ImageJ and OME, and the pixels.

#include "core/format/tiff/tiff.hpp"

#include <vector>

#include "tests/fuzz/scratch_folder.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr headrace::Index kMostBytes = headrace::kMiB;
  static const headrace::fuzz::ScratchFolder kFolder;
  const headrace::Files files({kFolder.path()});
  headrace::InputSpec spec{kFolder.write("a.tif", headrace::fuzz::text_of(data, size))};
  for (const auto series : {std::optional<headrace::Index>(), std::optional<headrace::Index>(1)}) {
    spec.series = series;
    try {
      const headrace::Input input = headrace::tiff_format().open(files, spec);
      const headrace::Layout& layout = input.array->layout();
      if (layout.bytes() > kMostBytes || layout.workspace_bytes > kMostBytes) continue;
      std::vector<std::byte> values(layout.bytes());
      std::vector<std::byte> workspace(layout.workspace_bytes);
      input.array->read(headrace::whole_box(layout.shape), values.data(),
                        headrace::c_strides(layout.shape), headrace::Workspace(workspace));
    } catch (const headrace::Error& error) {
      headrace::fuzz::require(error.kind != headrace::ErrorKind::internal,
                              "the fault is the file's");
    }
  }
  return 0;
}
