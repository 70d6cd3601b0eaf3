#include "daemon/jobs/targets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string_view>

namespace headrace::jobs {
namespace {

using proto::Json;
using Series = Targets::Series;

constexpr char kAnyDigit = '\0';  // which no name holds

struct Target {
  std::string output;
  std::string path;  // with no slash at its end, so the root is empty
  std::unique_ptr<Series> series;
};

std::vector<Target> parse(const Json& targets) {
  std::vector<Target> all;
  const auto add = [&](const std::string& output, const Json& one) {
    Target target{output, one.is_string() ? one : one.at("folder"), nullptr};
    if (target.path.ends_with('/')) target.path.pop_back();
    if (one.is_object()) {
      target.series = std::make_unique<Series>(Series{one.at("prefix"), one.at("suffix")});
    }
    all.push_back(std::move(target));
  };
  for (const auto& [output, some] : targets.items()) {
    if (!some.is_array()) {
      add(output, some);
      continue;
    }
    for (const Json& one : some) add(output, one);
  }
  return all;
}

std::size_t fixed_length(const Series& series) {
  return series.prefix.size() + series.suffix.size();
}

std::string names_of_length(const Series& series, std::size_t length) {
  return series.prefix + std::string(length - fixed_length(series), kAnyDigit) + series.suffix;
}

bool has_name(const Series& series, std::string_view name) {
  const auto agree = [](char a, char b) {
    const auto is_digit = [](char c) { return c == kAnyDigit || (c >= '0' && c <= '9'); };
    return a == b || ((a == kAnyDigit || b == kAnyDigit) && is_digit(a) && is_digit(b));
  };
  return name.size() > fixed_length(series) &&
         std::ranges::equal(names_of_length(series, name.size()), name, agree);
}

bool share_a_name(const Series& a, const Series& b) {
  if (!a.prefix.starts_with(b.prefix) && !b.prefix.starts_with(a.prefix)) return false;
  if (!a.suffix.ends_with(b.suffix) && !b.suffix.ends_with(a.suffix)) return false;
  // Past the sum of the two, a longer name only has more digits that both leave free.
  for (std::size_t digits = 1; digits <= fixed_length(b) + 1; ++digits) {
    if (has_name(b, names_of_length(a, fixed_length(a) + digits))) return true;
  }
  return false;
}

/// The name in `path` that follows the slash at `slash`.
std::string_view name_after(std::string_view path, std::size_t slash) {
  path.remove_prefix(slash + 1);
  return path.substr(0, path.find('/'));
}

}  // namespace

std::optional<Targets::Clash> Targets::find_clash(const Json& targets) const {
  for (const auto& [output, path, series] : parse(targets)) {
    const Entry* other = at_or_above(path, series.get());
    if (!other) other = below(path, series.get());
    if (!other) continue;
    return Clash{output,
                 series ? fmt::format("{}/{}{{}}{}", path, series->prefix, series->suffix) : path,
                 other->writer};
  }
  return std::nullopt;
}

const Targets::Entry* Targets::at_or_above(const std::string& path, const Series* series) const {
  for (std::size_t end = 0; end <= path.size(); ++end) {
    if (end < path.size() && path[end] != '/') continue;
    const auto clashes = [&](const Series* other) {
      if (!other) return true;
      if (end < path.size()) return has_name(*other, name_after(path, end));
      return !series || share_a_name(*series, *other);
    };
    for (auto [other, last] = entries_.equal_range(path.substr(0, end)); other != last; ++other) {
      if (clashes(other->second.series.get())) return &other->second;
    }
  }
  return nullptr;
}

const Targets::Entry* Targets::below(const std::string& path, const Series* series) const {
  const std::string start = path + '/' + (series ? series->prefix : "");
  for (auto other = entries_.lower_bound(start);
       other != entries_.end() && other->first.starts_with(start); ++other) {
    if (!series || has_name(*series, name_after(other->first, path.size()))) return &other->second;
  }
  return nullptr;
}

Targets::Claim Targets::claim(const Json& targets, const store::Ticket& writer) {
  Claim claimed;
  for (Target& target : parse(targets)) {
    claimed.push_back(
        entries_.emplace(std::move(target.path), Entry{&writer, std::move(target.series)}));
  }
  return claimed;
}

void Targets::release(const Claim& claim) {
  for (const auto& entry : claim) entries_.erase(entry);
}

}  // namespace headrace::jobs
