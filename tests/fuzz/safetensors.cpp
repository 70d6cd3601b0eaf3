#include "core/format/formats.hpp"
#include "tests/fuzz/scratch_folder.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace headrace;  // NOLINT(google-build-using-namespace)
  static const fuzz::ScratchFolder kFolder;
  static const Files kFiles({kFolder.path()});
  try {
    const std::string path = kFolder.write("a.safetensors", fuzz::text_of(data, size));
    const auto listing = std::get<Listing>(describe_input(kFiles, {path}));
    Index bytes = 0;
    for (const auto& [name, tensor, problem] : listing.entries) {
      if (tensor) bytes += volume(tensor->shape) * size_of(tensor->dtype);
    }
    fuzz::require(bytes < static_cast<Index>(size), "the tensors lie within the file");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a good answer.
  }
  return 0;
}
