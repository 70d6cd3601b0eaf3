#include "core/format/formats.hpp"
#include "tests/fuzz/scratch_folder.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace headrace;  // NOLINT(google-build-using-namespace)
  static const fuzz::ScratchFolder kFolder;
  static const Files kFiles({kFolder.path()});
  for (const char* name : {"a.fbin", "a.u8bin"}) {
    try {
      const Input input = open_input(kFiles, {kFolder.write(name, fuzz::text_of(data, size))});
      fuzz::require(input.array->layout().bytes() + 8 == static_cast<Index>(size),
                    "the rows fill the file");
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a good answer.
    }
  }
  return 0;
}
