#include "proto/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <optional>
#include <sstream>
#include <string_view>
#include <utility>

#include "proto/failure.hpp"
#include "proto/scalar.hpp"
#include "proto/tree_builder.hpp"

namespace headrace::proto {
namespace {

constexpr std::string_view kQuotingHint =
    "a value that starts with one of * { [ > - or that holds ': ' must be put in quotes";

// The marks repeat the keys that lead to each entry, so these bound their size.
constexpr std::size_t kMaxKeyBytes = 1024;
constexpr std::size_t kDeepestMark = 4;

Mark mark_of(const YAML::Mark& mark) {
  return {static_cast<std::size_t>(std::max(mark.line, 0)),
          static_cast<std::size_t>(std::max(mark.column, 0))};
}

class YamlEvents final : public YAML::EventHandler {
 public:
  explicit YamlEvents(Marks& marks) : marks_(&marks) {}

  Json take_value() { return std::move(builder_.tree().value); }

  /// Throws if a list or a mapping has stood for a key.
  void check_keys() const {
    if (bad_key_) refuse_key(*bad_key_);
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override { ++documents_; }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (documents_ > 0) return;  // a closing "---"
    if (builder_.expects_key()) begin_value(mark);
    remember(anchor, nullptr);
    builder_.add(nullptr);  // an absent value has no position, so the key's stands for it
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool is_text = tag == "!" || tag == "tag:yaml.org,2002:str";  // "!" means quotes
    Json value = is_text ? Json(text) : plain_scalar(text);
    remember(anchor, value);
    if (builder_.expects_key()) {
      add_key(mark, text);
    } else {
      begin_value(mark);
      builder_.add(std::move(value));
    }
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    begin_value(mark);
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end()) throw Failure(kind::kInvalid, "an alias cannot hold itself");
    expanded_bytes_ += to_text(found->second).size();
    if (expanded_bytes_ > kMaxDocumentBytes) {
      throw Failure(kind::kInvalid, "aliases expand past the limit of {} bytes", kMaxDocumentBytes);
    }
    replay(found->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, Json::array());
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, Json::object());
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  void add_key(const YAML::Mark& mark, const std::string& name) {
    marks_->latest = mark_of(mark);
    if (name.size() > kMaxKeyBytes) {
      throw Failure(kind::kInvalid, "a key is past the limit of {} bytes", kMaxKeyBytes);
    }
    builder_.key(name);
    if (const auto& repeated = builder_.tree().repeated_key) throw Failure(*repeated);
    if (EntryMarks* const entry = current_entry()) *entry = {mark_of(mark), mark_of(mark)};
  }

  EntryMarks* current_entry() {
    if (open_anchors_.size() > kDeepestMark) return nullptr;
    const auto keys = builder_.keys();
    return keys ? &marks_->entries[*keys] : nullptr;
  }

  [[noreturn]] void refuse_key(Mark mark) const {
    marks_->latest = mark;
    throw Failure(kind::kInvalid, "a key must be text; {}", kQuotingHint);
  }

  void begin_value(const YAML::Mark& mark) {
    marks_->latest = mark_of(mark);
    if (documents_ > 0) throw Failure(kind::kInvalid, "the file holds more than one document");
    if (builder_.expects_key()) refuse_key(bad_key_.value_or(mark_of(mark)));
    if (EntryMarks* const entry = current_entry()) entry->value = mark_of(mark);
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor, Json container) {
    // The parser takes brackets that are never closed for keys. Reading on shows if they nest too
    // deep, which says more.
    if (builder_.expects_key()) {
      bad_key_ = bad_key_.value_or(mark_of(mark));
      builder_.key("");
    }
    begin_value(mark);
    builder_.open(std::move(container));
    open_anchors_.push_back(anchor);
  }

  void close() {
    check_keys();
    remember(open_anchors_.back(), builder_.close());
    open_anchors_.pop_back();
  }

  void remember(YAML::anchor_t anchor, const Json& value) {
    if (anchor != YAML::NullAnchor) anchored_[anchor] = value;
  }

  /// Copies through the builder, so that its limits cover aliases.
  void replay(const Json& value) {
    if (!value.is_structured()) {
      builder_.add(value);
      return;
    }
    builder_.open(Json(value.type()));
    for (const auto& item : value.items()) {
      if (value.is_object()) builder_.key(item.key());
      replay(item.value());
    }
    builder_.close();
  }

  Marks* marks_;
  TreeBuilder builder_;
  std::vector<YAML::anchor_t> open_anchors_;
  std::map<YAML::anchor_t, Json> anchored_;
  std::optional<Mark> bad_key_;
  std::size_t expanded_bytes_ = 0;
  int documents_ = 0;
};

Json read_as_json(const std::string& text) {
  Tree tree = parse_json(text, Comments::allowed);
  if (tree.repeated_key) throw Failure(*tree.repeated_key);
  return std::move(tree.value);
}

}  // namespace

Json parse_yaml(const std::string& text, Marks& marks) {
  // YAML would take the comments that editors allow in JSON for parts of keys and values.
  if (!Json::accept(text) && Json::accept(text, /*ignore_comments=*/true))
    return read_as_json(text);

  std::istringstream stream(text);
  YamlEvents events(marks);
  try {
    YAML::Parser parser(stream);
    // Two calls, not a loop: after a stray comma the parser yields empty documents for ever.
    if (parser.HandleNextDocument(events)) parser.HandleNextDocument(events);
    if (parser) throw Failure(kind::kInvalid, "there is text after the end of the document");
  } catch (const YAML::Exception& error) {
    events.check_keys();
    // JSON is YAML, but for the surrogate pairs that it may use for a character.
    if (Json::accept(text)) return read_as_json(text);
    marks.latest = mark_of(error.mark);
    throw Failure(kind::kInvalid, "this is not valid YAML ({}); indentation must be spaces, and {}",
                  error.msg, kQuotingHint);
  }
  return events.take_value();
}

}  // namespace headrace::proto
