#include "core/format/tiff/tiff.hpp"

namespace headrace {

Format tiff_format() { return {"tiff", "TIFF", {".tif", ".tiff", ".btf"}}; }

}  // namespace headrace
