#include "daemon/cli/edits.hpp"

#include <algorithm>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <filesystem>
#include <regex>
#include <set>
#include <vector>

#include "daemon/cli/job_source.hpp"
#include "proto/job.hpp"
#include "proto/text.hpp"

namespace headrace::cli {
namespace {

namespace fs = std::filesystem;
using proto::Failure;
using proto::Json;
using Words = std::vector<std::string>;

struct Edit {
  const char* flag;
  std::string section;
  std::string key;
  std::string value;
};

std::vector<Edit> edits_of(const Arguments& arguments) {
  std::vector<Edit> edits;
  const auto add = [&](const char* flag, const char* section, const Words& texts) {
    for (const std::string& text : texts) {
      auto [key, value] = name_and_value(flag, text);
      edits.push_back({flag, section, std::move(key), std::move(value)});
    }
  };
  add("--set", "compute", arguments.sets);
  add("--input", "inputs", arguments.inputs);
  add("--each", "inputs", arguments.each);
  add("--output", "outputs", arguments.outputs);
  return edits;
}

/// The names that a key binds.
Words words_of(const std::string& text) {
  Words words;
  const auto is_letter = boost::is_alnum(std::locale::classic()) || boost::is_any_of("_");
  boost::split(words, text, !is_letter);
  std::erase(words, "");
  return words;
}

/// Its words, less those that are methods, functions or the names of arguments.
std::set<std::string> variables_of(const std::string& expression) {
  static const std::regex kOthers(R"(\.\s{0,9}[A-Za-z_]\w{0,99}|\b\w{1,99}\s{0,9}(\(|=(?!=)))");
  const Words words = words_of(std::regex_replace(expression, kOthers, " "));
  return {words.begin(), words.end()};
}

/// Takes `name` out of "a, b: ...", so that the rest of the results stay.
void unbind(Json& compute, const std::string& name) {
  Json rest = Json::object();
  for (const auto& [key, expression] : compute.items()) {
    Words names = words_of(key);
    if (std::ranges::count(names, name) == 0) {
      rest[key] = expression;
      continue;
    }
    std::ranges::replace(names, name, "_");
    if (std::ranges::count(names, "_") < std::ssize(names))
      rest[boost::join(names, ", ")] = expression;
  }
  compute = std::move(rest);
}

fs::path extension_of(const Json& entry) {
  const Json& paths = entry.at("path");
  const Json& first = paths.is_array() && !paths.empty() ? paths.front() : paths;
  if (!first.is_string()) return "";
  // It may be that of a folder above, as in "scan.zarr/" and "scan.zarr/raw".
  const fs::path file = file_of(first);
  if (file.has_extension()) return file.extension();
  const auto is_store = [](const fs::path& part) { return part.extension() == ".zarr"; };
  return std::ranges::any_of(file, is_store) ? ".zarr" : "";
}

/// A mapping replaces the whole entry. A path keeps the keys that can still apply to it.
Json file_entry(const Edit& edit, const Json& old) {
  const Json given = file_argument(edit.value);
  if (edit.section == "outputs" && given == proto::kInReport) return proto::kInReport;
  const auto rule = edit.section == "inputs" ? proto::input_rule : proto::output_rule;
  Json entry = proto::rules::check(rule(fs::current_path()), given);
  if (given.is_object() || !old.contains("path")) return entry;
  const bool is_same_format = extension_of(old) == extension_of(entry);
  for (const auto& [key, value] : old.items()) {
    if (is_same_format || key == "decode" || key == "concat") entry.emplace(key, Json(value));
  }
  return entry;
}

void apply(const Edit& edit, Json& job) {
  Json& section = job[edit.section];
  const bool replaces = section.contains(edit.key);
  if (edit.section != "outputs" && !replaces) {
    for (const std::string& name : words_of(edit.key)) {
      job["inputs"].erase(name);
      if (name != "_") unbind(job["compute"], name);
    }
  }
  try {
    section[edit.key] =
        edit.section == "compute" ? Json(edit.value) : file_entry(edit, section[edit.key]);
  } catch (const Failure& failure) {
    throw Failure(failure.kind, "{} {}: {}", edit.flag, edit.key, failure.message);
  }
}

/// A misspelt name would leave the entry that was meant as it is, and give a wrong result.
void check_is_used(const Edit& edit, const Json& written, const Json& job) {
  Words known;
  for (const char* section : {"inputs", "compute"}) {
    for (const auto& entry : written.at(section).items()) {
      std::ranges::move(words_of(entry.key()), std::back_inserter(known));
    }
  }
  std::set used(known.begin(), known.end());
  for (const auto& output : job.at("outputs").items()) used.insert(output.key());
  for (const Json& expression : job.at("compute")) {
    used.merge(variables_of(proto::expression_text(expression).value_or("")));
  }
  if (std::ranges::any_of(words_of(edit.key), [&](auto& name) { return used.contains(name); }))
    return;
  throw Failure(proto::kind::kInvalid, "{}: the job neither has nor uses '{}'{}", edit.flag,
                edit.key, proto::suggestion(edit.key, known));
}

}  // namespace

std::pair<std::string, std::string> name_and_value(const char* flag, const std::string& text) {
  const std::size_t equals = text.find('=');
  std::string name = boost::trim_copy(text.substr(0, equals), std::locale::classic());
  if (equals == std::string::npos || name.empty() || equals + 1 == text.size()) {
    throw Failure(proto::kind::kInvalid, "{}: expected NAME=VALUE, not '{}'", flag, text);
  }
  return {std::move(name), text.substr(equals + 1)};
}

Json edited(Json job, const Arguments& arguments) {
  const std::vector<Edit> edits = edits_of(arguments);
  // What is no job is left for the rules to refuse.
  if (edits.empty() || !job.is_object()) return job;
  for (const char* section : {"inputs", "compute", "outputs"}) {
    if (job[section].is_null()) job[section] = Json::object();
    if (!job[section].is_object()) return job;
  }
  const Json written = job;
  std::set<std::pair<bool, std::string>> given;
  for (const Edit& edit : edits) {
    if (!given.emplace(edit.section == "outputs", edit.key).second)
      throw Failure(proto::kind::kInvalid, "{}: '{}' is given twice", edit.flag, edit.key);
    apply(edit, job);
  }
  for (const Edit& edit : edits) check_is_used(edit, written, job);
  return job;
}

bool locate_in_edits(Failure& failure, const Arguments& arguments) {
  const auto& [keys, offset] = failure.place;
  const std::vector<Edit> edits = edits_of(arguments);
  const auto edit = std::ranges::find_if(edits, [&](const Edit& one) {
    return keys.size() > 1 && keys[0] == one.section && keys[1] == one.key;
  });
  if (edit == edits.end()) return false;
  if (edit->section == "compute" && offset) {
    failure.location =
        proto::location_of(fmt::format("<--set {}>", edit->key), edit->value, *offset);
  }
  return true;
}

std::string file_of(const std::string& path) { return path.substr(0, path.find("::")); }

}  // namespace headrace::cli
