#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/array/array.hpp"
#include "core/format/description.hpp"
#include "core/format/file.hpp"

namespace headrace {

/// An open array. It may use the `Files` that opened it, which outlives it.
struct Input {
  std::shared_ptr<Array> array;
  FileDescription description;

  // What it reads, which the job may not write.
  std::vector<FileId> files;
  std::vector<std::filesystem::path> folders;  // as `Folder::path` gives them, with all below

  /// For when the work has ended. Throws if the input has changed meanwhile, and otherwise returns
  /// any warnings.
  std::function<std::vector<std::string>()> conclude;
};

/// An input that lies in one file.
inline Input input_in(const std::shared_ptr<const File>& file, std::shared_ptr<Array> array,
                      FileDescription description) {
  return {.array = std::move(array),
          .description = std::move(description),
          .files = {id_of(file->status())},
          .conclude = [file] {
            file->check_unchanged();
            return std::vector<std::string>();
          }};
}

}  // namespace headrace
