#pragma once

#include <string>
#include <string_view>

#include "core/array/box.hpp"
#include "core/format/python_json.hpp"

// The errors here give the cause alone, and `about` adds the file.
namespace headrace::zarr {

inline constexpr Index kMaxDocumentBytes = 64 * kMiB;

/// Null if there is no such key.
const Json& member(const Json& object, const char* key);
const Json& required(const Json& object, const char* key);
std::string text_in(const Json& object, const char* key);
std::string text_in(const Json& object, const char* key, const std::string& by_default);
/// A list of integers, none negative.
Shape extents_in(const Json& object, const char* key);

Error bad_value(std::string_view key, const Json& value, std::string_view expected);

}  // namespace headrace::zarr
