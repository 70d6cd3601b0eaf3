#include "core/engine/packing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <set>
#include <tuple>

#include "core/engine/packing_rule.hpp"

namespace headrace {
namespace {

using Part = MixedPacking::Part;

/// An array of one file is one part.
MixedPacking parts_of(const Metadata& metadata, const std::string& path) {
  if (!metadata.mixed_packing.parts.empty()) return metadata.mixed_packing;
  return {.parts = {{path, 1, metadata.attributes}}};
}

/// Builds one elementwise chain for all the parts, whose rules may differ in their numbers alone.
class Unpacker {
 public:
  Unpacker(const Context& context, const Node* stored, MixedPacking packing)
      : context_(context), stored_(stored), packing_(std::move(packing)) {
    const auto form = [](const PackingRule& rule) {
      return std::tuple(rule.meant, rule.result, rule.working, rule.markers.size());
    };
    for (const Part& part : packing_.parts) {
      rules_.push_back(packing_rule(stored->dtype, part.attributes, part.path));
      if (form(rules_.back()) == form(rules_.front())) continue;
      throw Error(ErrorKind::input,
                  "cannot decode {} with {}: their packing differs in its dtypes or in how many "
                  "values mark missing data; decode them as separate inputs",
                  part.path, packing_.parts.front().path);
    }
  }

  [[nodiscard]] const Node* values() const {
    const PackingRule& common = rules_.front();
    const Node* values = as(as(stored_, common.meant), common.result);
    values = applying("multiply", values, &PackingRule::scale, 1);
    values = applying("add", values, &PackingRule::offset, -0.0L);
    for (std::size_t i = 0; i < common.markers.size(); ++i) {
      const Node* marker =
          operand(stored_->dtype, [i](const PackingRule& rule) { return rule.markers[i]; });
      values = context_.numpy("where", {context_.numpy("equal", {stored_, marker}),
                                        std::numeric_limits<double>::quiet_NaN(), values});
    }
    return values;
  }

 private:
  using Word = std::array<std::byte, 8>;

  [[nodiscard]] const Node* as(const Node* node, DType dtype) const {
    return context_.numpy("astype", {node, dtype});
  }

  /// `neutral` stands in for the parts that lack the factor.
  [[nodiscard]] const Node* applying(std::string_view function, const Node* values,
                                     std::optional<long double> PackingRule::* factor,
                                     long double neutral) const {
    const auto has_it = [&](const PackingRule& rule) { return (rule.*factor).has_value(); };
    if (std::ranges::none_of(rules_, has_it)) return values;
    const Node* other = operand(rules_.front().working, [&](const PackingRule& rule) {
      return (rule.*factor).value_or(neutral);
    });
    return as(context_.numpy(function, {values, other}), values->dtype);
  }

  /// A constant, or if the parts disagree, a table with a number for each index of the joined axis.
  [[nodiscard]] const Node* operand(
      DType dtype, const std::function<long double(const PackingRule&)>& number_in) const {
    const DType wide = is_integer(dtype) ? DType::int64 : DType::float64;
    std::vector<Word> words;
    for (const PackingRule& rule : rules_) {
      const long double number = number_in(rule);
      words.push_back(wide == DType::int64
                          ? std::bit_cast<Word>(static_cast<Index>(static_cast<BigInt>(number)))
                          : std::bit_cast<Word>(static_cast<double>(number)));
    }
    if (std::ranges::count(words, words.front()) != std::ssize(words)) {
      return as(table(wide, words), dtype);
    }
    Constant constant;
    std::ranges::copy(words.front(), constant.bytes.begin());
    return as(context_.graph.constant(wide, constant), dtype);
  }

  [[nodiscard]] const Node* table(DType dtype, const std::vector<Word>& words) const {
    constexpr Index kLongestTable = Index{1} << 20;
    Shape shape(stored_->rank(), 1);
    shape[packing_.axis] = stored_->shape[packing_.axis];
    if (volume(shape) > kLongestTable) {
      throw Error(ErrorKind::input,
                  "cannot decode {} and the files after it: their packing differs, and the joined "
                  "axis is past the limit of {} indices for that; decode each file first",
                  packing_.parts.front().path, kLongestTable);
    }
    std::vector<std::byte> bytes;
    for (std::size_t part = 0; part < words.size(); ++part) {
      for (Index i = 0; i < packing_.parts[part].extent; ++i) {
        bytes.insert(bytes.end(), words[part].begin(), words[part].end());
      }
    }
    return context_.graph.literal(dtype, shape, std::move(bytes));
  }

  Context context_;
  const Node* stored_;
  MixedPacking packing_;
  std::vector<PackingRule> rules_;  // by part
};

std::set<std::string> names_that_change_values(const MixedPacking& packing) {
  std::set<std::string> names;
  for (const Part& part : packing.parts) {
    for (const Attribute& attribute : part.attributes) {
      if (changes_values(attribute)) names.insert(attribute.name);
    }
  }
  return names;
}

}  // namespace

const Node* unpacked(const Context& context, const Node* stored, const JobInput& input,
                     const Metadata& metadata, std::vector<std::string>& warnings) {
  if (input.file.decode == "none") return stored;
  MixedPacking packing = parts_of(metadata, input.file.path);
  if (input.file.decode == "cf") return Unpacker(context, stored, std::move(packing)).values();

  if (const auto names = names_that_change_values(packing); !names.empty()) {
    warnings.push_back(fmt::format(
        "the input '{}' has {}{}, but its values are used as stored; give it `decode: cf` to "
        "unpack them, or `decode: none` to keep them so",
        input.name, fmt::join(names, ", "),
        metadata.mixed_packing.parts.empty() ? "" : " (not the same in all its files)"));
  }
  return stored;
}

Metadata kept_metadata(const InputSpec& input, Metadata metadata) {
  const bool decodes = input.decode == "cf";
  if (!decodes && metadata.mixed_packing.parts.empty()) return metadata;

  // CF states the valid range in stored values.
  const std::set<std::string> changing = names_that_change_values(parts_of(metadata, input.path));
  const bool moves_range = changing.contains("scale_factor") || changing.contains("add_offset") ||
                           changing.contains("_Unsigned");
  std::erase_if(metadata.attributes, [&](const Attribute& attribute) {
    const std::string& name = attribute.name;
    const bool is_range = name == "valid_range" || name == "valid_min" || name == "valid_max";
    return is_packing(attribute) || (is_range && moves_range);
  });
  metadata.mixed_packing = {};
  return metadata;
}

}  // namespace headrace
