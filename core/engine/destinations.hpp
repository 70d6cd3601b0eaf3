#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/engine/claims.hpp"
#include "core/engine/conditions.hpp"
#include "core/engine/sealed.hpp"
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
/// The job and the files outlive it.
class Destinations {
 public:
  /// By the output's number.
  using Arrays = std::map<std::size_t, std::shared_ptr<Array>>;

  Destinations(const Job& job, const std::vector<Input>& inputs, const TypedJob& typed,
               const Conditions& conditions, Claims& claims);

  /// By the output's number.
  [[nodiscard]] const std::map<std::size_t, Layout>& layouts() const { return layouts_; }
  [[nodiscard]] const std::map<std::size_t, PipedOutput>& pipes() const { return pipes_; }
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// Where the first file is written, if there is any.
  [[nodiscard]] const Folder* first_folder() const;
  [[nodiscard]] std::vector<Target> targets() const;
  /// Whether several workers may write the output at once.
  [[nodiscard]] bool takes_many_writers(std::size_t number) const;

  /// Joins whatever work of this id has left. Given the `mark` that it had, this throws Unusable
  /// unless all of that is still there, and can be gone on with.
  Arrays create(const std::string& work_id, const std::optional<std::string>& mark = {});
  /// The same beside another worker, for only those that take many writers.
  Arrays join(const std::string& work_id, const std::string& mark);
  /// After `create`. It does not change.
  [[nodiscard]] std::string mark() const { return mark_of(work_id_); }
  /// As `Output` has it. Once it has thrown, what was written cannot be trusted.
  void checkpoint();
  /// Everything that can still fail, short of renaming. Gives the text for `publish_sealed`.
  std::string seal();
  void publish() const { publish_sealed(*files_, *job_, work_id_, sealed_); }

 private:
  struct Container {
    std::vector<std::size_t> numbers;
    std::unique_ptr<Output> output;
    bool is_created = false;
  };

  void add_pipe(std::size_t number, const Pipe& pipe, NewArray array);
  void claim(const Container& container, const std::string& shown, const std::string& work_id,
             Claims& claims);
  [[nodiscard]] std::string mark_of(const std::string& work_id) const;
  void take_up(const std::string& work_id, const std::optional<std::string>& mark);
  void create(Container& container, Arrays& arrays) const;

  const Job* job_;
  const Files* files_;
  std::string work_id_;
  std::string sealed_;
  std::vector<Container> containers_;
  std::map<std::size_t, PipedOutput> pipes_;
  std::map<std::size_t, Layout> layouts_;
};

}  // namespace headrace
