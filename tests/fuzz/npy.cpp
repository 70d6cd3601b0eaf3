// The dictionary at the head of a .npy file, and the spelling of the dtype in it.

#include "core/base/error.hpp"
#include "core/format/encoding.hpp"
#include "core/format/npy_header.hpp"
#include "tests/fuzz/target.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using headrace::fuzz::require;
  headrace::NpyHeader header;
  headrace::Encoding encoding;
  try {
    header = headrace::parse_npy_header(headrace::fuzz::text_of(data, size), "a.npy");
    encoding = headrace::encoding_named(header.descr);
  } catch (const headrace::Error&) {
    return 0;
  }
  header.descr = type_string(encoding);
  require(headrace::parse_encoding(header.descr) == encoding, "a written dtype reads back");
  require(headrace::parse_npy_header(print_npy_header(header), "a.npy") == header,
          "a written header reads back");
  return 0;
}
