#include "proto/tree_builder.hpp"

#include <cstddef>
#include <iterator>
#include <utility>

namespace headrace::proto {
namespace {

class JsonEvents final : public Json::json_sax_t {
 public:
  explicit JsonEvents(TreeBuilder& builder) : builder_(&builder) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }  // text has none
  bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    builder_->key(std::move(name));
    return true;
  }

  // The parser's own message quotes the text, which may hold a token.
  bool parse_error(std::size_t byte, const std::string& /*text*/,
                   const Json::exception& /*error*/) override {
    throw Failure(kind::kInvalid, "the line is not JSON (at byte {})", byte);
  }

 private:
  bool add(Json value) {
    builder_->add(std::move(value));
    return true;
  }
  bool open(Json container) {
    builder_->open(std::move(container));
    return true;
  }
  bool close() {
    builder_->close();
    return true;
  }

  TreeBuilder* builder_;
};

}  // namespace

void TreeBuilder::open(Json container) {
  if (levels_.size() == kMaxNesting) {
    throw Failure(kind::kInvalid, "the nesting is past the limit of {} levels", kMaxNesting);
  }
  levels_.push_back({.container = std::move(container)});
}

void TreeBuilder::key(std::string name) {
  Level& level = levels_.back();
  if (level.entries.size() == kMaxEntries) {
    throw Failure(kind::kInvalid, "a mapping is past the limit of {} entries", kMaxEntries);
  }
  level.key = std::move(name);
  if (!level.names.insert(*level.key).second && !tree_.repeated_key) {
    tree_.repeated_key = Failure(kind::kInvalid, "the key '{}' is repeated", *level.key);
    tree_.repeated_key->place.keys = keys().value_or(std::vector<std::string>{});
  }
}

void TreeBuilder::add(Json value) { store(std::move(value)); }

const Json& TreeBuilder::close() {
  Level& level = levels_.back();
  Json container = std::move(level.container);
  if (container.is_object()) container = mapping_from(std::move(level.entries));
  levels_.pop_back();
  return store(std::move(container));
}

bool TreeBuilder::expects_key() const {
  return !levels_.empty() && levels_.back().container.is_object() && !levels_.back().key;
}

std::optional<std::vector<std::string>> TreeBuilder::keys() const {
  std::vector<std::string> path;
  for (const Level& level : levels_) {
    if (!level.key) return std::nullopt;
    path.push_back(*level.key);
  }
  return path;
}

Json& TreeBuilder::store(Json value) {
  if (levels_.empty()) return tree_.value = std::move(value);
  Level& level = levels_.back();
  std::optional<std::string> name = std::exchange(level.key, std::nullopt);
  if (name) return level.entries.emplace_back(std::move(*name), std::move(value)).second;
  return level.container.emplace_back(std::move(value));
}

Json mapping_from(Entries entries) {
  return Json::object_t(std::make_move_iterator(entries.begin()),
                        std::make_move_iterator(entries.end()));
}

Tree parse_json(std::string_view text, Comments comments) {
  TreeBuilder builder;
  JsonEvents events(builder);
  Json::sax_parse(text, &events, Json::input_format_t::json, /*strict=*/true,
                  comments == Comments::allowed);
  return std::move(builder.tree());
}

}  // namespace headrace::proto
