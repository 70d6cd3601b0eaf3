#pragma once

#include <memory>
#include <string>

#include "core/array/workspace.hpp"

namespace headrace {

/// A compressor, a checksum or a shuffle: it turns bytes into bytes. Many threads use one at once.
class Codec {
 public:
  virtual ~Codec() = default;

  /// For people: "zstd".
  [[nodiscard]] virtual std::string name() const = 0;
  /// The most that any sound encoder makes of `bytes`.
  [[nodiscard]] virtual Index encoded_bound(Index bytes) const = 0;

  /// Each returns the bytes that it put in `to`. Damage, and data that would not fit, throw
  /// ErrorKind::input with the cause alone: the caller names the file and the chunk.
  [[nodiscard]] virtual Index decode(ConstBytes from, Bytes to) const = 0;
  [[nodiscard]] virtual Index encode(ConstBytes /*from*/, Bytes /*to*/) const {
    throw Error(ErrorKind::internal, "{} is only read", name());
  }
};

using CodecPointer = std::shared_ptr<const Codec>;

}  // namespace headrace
