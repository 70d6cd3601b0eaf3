#include "daemon/cli/job_source.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>

#include "daemon/cli/edits.hpp"
#include "proto/document.hpp"
#include "proto/job.hpp"

namespace headrace::cli {
namespace {

using proto::Document;
using proto::Failure;
using proto::Json;

Json bound_inputs(const std::vector<std::string>& bindings) {
  Json inputs = Json::object();
  for (const std::string& binding : bindings) {
    const std::size_t equals = binding.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw Failure(proto::kind::kInvalid,
                    "expected NAME=PATH, not '{}'; an expression with spaces needs quotes",
                    binding);
    }
    const std::string name = binding.substr(0, equals);
    if (!inputs.emplace(name, file_argument(binding.substr(equals + 1))).second) {
      throw Failure(proto::kind::kInvalid, "the input '{}' is given twice", name);
    }
  }
  return inputs;
}

Json with_flags(Json job, const Arguments& arguments) {
  if (arguments.overwrite) job["options"]["overwrite"] = true;
  return job;
}

void check_has_no_stem(const Json& job) {
  for (const auto& [name, output] : job.at("outputs").items()) {
    if (output.is_object() && output.value("path", "").find(kStemField) != std::string::npos) {
      throw Failure(proto::kind::kInvalid, "the output '{}' has {} in its path, which needs --each",
                    name, kStemField);
    }
  }
}

}  // namespace

JobSource job_from_file(const Arguments& arguments) {
  const auto document = std::make_shared<const Document>(Document::load(arguments.subject));
  const Json written = edited(document->value(), arguments);
  Json job = document->locating([&] { return proto::checked_job(written, document->folder()); });
  if (arguments.each.empty()) check_has_no_stem(job);
  return {with_flags(std::move(job), arguments), [document, &arguments](Failure& failure) {
            if (!locate_in_edits(failure, arguments)) document->locate(failure);
          }};
}

JobSource job_from_expression(const Arguments& arguments) {
  Json job;
  job["inputs"] = bound_inputs(arguments.bindings);
  job["compute"][kResultName] = arguments.subject;
  job["outputs"][kResultName] = file_argument(arguments.output.value_or(proto::kInReport));
  return {with_flags(proto::checked_job(job, std::filesystem::current_path()), arguments),
          [expression = arguments.subject](Failure& failure) {
            if (!failure.place.offset) return;
            failure.location =
                proto::location_of("<expression>", expression, *failure.place.offset);
          }};
}

Json file_argument(const std::string& text) {
  const bool is_mapping =
      text.starts_with('{') && text.ends_with('}') && !text.starts_with(kStemField);
  // With no comma, brackets are a glob's.
  const bool is_list =
      text.starts_with('[') && text.ends_with(']') && text.find(',') != std::string::npos;
  return is_mapping || is_list ? Document("<argument>", text).value() : Json(text);
}

std::optional<std::string> trace_path(const Arguments& arguments) {
  if (!arguments.trace) return std::nullopt;
  return proto::rules::path(std::filesystem::current_path())(*arguments.trace).get<std::string>();
}

Json checked_flags(const Arguments& arguments, const proto::rules::Keys& keys) {
  Json settings = Json::object();
  for (const proto::rules::Key& key : keys) {
    const auto given = arguments.settings.find(key.name);
    if (given == arguments.settings.end()) continue;
    try {
      settings[key.name] = key.rule(given->second);
    } catch (const Failure& failure) {
      std::string flag = "--" + key.name;
      std::ranges::replace(flag, '_', '-');
      throw Failure(failure.kind, "{}: {}", flag, failure.message);
    }
  }
  return settings;
}

}  // namespace headrace::cli
