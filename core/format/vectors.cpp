#include "core/format/vectors.hpp"

namespace headrace {

Format vectors_format() {
  return {"vectors", "a vector file", {".fbin", ".ibin", ".u8bin", ".i8bin"}};
}

}  // namespace headrace
