#include "core/format/codec/chain.hpp"

#include <algorithm>
#include <utility>

namespace headrace {

CodecChain::CodecChain(std::vector<CodecPointer> codecs, Index chunk_bytes)
    : codecs_(std::move(codecs)), bound_(chunk_bytes) {
  for (const CodecPointer& codec : codecs_) bound_ = std::max(bound_, codec->encoded_bound(bound_));
}

std::string CodecChain::names() const {
  std::string names;
  for (const CodecPointer& codec : codecs_) names += (names.empty() ? "" : ", ") + codec->name();
  return names;
}

Index CodecChain::workspace_bytes() const {
  return std::min<Index>(std::ssize(codecs_), 2) * Workspace::room_for(bound_);
}

void CodecChain::decode(Index stored_bytes, const std::function<void(Bytes)>& fetch, Bytes chunk,
                        Workspace workspace, const std::function<std::string()>& where,
                        std::uint32_t skipped) const {
  const Index bytes = decode_within(stored_bytes, fetch, chunk, workspace, where, skipped);
  if (bytes != std::ssize(chunk)) {
    throw Error(ErrorKind::input, "{} is damaged: it decodes to {} bytes instead of {}", where(),
                bytes, chunk.size());
  }
}

Index CodecChain::decode_within(Index stored_bytes, const std::function<void(Bytes)>& fetch,
                                Bytes room, Workspace workspace,
                                const std::function<std::string()>& where,
                                std::uint32_t skipped) const {
  std::vector<const Codec*> steps;
  for (std::size_t i = codecs_.size(); i-- > 0;) {
    if ((skipped >> i & 1U) == 0) steps.push_back(codecs_[i].get());
  }
  if (stored_bytes > (steps.empty() ? std::ssize(room) : bound_)) {
    throw Error(ErrorKind::input, "{} is damaged: it has {} bytes, and stands for {}", where(),
                stored_bytes, room.size());
  }
  Bytes held = steps.empty() ? room : workspace.take(bound_);
  Bytes spare = steps.size() > 1 ? workspace.take(bound_) : Bytes();
  Index bytes = stored_bytes;
  fetch(held.first(bytes));
  try {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      bytes = steps[i]->decode(held.first(bytes), i + 1 == steps.size() ? room : spare);
      std::swap(held, spare);
    }
  } catch (const Error& error) {
    throw Error(error.kind, "{} is damaged: {}", where(), error.what());
  }
  return bytes;
}

ConstBytes CodecChain::encode(ConstBytes chunk, Workspace workspace) const {
  Bytes next = codecs_.empty() ? Bytes() : workspace.take(bound_);
  Bytes spare = codecs_.size() > 1 ? workspace.take(bound_) : Bytes();
  for (const CodecPointer& codec : codecs_) {
    chunk = next.first(codec->encode(chunk, next));
    std::swap(next, spare);
  }
  return chunk;
}

}  // namespace headrace
