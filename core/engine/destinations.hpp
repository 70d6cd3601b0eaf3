#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/engine/claims.hpp"
#include "core/engine/typed_job.hpp"
#include "core/format/output.hpp"

namespace headrace {

/// The outputs of a job that go to files. Making this checks them, and creates nothing.
class Destinations {
 public:
  Destinations(const Job& job, const std::vector<Input>& inputs, const TypedJob& typed,
               const Files& files, Claims& claims);

  /// By the output's number.
  [[nodiscard]] const std::map<std::size_t, Layout>& layouts() const { return layouts_; }
  /// Where the first is written, if there is any.
  [[nodiscard]] const Folder* first_folder() const;

  std::map<std::size_t, std::shared_ptr<Array>> create(const std::string& work_id);
  /// Everything that can still fail, short of renaming.
  void seal();
  void publish();

 private:
  struct Container {
    std::vector<std::size_t> numbers;
    std::unique_ptr<Output> output;
  };

  std::vector<Container> containers_;
  std::map<std::size_t, Layout> layouts_;
};

}  // namespace headrace
