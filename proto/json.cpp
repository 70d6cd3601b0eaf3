#include "proto/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "proto/failure.hpp"
#include "proto/tree_builder.hpp"

namespace headrace::proto {
namespace {

/// Makes each container once its contents are known. The library's own parser grows mappings, and
/// one that grows copies all that is in it.
struct Assembler {
  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(Json::number_integer_t value) { return add(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return add(value); }
  bool number_float(double value, const std::string&) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  static bool binary(const Json::binary_t&) { return false; }
  static bool parse_error(std::size_t, const std::string&, const Json::exception&) { return false; }

  bool key(const std::string& name) {
    next_key = name;
    return true;
  }
  bool start_object(std::size_t) { return open(); }
  bool start_array(std::size_t) { return open(); }
  bool end_object() {
    Json mapping = mapping_from(close());
    values.back().second = std::move(mapping);
    return true;
  }
  bool end_array() {
    Json list = Json::array();
    for (auto& [key, item] : close()) list.push_back(std::move(item));
    values.back().second = std::move(list);
    return true;
  }

  bool add(Json value) {
    values.emplace_back(std::exchange(next_key, {}), std::move(value));
    return true;
  }
  bool open() {
    add(nullptr);
    starts.push_back(std::ssize(values));
    return true;
  }
  Entries close() {
    const auto first = values.begin() + starts.back();
    Entries contents(std::make_move_iterator(first), std::make_move_iterator(values.end()));
    values.erase(first, values.end());
    starts.pop_back();
    return contents;
  }

  Entries values;  // a place for each open container, and after it what it holds so far
  std::vector<std::ptrdiff_t> starts;
  std::string next_key;
};

}  // namespace

std::string to_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json parse_trusted(std::string_view text) {
  Assembler assembler;
  if (!Json::sax_parse(text, &assembler)) {
    throw Failure(kind::kInternal, "the peer sent a line that is not JSON");
  }
  return std::move(assembler.values.back().second);
}

Json real_to_json(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return number;
}

bool is_special_real(const Json& value) {
  return value == "NaN" || value == "Infinity" || value == "-Infinity";
}

}  // namespace headrace::proto
