#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/format/codec/codec.hpp"

namespace headrace {

/// The codecs of chunks of one size, in the order in which they encode. There may be none.
class CodecChain {
 public:
  static constexpr std::size_t kMostCodecs = 32;

  CodecChain(std::vector<CodecPointer> codecs, Index chunk_bytes);

  [[nodiscard]] bool empty() const { return codecs_.empty(); }
  /// "shuffle, gzip".
  [[nodiscard]] std::string names() const;
  [[nodiscard]] Index encoded_bound() const { return bound_; }
  [[nodiscard]] Index workspace_bytes() const;

  /// Has `fetch` fill a buffer with the `stored_bytes`, and decodes those to exactly `chunk`.
  /// Bit i of `skipped` leaves out codec i. Errors other than fetch's begin with `where()`.
  void decode(Index stored_bytes, const std::function<void(Bytes)>& fetch, Bytes chunk,
              Workspace workspace, const std::function<std::string()>& where,
              std::uint32_t skipped = 0) const;
  /// The same for data of any size that fits `room`. Returns its size.
  [[nodiscard]] Index decode_within(Index stored_bytes, const std::function<void(Bytes)>& fetch,
                                    Bytes room, Workspace workspace,
                                    const std::function<std::string()>& where,
                                    std::uint32_t skipped = 0) const;
  /// The result lies in the workspace, or is `chunk`.
  [[nodiscard]] ConstBytes encode(ConstBytes chunk, Workspace workspace) const;

 private:
  std::vector<CodecPointer> codecs_;
  Index bound_;
};

}  // namespace headrace
