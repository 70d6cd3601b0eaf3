#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/engine/claims.hpp"
#include "core/engine/conditions.hpp"
#include "core/format/dense.hpp"
#include "core/format/output.hpp"
#include "core/stream/pipe.hpp"

namespace headrace {

struct PipedOutput {
  Pipe pipe;
  Dense dense;
  std::string header;
};

/// The outputs of a job that go to files and pipes. Making this checks them, and creates nothing.
class Destinations {
 public:
  Destinations(const Job& job, const std::vector<Input>& inputs, const TypedJob& typed,
               const Conditions& conditions, Claims& claims);

  /// By the output's number.
  [[nodiscard]] const std::map<std::size_t, Layout>& layouts() const { return layouts_; }
  [[nodiscard]] const std::map<std::size_t, PipedOutput>& pipes() const { return pipes_; }
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// Where the first file is written, if there is any.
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

  void add_pipe(std::size_t number, const Pipe& pipe, NewArray array);

  std::vector<Container> containers_;
  std::map<std::size_t, PipedOutput> pipes_;
  std::map<std::size_t, Layout> layouts_;
};

}  // namespace headrace
