#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/array/array.hpp"
#include "core/format/description.hpp"
#include "core/format/file.hpp"
#include "core/format/version.hpp"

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
  /// Of the data that has been read and will be, or it throws as `conclude` does. Its first call
  /// may look at every file of a store. Any thread may call it. A pipe has none.
  std::function<Fingerprint()> fingerprint;
  /// Before `conclude`, where other processes have done some of the reading: looks over the whole
  /// input for what they may have had to warn of. Null if reading finds nothing of the kind.
  std::function<void()> review;
};

/// An input that lies in one file.
Input input_in(const Files& files, const std::shared_ptr<const File>& file,
               std::shared_ptr<Array> array, FileDescription description,
               std::vector<std::string> warnings = {});

}  // namespace headrace
