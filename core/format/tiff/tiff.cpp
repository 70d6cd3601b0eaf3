#include "core/format/tiff/tiff.hpp"

#include "core/format/tiff/reading.hpp"
#include "core/format/tiff/writing.hpp"

namespace headrace {

Format tiff_format() {
  using namespace std::string_view_literals;
  return {.name = "tiff",
          .title = "TIFF",
          .extensions = {".tif", ".tiff", ".btf"},
          .magics = {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv},
          .input_keys = {"series", "missing"},
          .output_keys = {"compressor", "level", "chunks", "bigtiff", "imagej", "byte_order",
                          "dimension_names", "attrs"},
          .open = tiff::open_tiff,
          .plan_file = tiff::plan_tiff};
}

}  // namespace headrace
