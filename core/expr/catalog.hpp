#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/expr/function.hpp"
#include "core/graph/operator.hpp"

namespace headrace {

/// Everything that an expression can name, by its full path. Beside the libraries ("numpy.sum",
/// "scipy.ndimage.uniform_filter", "builtins.len") there are three scopes: "ndarray" for an
/// array's methods and attributes, "operator" for "+", "-x", "[]" and so on, and "headrace" for
/// functions that no library has.
class Catalog {
 public:
  /// A part of the reference page. Its texts are Markdown.
  struct Section {
    struct Entry {
      std::vector<std::string> paths;  // the one that it was defined at, then its aliases
      std::string note;
    };

    std::string title;
    std::string introduction;
    std::vector<Entry> entries;
  };

  /// What is defined from now on is listed in this section.
  void begin_section(std::string title, std::string introduction = {});
  /// `parameters` reads as `parse_parameters` describes. `note` is for the reference page, and says
  /// only what the library's own manual does not.
  void define(const std::string& path, std::string_view parameters, Function::Body body,
              std::string note = {});
  /// Computed as soon as it is named. That of an array finds the array in the parameter "a".
  void define_attribute(const std::string& path, Function::Body body);
  void define_constant(const std::string& path, Value value);
  /// Another path to something that is already defined.
  void alias(const std::string& path, std::string_view existing);

  [[nodiscard]] const Function* find(std::string_view path) const;
  [[nodiscard]] const Function& at(std::string_view path) const;
  /// Whether anything is defined under `scope`.
  [[nodiscard]] bool has_scope(std::string_view scope) const;
  /// What may follow `scope` and a dot, in alphabetical order.
  [[nodiscard]] std::vector<std::string> names_in(std::string_view scope) const;

  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }

  /// Makes the kernel of an elementwise chain.
  std::function<std::unique_ptr<Kernel>(Device&, const Program&)> chain_kernel;

 private:
  void add(const std::string& path, Function function);
  void list(const std::string& path, std::string note);

  std::map<std::string, Function, std::less<>> functions_;
  std::vector<Section> sections_;
};

}  // namespace headrace
