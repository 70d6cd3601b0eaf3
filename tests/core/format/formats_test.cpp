#include "core/format/formats.hpp"

#include "core/format/encoding.hpp"
#include "tests/core/format/sandbox.hpp"

namespace headrace {
namespace {

using enum ErrorKind;
using testing::ElementsAre;

/// The numbers 1 to 6, as little-endian int16.
constexpr std::string_view kSix{"\1\0\2\0\3\0\4\0\5\0\6\0", 12};

std::string dictionary(std::string_view descr = "'<i2'", std::string_view shape = "(2, 3)") {
  return fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': {}, }}\n", descr, shape);
}

std::string npy(const std::string& header = dictionary(), char major = 1) {
  return fmt::format("\x93NUMPY{}{}{}{}{}{}", major, '\0', static_cast<char>(header.size()),
                     std::string(major == 1 ? 1 : 3, '\0'), header, kSix);
}

class FormatsTest : public Sandbox {
 public:
  /// The spec's path is a name within the root.
  [[nodiscard]] Input open(std::string_view bytes, InputSpec spec = {"a.npy"}) const {
    spec.path = root / spec.path;
    put(spec.path, std::string(bytes));
    return open_input(files, spec);
  }
  [[nodiscard]] auto opening(std::string_view bytes, const InputSpec& spec = {"a.npy"}) const {
    return [this, spec, copy = std::string(bytes)] { return open(copy, spec); };
  }
};

TEST_F(FormatsTest, ReadsEveryNpyVersion) {
  for (const char major : {'\1', '\2', '\3'}) {
    const Input opened = open(npy(dictionary(), major));
    EXPECT_EQ(opened.description.version, fmt::format("{:d}.0", major));
    EXPECT_EQ(opened.description.shape, (Shape{2, 3}));
    EXPECT_THAT(values_of(*opened.array), ElementsAre(1, 2, 3, 4, 5, 6));
  }
}

TEST_F(FormatsTest, ReadsHeadersFromPython2AndOtherWriters) {
  for (const char* header : {"{u'descr': u'<i2', u'fortran_order': True, u'shape': (2L, 3L), }\n",
                             R"({"shape":(2,3,),"fortran_order":True,"descr":"<i2"})"}) {
    EXPECT_THAT(values_of(*open(npy(header)).array), ElementsAre(1, 3, 5, 2, 4, 6)) << header;
  }
}

TEST_F(FormatsTest, ReadsBigEndian) {
  const Input opened = open(npy(dictionary("'>i2'", "(2,)")));
  EXPECT_EQ(opened.description.byte_order, "big");
  EXPECT_THAT(values_of(*opened.array), ElementsAre(256, 512));
}

TEST_F(FormatsTest, AnNpyCutAnywhereIsTruncated) {
  const std::string whole = npy();
  for (std::size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THAT(opening(whole.substr(0, size)),
                fails(input, "a.npy is truncated", fmt::format("it has {} bytes", size)));
  }
  EXPECT_THAT(opening(whole.substr(0, whole.size() - 1)),
              fails(input, fmt::format("int16 (2, 3) needs {}", whole.size())));
}

TEST_F(FormatsTest, RefusesBadNpyFilesWithTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"PK\3\4 and so on", ".npz archive"},
      {"plain text", "not a .npy file"},
      {npy(dictionary(), 4), "version 4.0"},
      {std::string("\x93NUMPY\2\0\xff\xff\xff\xff", 12), "past the limit of 1MiB"},
      {npy("{'descr': '<i2', 'shape': (6,)}"), "damaged"},
      {npy("{'descr': '<i2"), "damaged"},
      {npy(dictionary() + "x"), "damaged"},
      {npy(dictionary("'\xff'")), "damaged"},
      {npy(dictionary("'<i2'", "(2 3)")), "damaged"},
      {npy(dictionary("'<i2'", "(99999999999999999999,)")), "64 bits"},
      {npy(dictionary("'<i2'", "(-6,)")), "negative"},
      {npy(dictionary("'<i2'", "(4294967296, 4294967296)")), "limit"},
      {npy(dictionary("'<i2'", "(1, 1, 1, 1, 1, 1, 1, 1, 6)")), "9 dimensions"},
      {npy(dictionary("[('a', '<i2')]")), "structured"},
      {npy(dictionary("'<U8'")), "'<U8': strings"},
      {npy(dictionary("'|O'")), "objects"},
      {npy(dictionary("'<M8[ns]'")), "dates"},
      {npy(dictionary("'<f16'")), "'<f16'"},
      {npy(dictionary("''")), "''"},
      {npy(dictionary("'|V2'")), "bfloat16"},
  };
  for (const auto& [bytes, cause] : cases)
    EXPECT_THAT(opening(bytes), fails(input, "a.npy", cause));
}

TEST_F(FormatsTest, OpaqueBytesAreBfloat16WhenMarkedOrStated) {
  EXPECT_EQ(open(npy(dictionary("'<V2'"))).description.dtype, DType::bfloat16);
  EXPECT_EQ(open(npy(dictionary("'|V2'")), {"a.npy", "bfloat16"}).description.dtype,
            DType::bfloat16);
}

TEST_F(FormatsTest, RawKeysOnAnNpyMustAgreeWithIt) {
  EXPECT_NO_THROW(opening(npy(), {"a.npy", "int16", Shape{-1, 3}, {}, "C"})());
  EXPECT_THAT(opening(npy(), {.path = "a.npy", .dtype = ">i2"}), fails(invalid, "dtype is <i2"));
  EXPECT_THAT(opening(npy(), {.path = "a.npy", .shape = Shape{6}}), fails(invalid, "(2, 3)"));
  EXPECT_THAT(opening(npy(), {.path = "a.npy", .order = "F"}), fails(invalid, "order is C"));
  EXPECT_THAT(opening(npy(), {.path = "a.npy", .offset = 0}), fails(invalid, "offset"));
}

TEST_F(FormatsTest, KnowsAnNpyUnderAnyName) {
  for (const char* name : {"A.NPY", "bare", "a.bin", "a::b.npy"}) {
    EXPECT_EQ(open(npy(), {name}).description.format, "npy") << name;
  }
}

TEST_F(FormatsTest, RefusesArrayNamesAndOtherFormats) {
  EXPECT_THAT(opening(npy(), {"a.npy::x"}), fails(invalid, "single array", "'::x'"));
  EXPECT_THAT(opening(kSix, {"a.npz"}), fails(input, "a.npz", ".npz archives"));
  EXPECT_THAT(opening(kSix, {"a.H5"}), fails(input, "a.H5", "HDF5"));
  EXPECT_THAT(opening(kSix, {"a.tif", "int16"}), fails(invalid, "TIFF, which has no dtype"));
}

TEST_F(FormatsTest, RawStaysRawWhateverItBeginsWithOrIsCalled) {
  for (const std::string_view start : {std::string_view("II*\0..", 6), {"\x89HDF\r\n\x1a\n"}}) {
    for (const char* name : {"bare", "a.bin", "a.img", "a[1]*.raw", "a::b"}) {
      EXPECT_EQ(open(start, {name, "uint8"}).description.shape, Shape{std::ssize(start)}) << name;
    }
    for (const char* name : {"a.tif", "a.h5", "a.fbin", "a.safetensors"}) {
      EXPECT_EQ(open(start, {name, "uint8", {}, 0}).description.format, "raw") << name;
    }
  }
}

TEST_F(FormatsTest, ReadsRaw) {
  EXPECT_THAT(values_of(*open(kSix, {"a.raw", "int16"}).array), ElementsAre(1, 2, 3, 4, 5, 6));
  const Input opened = open(kSix, {"a.mrc", ">i2", Shape{2, -1}, 4, "F"});
  EXPECT_EQ(opened.description.shape, (Shape{2, 2}));
  EXPECT_THAT(values_of(*opened.array), ElementsAre(3 * 256, 5 * 256, 4 * 256, 6 * 256));
  EXPECT_EQ(open("", {"a.raw", "int16", Shape{-1, 3}}).description.shape, (Shape{0, 3}));
}

TEST_F(FormatsTest, RefusesRawThatDoesNotFit) {
  const auto raw = [&](const Shape& shape, Index offset = 0) {
    return opening(kSix, {"a.raw", "int16", shape, offset});
  };
  EXPECT_THAT(raw({7}), fails(input, "a.raw has 12 bytes", "int16 (7,) needs 14"));
  EXPECT_THAT(raw({4}, 2), fails(input, "10 bytes after the offset of 2", "needs 8"));
  EXPECT_THAT(raw({-1, 4}), fails(input, "multiple of 8", "4 are left over"));
  EXPECT_THAT(raw({-1}, 13), fails(input, "offset of 13"));
  EXPECT_THAT(raw({-1}, -1), fails(input, "offset of -1"));
  EXPECT_THAT(raw({-1, -1}), fails(invalid, "several"));
  EXPECT_THAT(raw({-1, 0}), fails(invalid, "several"));
  EXPECT_THAT(raw({-2}), fails(invalid, "negative"));
  EXPECT_THAT(opening(kSix, {"a.raw"}), fails(invalid, "give its dtype"));
  EXPECT_THAT(opening(kSix, {"a.raw", "int15"}), fails(invalid, "'int15'"));
  EXPECT_THAT(opening(kSix, {"a.raw", "int16", {}, {}, "K"}), fails(invalid, "C or F"));
}

TEST(Encoding, ReadsWhatItWrites) {
  for (int i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    const Encoding big = encoding_named(fmt::format(">{}", name_of(dtype)));
    EXPECT_EQ(big.dtype, dtype);
    EXPECT_EQ(big.byte_order == std::endian::big, size_of(dtype) > 1);
    EXPECT_EQ(parse_encoding(type_string(big)), big);
  }
}

}  // namespace
}  // namespace headrace
