#include "daemon/cli/each.hpp"

#include <glob.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cstring>
#include <filesystem>
#include <map>
#include <memory>
#include <span>

#include "daemon/cli/edits.hpp"
#include "proto/text.hpp"

namespace headrace::cli {
namespace {

namespace fs = std::filesystem;
using proto::Failure;
using proto::Json;

constexpr std::size_t kMostMembers = 100'000;

std::string shown(const std::string& path) {
  const std::string relative = fs::path(path).lexically_relative(fs::current_path());
  return proto::printable(relative.starts_with("..") ? path : relative);
}

/// As in a job, whatever exists as it is spelled, such as run[1], holds no wildcard.
std::string pattern_for(const fs::path& path) {
  fs::path base = path;
  for (std::error_code error; base.has_relative_path() && !fs::exists(base, error);) {
    base = base.parent_path();
  }
  std::string pattern;
  for (const char letter : base.native()) {
    if (std::strchr("*?[\\", letter) != nullptr) pattern += '\\';
    pattern += letter;
  }
  return pattern + path.native().substr(base.native().size());
}

std::vector<std::string> matches_of(const std::string& entry) {
  const std::string file = file_of(entry);
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the program has one thread.
  if (::glob(pattern_for(file).c_str(), GLOB_NOSORT, nullptr, &found) != 0)
    throw Failure(proto::kind::kInvalid, "--each: no file matches {}", shown(file));
  const std::span paths(found.gl_pathv, found.gl_pathc);
  std::ranges::sort(paths, [](const char* a, const char* b) { return ::strverscmp(a, b) < 0; });
  std::vector<std::string> matches;
  for (const char* path : paths) matches.push_back(path + entry.substr(file.size()));
  return matches;
}

std::string stem_of(const std::string& match) {
  const fs::path file = file_of(match);
  return (file.has_filename() ? file : file.parent_path()).stem();
}

/// A stem must stay a name, and not become a glob or a series by its `special` characters.
void fill_in(Json& path, const std::string& stem, const char* special) {
  if (path.is_string()) {
    auto& text = path.get_ref<std::string&>();
    if (text.find(kStemField) == std::string::npos) return;
    boost::replace_all(text, kStemField, stem);
    std::error_code error;
    if (stem.find_first_of(special) == std::string::npos || fs::exists(file_of(text), error))
      return;
    throw Failure(proto::kind::kInvalid, "--each: the stem '{}' would make a pattern of {}",
                  proto::printable(stem), shown(text));
  }
  for (Json& one : path) fill_in(one, stem, special);
}

Member member_for(const std::string& match, Json job, const std::string& input,
                  const Arguments& arguments) {
  const std::string stem = stem_of(match);
  for (const auto& [section, special] : {std::pair{"inputs", "*?["}, {"outputs", "{"}}) {
    for (Json& file : job[section]) {
      if (file.is_object()) fill_in(file["path"], stem, special);
    }
  }
  job["inputs"][input]["path"] = match;
  Member member{match, std::move(job), trace_path(arguments)};
  if (member.trace) boost::replace_all(*member.trace, kStemField, stem);
  return member;
}

/// With links resolved, and an array below its container, so that one place holds another exactly
/// if it begins that one.
std::string place_of(const std::string& path) {
  std::error_code error;
  const fs::path file = file_of(path);
  const fs::path resolved = fs::weakly_canonical(file, error);
  const std::string name = path.substr(std::min(path.size(), file.native().size() + 2));
  return fs::path(fmt::format("{}/{}/", (error ? file : resolved).native(), name))
      .lexically_normal();
}

/// What the members write, or are made for.
class Uses {
 public:
  void add(const std::string& path, const Member& member, bool writes) {
    uses_.emplace(place_of(path), Use{path, &member, writes});
  }

  void check() const {
    for (auto outer = uses_.begin(); outer != uses_.end(); ++outer) {
      for (auto inner = std::next(outer);
           inner != uses_.end() && inner->first.starts_with(outer->first); ++inner) {
        check(outer->second, inner->second);
      }
    }
  }

 private:
  struct Use {
    std::string path;
    const Member* member;
    bool writes;
  };

  static void check(const Use& a, const Use& b) {
    if (a.member == b.member || !(a.writes || b.writes)) return;
    const auto& [writer, other] = a.writes ? std::pair(a, b) : std::pair(b, a);
    if (!other.writes) {
      throw Failure(proto::kind::kInvalid,
                    "--each: the job for {} would write {}, which the glob matches too; put the "
                    "outputs elsewhere",
                    writer.member->label(), shown(writer.path));
    }
    throw Failure(proto::kind::kInvalid, "--each: the jobs for {} and {} would both write {}; {}",
                  a.member->label(), b.member->label(), shown(a.path),
                  stem_of(a.member->match) == stem_of(b.member->match)
                      ? "their {stem} is the same"
                      : "put {stem} in that file's name");
  }

  std::multimap<std::string, Use> uses_;
};

/// Arrays of one Zarr group may be written at once, but those of one HDF5 file only in turn.
std::string claimed_by(const Json& output, Pace pace) {
  std::string path = output.at("path");
  const fs::path file = file_of(path);
  std::error_code error;
  const bool is_store = file.extension() == ".zarr" || output.value("format", "") == "zarr" ||
                        fs::is_directory(file, error);
  if (pace == Pace::at_once && !is_store) return file;
  return path;
}

void check_clashes(const std::vector<Member>& members, Pace pace) {
  Uses uses;
  for (const Member& member : members) {
    uses.add(member.match, member, false);
    if (member.trace) uses.add(*member.trace, member, true);
    for (const Json& output : member.job.at("outputs")) {
      if (output.is_object()) uses.add(claimed_by(output, pace), member, true);
    }
  }
  uses.check();
}

}  // namespace

std::string Member::label() const { return shown(match); }

std::vector<Member> members_of(const Json& job, const Arguments& arguments, Pace pace) {
  if (arguments.each.size() > 1) {
    throw Failure(proto::kind::kInvalid,
                  "--each may be given once; use {} in the paths of other inputs", kStemField);
  }
  const std::string input = name_and_value("--each", arguments.each.front()).first;
  const Json& globs = job.at("inputs").at(input).at("path");
  std::vector<std::string> matches;
  for (const Json& entry : globs.is_array() ? globs : Json::array({globs})) {
    std::ranges::move(matches_of(entry), std::back_inserter(matches));
  }
  if (matches.size() > kMostMembers) {
    throw Failure(proto::kind::kInvalid, "--each: {} matches are past the limit of {}",
                  matches.size(), kMostMembers);
  }
  std::vector<Member> members;
  members.reserve(matches.size());
  for (const auto& match : matches) members.push_back(member_for(match, job, input, arguments));
  check_clashes(members, pace);
  return members;
}

}  // namespace headrace::cli
