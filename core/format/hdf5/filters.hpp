#pragma once

#include <string>
#include <vector>

#include "core/format/codec/chain.hpp"
#include "core/format/output.hpp"

namespace headrace::hdf5 {

/// A step of a dataset's pipeline, as the file states it.
struct Filter {
  int id = 0;
  std::vector<unsigned> values;
};

/// Throws, naming `where`, for a filter that Headrace does not have.
CodecChain codecs_for(const std::vector<Filter>& filters, Index chunk_bytes,
                      const std::string& where);

/// As the output's `compressor` and `level` ask.
std::vector<Filter> filters_for(const NewArray& array, Index chunk_bytes);

}  // namespace headrace::hdf5
