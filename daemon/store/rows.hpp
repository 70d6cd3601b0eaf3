#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "proto/report.hpp"

/// What is stored of a job. Reports, jobs and targets are JSON text.
namespace headrace::store {

using Serial = std::int64_t;  // the order of arrival

enum class Priority : std::uint8_t { high, normal, low };

/// What the queue goes by. It is fixed when the job is submitted.
struct Ticket {
  Serial serial = 0;
  std::string id;
  std::string owner;  // a token's id
  std::string owner_name;
  double submitted = 0;  // seconds since 1970
  Priority priority = Priority::normal;
  std::optional<double> timeout;
  bool uses_pipes = false;
  bool is_endless = false;
};

/// How a job has fared so far.
struct Tally {
  int attempts = 0;
  int losses = 0;             // of its worker
  int strikes = 0;            // losses with no other job there, since its checkpoint last advanced
  std::int64_t furthest = 0;  // the most tiles that it has resumed
  bool is_suspect = false;    // it has lost a worker, and has yet to pass its probation
  double seconds = 0;         // that it has run for
};

struct Submission {
  Ticket ticket;
  std::optional<std::string> key;
  std::string report;
  std::string targets;
  std::string job;
};

/// A job that the last daemon left to be run, or cleared away.
struct Unfinished {
  Ticket ticket;
  Tally tally;
  bool has_ended = false;
  std::string report;
  std::string targets;
};

/// What the status page shows of a job.
struct Record {
  static constexpr std::int64_t kLongestJob = 16 << 10;

  double submitted = 0;
  std::optional<double> ended;
  std::string report;
  std::string job;       // empty if it is longer than kLongestJob
  std::string timeline;  // empty until it has ended
};

/// Whose jobs can be seen: one owner's, or everyone's.
using Viewer = std::optional<std::string>;

struct Listing {
  struct Fresher {
    proto::State state;
    std::string report;
  };

  Viewer viewer;
  std::optional<std::string> state;
  std::optional<std::string> after;
  std::size_t limit = 0;
  std::map<Serial, Fresher> fresher;  // the viewer's jobs whose rows are behind the queue
};

}  // namespace headrace::store
