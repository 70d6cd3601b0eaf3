#include "core/engine/packing.hpp"

namespace headrace {

const Node* unpacked(const Context& /*context*/, const Node* stored, const JobInput& input,
                     const Metadata& /*metadata*/, std::vector<std::string>& /*warnings*/) {
  if (input.file.decode == "cf") throw Error(ErrorKind::invalid, "decode: cf is not supported");
  return stored;
}

Metadata kept_metadata(const InputSpec& /*input*/, Metadata metadata) { return metadata; }

}  // namespace headrace
