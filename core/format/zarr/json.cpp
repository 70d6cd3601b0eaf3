#include "core/format/zarr/json.hpp"

#include <algorithm>

namespace headrace::zarr {

const Json& member(const Json& object, const char* key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found != object.end() ? *found : kNull;
}

const Json& required(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (value.is_null()) throw Error(ErrorKind::input, "it lacks '{}'", key);
  return value;
}

std::string text_in(const Json& object, const char* key) {
  const Json& value = required(object, key);
  if (!value.is_string()) throw bad_value(key, value, "text");
  return value;
}

std::string text_in(const Json& object, const char* key, const std::string& by_default) {
  return member(object, key).is_null() ? by_default : text_in(object, key);
}

Shape extents_in(const Json& object, const char* key) {
  const Json& list = required(object, key);
  const auto is_extent = [](const Json& item) {
    return item.is_number_integer() && item.get<Index>() >= 0;
  };
  if (!list.is_array() || !std::ranges::all_of(list, is_extent)) {
    throw bad_value(key, list, "a list of whole numbers");
  }
  auto extents = list.get<Shape>();
  check_shape(extents);
  return extents;
}

Error bad_value(std::string_view key, const Json& value, std::string_view expected) {
  return {ErrorKind::input, "its '{}' is {}, not {}", key, excerpt(value), expected};
}

}  // namespace headrace::zarr
