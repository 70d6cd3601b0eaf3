#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/engine/checked_job.hpp"
#include "core/format/scratch.hpp"

namespace headrace {

/// Every array of a job in the making: its inputs, its unpublished outputs and its temporaries.
class Storage {
 public:
  /// `files` are the arrays that the job's destinations have created.
  Storage(CheckedJob& job, std::map<std::size_t, std::shared_ptr<Array>> files, Scratch scratch)
      : job_(&job), files_(std::move(files)), scratch_(std::move(scratch)) {}

  /// Creates a temporary the first time that it is asked for.
  std::shared_ptr<Array> array(const Stored& stored);
  void release(std::size_t temporary) const { scratch_.release(temporary); }

  /// Everything that can still fail, short of renaming. Returns what goes in the report.
  Conclusion seal();
  void publish();

 private:
  std::shared_ptr<Array> open(const Stored& stored);

  CheckedJob* job_;
  std::map<std::size_t, std::shared_ptr<Array>> files_;
  Scratch scratch_;
  std::map<std::pair<Stored::Kind, std::size_t>, std::shared_ptr<Array>> arrays_;
};

}  // namespace headrace
