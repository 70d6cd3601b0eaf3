#include "core/format/safetensors.hpp"

namespace headrace {

Format safetensors_format() { return {"safetensors", "safetensors", {".safetensors"}}; }

}  // namespace headrace
