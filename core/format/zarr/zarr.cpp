#include "core/format/zarr/zarr.hpp"

#include <boost/algorithm/string/predicate.hpp>

namespace headrace {

Format zarr_format() { return {"zarr", "Zarr", {".zarr"}}; }

std::optional<std::filesystem::path> zarr_store_of(const std::filesystem::path& path) {
  std::filesystem::path store;
  for (const std::filesystem::path& name : path) {
    store /= name;
    if (boost::algorithm::iends_with(name.native(), ".zarr")) return store;
  }
  return std::nullopt;
}

}  // namespace headrace
