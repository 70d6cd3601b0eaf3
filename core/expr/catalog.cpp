#include "core/expr/catalog.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace headrace {
namespace {

std::string last_name(const std::string& path) { return path.substr(path.rfind('.') + 1); }

}  // namespace

void Catalog::begin_section(std::string title, std::string introduction) {
  sections_.push_back({std::move(title), std::move(introduction)});
}

void Catalog::define(const std::string& path, std::string_view parameters, Function::Body body,
                     std::string note) {
  add(path, {last_name(path), parse_parameters(parameters), std::move(body)});
  list(path, std::move(note));
}

void Catalog::define_attribute(const std::string& path, Function::Body body) {
  add(path, {last_name(path), parse_parameters("a=None"), std::move(body), true});
  list(path, {});
}

void Catalog::define_constant(const std::string& path, Value value) {
  define_attribute(path, [value = std::move(value)](const Call&) { return value; });
}

void Catalog::alias(const std::string& path, std::string_view existing) {
  add(path, at(existing));
  for (Section& section : sections_) {
    for (Section::Entry& entry : section.entries) {
      if (std::ranges::count(entry.paths, existing) > 0) entry.paths.push_back(path);
    }
  }
}

void Catalog::list(const std::string& path, std::string note) {
  if (sections_.empty()) sections_.emplace_back();
  sections_.back().entries.push_back({{path}, std::move(note)});
}

void Catalog::add(const std::string& path, Function function) {
  if (!functions_.emplace(path, std::move(function)).second) {
    throw Error(ErrorKind::internal, "the catalog defines {} twice", path);
  }
}

const Function* Catalog::find(std::string_view path) const {
  const auto found = functions_.find(path);
  return found == functions_.end() ? nullptr : &found->second;
}

const Function& Catalog::at(std::string_view path) const {
  const Function* function = find(path);
  if (function == nullptr) throw Error(ErrorKind::internal, "the catalog lacks {}", path);
  return *function;
}

bool Catalog::has_scope(std::string_view scope) const {
  const std::string prefix = fmt::format("{}.", scope);
  const auto first = functions_.lower_bound(prefix);
  return first != functions_.end() && first->first.starts_with(prefix);
}

std::vector<std::string> Catalog::names_in(std::string_view scope) const {
  const std::string prefix = fmt::format("{}.", scope);
  std::vector<std::string> names;
  for (const auto& [path, function] : functions_) {
    if (!path.starts_with(prefix)) continue;
    std::string name = path.substr(prefix.size(), path.find('.', prefix.size()) - prefix.size());
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace headrace
