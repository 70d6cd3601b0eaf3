#include "daemon/cli/measure/sample.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <ranges>

#include "proto/failure.hpp"

namespace headrace::cli {
namespace {

namespace fs = std::filesystem;
using proto::Json;
using Shape = std::vector<std::int64_t>;

constexpr std::int64_t kLeastBytes = 1 << 20;
constexpr std::int64_t kMostBytes = std::int64_t{16} << 30;

/// Shortens the axes of one length.
struct Cut {
  std::int64_t from = 0;
  std::int64_t to = 0;
  bool is_fortran = false;
  bool takes_all = false;  // of those of an input, as a square matrix needs; or just the outermost
};

/// From the outermost in the file.
std::vector<std::size_t> axes_of(const Shape& shape, bool is_fortran) {
  std::vector<std::size_t> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (is_fortran) std::ranges::reverse(axes);
  return axes;
}

/// The outermost that is long enough to give a choice of samples.
std::size_t axis_to_cut(const Shape& shape, bool is_fortran) {
  constexpr std::int64_t kLongEnough = 64;
  return std::ranges::max(axes_of(shape, is_fortran), {},
                          [&](std::size_t axis) { return std::min(shape[axis], kLongEnough); });
}

/// Each input that is cut gets another name, and its own becomes a slice of that.
Sample sample_of(const Json& job, const Json& planned, const Cut& cut) {
  const Json& arrays = planned.at("plan").at("arrays");
  Sample sample{.job = job};
  for (const auto& [name, whole_bytes] : planned.at("profile").at("inputs").items()) {
    const Shape shape = arrays.at(name).at("shape");
    std::int64_t bytes = whole_bytes;
    std::vector<std::string> slices(shape.size(), ":");
    for (const std::size_t axis : axes_of(shape, cut.is_fortran)) {
      if (shape[axis] != cut.from || cut.to == cut.from) continue;
      slices[axis] = fmt::format(":{}", cut.to);
      bytes = bytes / cut.from * cut.to;
      if (!cut.takes_all) break;
    }
    sample.bytes += bytes;
    if (bytes == whole_bytes) continue;
    std::string whole = "whole_" + name;
    while (arrays.contains(whole) || sample.job["inputs"].contains(whole)) whole += '_';
    sample.job["inputs"].erase(name);
    sample.job["inputs"][whole] = job.at("inputs").at(name);
    sample.job["compute"][name] = fmt::format("{}[{}]", whole, fmt::join(slices, ", "));
  }
  return sample;
}

}  // namespace

std::vector<std::vector<Sample>> samples_of(const Json& job, const Json& planned,
                                            const Json& largest) {
  std::vector<std::vector<Sample>> samples{{sample_of(job, planned, {})}};
  if (largest.is_null() || largest.at("shape").empty()) return samples;
  const Shape shape = largest["shape"];
  const bool is_fortran = largest.at("order") == "F";
  const std::size_t axis = axis_to_cut(shape, is_fortran);
  const std::int64_t chunk =
      largest.at("chunks").is_null() ? 1 : largest["chunks"].at(axis).get<std::int64_t>();
  const std::int64_t grain = 2 * chunk <= shape[axis] ? chunk : 1;

  for (std::int64_t length = shape[axis] / 2; length >= grain; length /= 2) {
    Cut cut{.from = shape[axis], .to = length / grain * grain, .is_fortran = is_fortran};
    std::vector ways{sample_of(job, planned, cut)};
    cut.takes_all = true;
    if (Sample square = sample_of(job, planned, cut); square.bytes < ways.front().bytes)
      ways.push_back(std::move(square));
    if (ways.front().bytes < kLeastBytes) break;
    if (ways.back().bytes >= kMostBytes) samples.clear();
    samples.insert(samples.begin(), std::move(ways));
  }
  return samples;
}

StandIns::~StandIns() {
  std::error_code ignored;
  for (const fs::path& folder : std::views::values(folders_)) fs::remove_all(folder, ignored);
}

Json StandIns::redirected(Json job) {
  for (Json& output : job.at("outputs")) {
    if (!output.is_object()) continue;
    fs::path path = fs::path(output.at("path").get<std::string>());
    if (!path.has_filename()) path = path.parent_path();
    // A link keeps its own name, since that gives the format.
    path = (fs::weakly_canonical(path.parent_path()) / path.filename()).lexically_normal();
    fs::path parent;
    for (const fs::path& part : path.parent_path()) {
      if (part.extension() == ".zarr" || !fs::is_directory(parent / part)) break;
      parent /= part;
    }
    output["path"] = folder_in(parent) / path.lexically_relative(parent);
  }
  return job;
}

void StandIns::empty() const {
  for (const fs::path& folder : std::views::values(folders_)) {
    for (const fs::path& entry : fs::directory_iterator(folder)) fs::remove_all(entry);
  }
}

const fs::path& StandIns::folder_in(const fs::path& parent) {
  if (!folders_.contains(parent)) {
    std::string name = parent / ".headrace-tune-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) {
      throw proto::Failure::from_errno(proto::kind::kOutput,
                                       "cannot make a folder in " + parent.string());
    }
    folders_[parent] = name;
  }
  return folders_[parent];
}

}  // namespace headrace::cli
