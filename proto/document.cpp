#include "proto/document.hpp"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <string_view>
#include <vector>

#include "proto/job.hpp"

namespace headrace::proto {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

std::string read_all(std::FILE* file, const std::string& name) {
  std::string text(kMaxDocumentBytes + 1, '\0');
  if (file != nullptr) text.resize(std::fread(text.data(), 1, text.size(), file));
  if (file == nullptr || std::ferror(file) != 0) {
    throw Failure::from_errno(kind::kInvalid, "cannot read " + name);
  }
  if (text.size() > kMaxDocumentBytes) {
    throw Failure(kind::kInvalid, "{} is past the limit of {} bytes for a job or a configuration",
                  name, kMaxDocumentBytes);
  }
  return text;
}

}  // namespace

Document::Document(std::string name, std::string text)
    : name_(std::move(name)), text_(std::move(text)) {
  // The parser skips the mark without counting it.
  if (text_.starts_with(kByteOrderMark)) text_.erase(0, kByteOrderMark.size());
  try {
    value_ = parse_yaml(text_, marks_);
  } catch (Failure& failure) {
    failure.location = location_of(name_, text_, byte_at(marks_.latest));
    throw;
  }
}

Document Document::load(const fs::path& file) {
  const bool piped = file == "-";
  const std::string name = piped ? "<stdin>" : file.string();
  const std::unique_ptr<std::FILE, CloseFile> opened(piped ? nullptr
                                                           : std::fopen(file.c_str(), "rbe"));
  Document document(name, read_all(piped ? stdin : opened.get(), name));
  // A shell's <(...) is a pipe in a folder that means nothing to the user.
  const bool has_folder = !piped && fs::is_regular_file(file);
  document.folder_ = has_folder ? fs::absolute(file).parent_path() : fs::current_path();
  return document;
}

void Document::locate(Failure& failure) const {
  const Place& place = failure.place;
  if (place.keys.empty() && !place.offset) return;
  if (value_.is_object() && marks_.entries.empty()) return;  // JSON's parser gives no positions

  // The job may have been filled out since, so take the deepest entry that is in the text.
  std::vector<std::string> keys;
  const Json* value = &value_;
  EntryMarks marks = marks_.entries.contains(keys) ? marks_.entries.at(keys) : EntryMarks{};
  for (const std::string& key : place.keys) {
    keys.push_back(key);
    const auto entry = marks_.entries.find(keys);
    if (entry == marks_.entries.end() || !value->contains(key)) break;
    marks = entry->second;
    value = &value->at(key);
  }

  std::size_t byte = byte_at(place.offset ? marks.value : marks.key);
  if (place.offset && !value->is_object()) {
    const std::string_view source = std::string_view(text_).substr(byte);
    byte += source_offset(source, expression_text(*value).value_or(""), *place.offset);
  }
  failure.location = location_of(name_, text_, byte);
}

std::size_t Document::byte_at(Mark mark) const {
  std::size_t line_start = 0;
  for (std::size_t line = 0; line < mark.line && line_start < text_.size(); ++line) {
    line_start = std::min(text_.find('\n', line_start), text_.size() - 1) + 1;
  }
  return std::min(line_start + mark.column, text_.size());
}

}  // namespace headrace::proto
