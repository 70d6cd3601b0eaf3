#include "core/format/zarr/zarr.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "core/format/zarr/input.hpp"
#include "core/format/zarr/output.hpp"

namespace headrace {

Format zarr_format() {
  return {.name = "zarr",
          .title = "Zarr",
          .extensions = {".zarr"},
          .input_keys = {"missing"},
          .output_keys = {"chunks", "shards", "compressor", "level", "zarr_format",
                          "dimension_names", "attrs", "order", "byte_order"},
          .open = zarr::open_array,
          .list = zarr::list_arrays,
          .plan_output = zarr::plan_arrays,
          .publisher = &zarr::kPublisher};
}

std::optional<std::filesystem::path> zarr_store_of(const std::filesystem::path& path) {
  std::optional<std::filesystem::path> store;
  std::filesystem::path here;
  for (const std::filesystem::path& name : path) {
    here /= name;
    if (boost::algorithm::iends_with(name.native(), ".zarr")) store = here;
    if (name == "..") store.reset();
  }
  return store;
}

void split_zarr_member(OutputSpec& spec) {
  const std::optional<std::filesystem::path> store = zarr_store_of(spec.path);
  if (!store) return;
  std::string below = std::filesystem::path(spec.path).lexically_relative(*store);
  spec.path = *store;
  if (below == ".") return;
  boost::algorithm::replace_first(below, "::", "/");
  spec.name = spec.name ? below + '/' + *spec.name : below;
}

}  // namespace headrace
