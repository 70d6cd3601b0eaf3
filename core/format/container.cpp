#include "core/format/container.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

namespace headrace {
namespace {

std::string first_few(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 30;
  return fmt::format("{}{}",
                     fmt::join(std::span(names).first(std::min(names.size(), kMostNamed)), ", "),
                     names.size() > kMostNamed ? ", ...; `headrace info` lists all" : "");
}

}  // namespace

std::optional<std::vector<std::string>> choices_in(const Files& files, const Format& format,
                                                   const InputSpec& spec) {
  if (spec.name || format.list == nullptr) return std::nullopt;
  return format.list(files, spec);
}

void choose_array(const Files& files, const Format& format, InputSpec& spec) {
  const auto names = choices_in(files, format, spec);
  if (!names) return;
  if (names->empty()) throw Error(ErrorKind::input, "{} holds no array", spec.path);
  if (names->size() > 1) {
    throw Error(ErrorKind::invalid, "{} holds {} arrays, so name one, as in {}::{}. They are {}",
                spec.path, names->size(), std::filesystem::path(spec.path).filename().string(),
                names->front(), first_few(*names));
  }
  spec.name = names->front();
}

Error no_such_array(const std::string& path, const std::string& name,
                    std::vector<std::string> names) {
  Error error(ErrorKind::input, "{} holds no array named '{}' (it holds {})", path, name,
              names.empty() ? "none" : first_few(names));
  error.misspelling = {name, std::move(names)};
  return error;
}

Listing listing_of(std::string_view format, const std::vector<std::string>& names,
                   const std::function<Input(const std::string&)>& open) {
  Listing listing{.format = std::string(format)};
  for (const std::string& name : names) {
    Listing::Entry& entry = listing.entries.emplace_back(Listing::Entry{name});
    try {
      entry.description = open(name).description;
    } catch (const Error& error) {
      entry.problem = error.what();
    }
  }
  return listing;
}

}  // namespace headrace
