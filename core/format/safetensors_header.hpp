#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/array/box.hpp"

namespace headrace {

/// The JSON at the head of a safetensors file.
struct SafetensorsHeader {
  struct Tensor {
    std::string dtype;  // as the file spells it: "BF16"
    Shape shape;
    Index begin = 0;  // bytes after the header
    Index end = 0;
  };

  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;  // the values as JSON
  Index data_bytes = 0;  // which the tensors cover, with no gap and no overlap
};

/// `path` is for messages.
SafetensorsHeader parse_safetensors_header(std::string_view text, const std::string& path);

}  // namespace headrace
