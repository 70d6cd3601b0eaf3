#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "core/format/files.hpp"

namespace headrace {

/// A standard stream or a FIFO, found but not yet opened.
struct Pipe {
  enum class Direction : std::uint8_t { in, out };

  /// Nothing if the path leads to anything else. `standard_output` is the descriptor of the
  /// command's own. Without one, the standard streams are refused.
  static std::optional<Pipe> at(const std::string& path, Direction direction, const Files& files,
                                std::optional<int> standard_output);

  static bool is_at(const std::string& path, const Files& files);

  std::string path;
  Direction direction{};
  std::shared_ptr<Descriptor> handle;
  bool is_standard = false;
  bool is_duplex = false;
  FileId id;
};

/// An open pipe. Its calls block until they are done, or are stopped.
class PipeEnd {
 public:
  explicit PipeEnd(Pipe pipe);

  /// Returns 0 at the end, and when stopped.
  Index read(Bytes to, const std::stop_token& stop);
  /// Even for no bytes, it first waits for a FIFO to have a reader.
  void write(ConstBytes bytes, const std::stop_token& stop);

 private:
  /// Returns false where a FIFO has no reader yet.
  bool open();
  /// Returns false when stopped.
  [[nodiscard]] bool await(short events, int milliseconds, const std::stop_token& stop) const;
  [[nodiscard]] Error error() const;

  Pipe pipe_;
  Descriptor alarm_;
  Descriptor descriptor_{-1};
  bool may_block_ = false;  // in a long write
};

}  // namespace headrace
