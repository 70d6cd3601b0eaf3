#pragma once

#include <list>
#include <map>
#include <memory>

#include "core/engine/cautions.hpp"
#include "core/engine/endless_job.hpp"
#include "core/engine/runner.hpp"
#include "core/format/draft.hpp"
#include "core/stream/relay.hpp"

namespace headrace {

/// Every array of an endless job's plan: its rings and temporaries, and where its roots end up.
class Catchment {
 public:
  /// What the sequel is to do, and with which inputs.
  struct Remainder {
    Job job;
    std::vector<Input> inputs;
    std::vector<std::string> warnings;
  };

  Catchment(const EndlessJob& job, Runner& runner);

  [[nodiscard]] const Rings& rings() const { return rings_; }
  std::shared_ptr<Array> array(const Stored& stored);

  /// Completes what the relay has made. `typed` is the job at its true length.
  Remainder close(const Relay& relay, const TypedJob& typed, Index frames);
  /// Gives their names to the files that grew in place.
  void publish() const;

 private:
  /// What drains the ring of a growing root.
  struct Basin {
    Drain* drain = nullptr;
    std::endian byte_order = std::endian::native;
    std::shared_ptr<File> file;
    std::optional<Draft> draft;
    std::shared_ptr<FlagCount> flags;
  };

  Basin basin_for(const EndlessJob::Outlet& outlet, const Node* root);
  std::shared_ptr<Array> open(const Stored& stored);
  [[nodiscard]] std::string header_for(const EndlessJob::Outlet& outlet, const Node* result) const;
  /// Returns whether the root was made. If it still needs a file, it is added to the inputs.
  bool close_root(std::size_t root, const Relay& relay, const Node* result, Remainder& rest);
  std::optional<std::string> warning_for(std::size_t root, const Relay& relay);

  const EndlessJob* job_;
  Runner* runner_;
  std::vector<Input> inputs_;
  Rings rings_;
  std::map<StoredKey, std::shared_ptr<Array>> arrays_;
  std::map<std::size_t, Basin> basins_;  // by root
  std::vector<std::pair<const Draft*, Seal>> sealed_;
  std::list<Drain> drains_;
};

}  // namespace headrace
