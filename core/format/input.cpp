#include "core/format/input.hpp"

#include <utility>

namespace headrace {

Input input_in(const Files& files, const std::shared_ptr<const File>& file,
               std::shared_ptr<Array> array, FileDescription description,
               std::vector<std::string> warnings) {
  const Version version(file->status());
  const auto check = [&files, file, version] { check_unchanged(files, file->path(), version); };
  return {.array = std::move(array),
          .description = std::move(description),
          .files = {id_of(file->status())},
          .conclude =
              [check, warnings = std::move(warnings)] {
                check();
                return warnings;
              },
          .fingerprint =
              [check, version] {
                check();
                return version.fingerprint();
              }};
}

}  // namespace headrace
