#include "daemon/cli/timeline_file.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "daemon/cli/print.hpp"
#include "daemon/status/picture.hpp"
#include "proto/failure.hpp"

namespace headrace::cli {
namespace {

namespace fs = std::filesystem;
using proto::Failure;

Failure cannot_write(const fs::path& file) {
  return Failure::from_errno(proto::kind::kOutput, "cannot write the timeline " + file.string());
}

bool is_timeline(const fs::path& file) {
  std::string opening(status::kTimelineOpening.size(), '\0');
  std::ifstream(file).read(opening.data(), std::ssize(opening));
  return opening == status::kTimelineOpening;
}

}  // namespace

void check_timeline_file(const Arguments& arguments) {
  if (!arguments.timeline) return;
  if (!arguments.each.empty()) {
    throw Failure(proto::kind::kInvalid, "--timeline is for one job, so it cannot go with --each");
  }
  const fs::path file = *arguments.timeline;
  if (file.extension() != ".svg" && file.extension() != ".SVG") {
    throw Failure(proto::kind::kInvalid, "--timeline takes a name that ends in .svg, not '{}'",
                  file.string());
  }
  std::error_code ignored;
  const bool exists = fs::exists(file, ignored);
  if (::access((exists ? file : file.parent_path() / ".").c_str(), W_OK) != 0) {
    throw cannot_write(file);
  }
  if (!exists) return;
  const bool may_replace =
      fs::is_regular_file(file, ignored) && (fs::is_empty(file, ignored) || is_timeline(file));
  if (!may_replace) {
    throw Failure(proto::kind::kOutput,
                  "{} exists and is not a timeline; remove it, or choose another name",
                  file.string());
  }
}

Exit save_timeline(const Arguments& arguments, const std::function<std::string()>& draw,
                   Exit exit) try {
  if (!arguments.timeline) return exit;
  const std::string picture = draw();
  check_timeline_file(arguments);  // again, since the job itself may have written that file
  std::ofstream file(*arguments.timeline);
  file << picture << '\n';
  file.close();
  if (!file) throw cannot_write(*arguments.timeline);
  return exit;
} catch (const Failure& failure) {
  print_note("no timeline was saved: " + failure.message);
  return exit == Exit::done ? Exit::failed : exit;
}

}  // namespace headrace::cli
