#include "core/format/hdf5/types.hpp"

#include <array>
#include <boost/algorithm/string/predicate.hpp>

namespace headrace::hdf5 {
namespace {

Handle integer_type(DType dtype) {
  Handle type(H5Tcopy(kind_of(dtype) == Kind::signed_integer ? H5T_STD_I64LE : H5T_STD_U64LE));
  H5Tset_size(*type, size_of(dtype));
  return type;
}

Handle float_type(DType dtype) {
  Handle type(H5Tcopy(dtype == DType::float64 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE));
  if (size_of(dtype) > 2) return type;
  const std::size_t exponent = dtype == DType::float16 ? 5 : 8;
  const std::size_t mantissa = 15 - exponent;
  H5Tset_fields(*type, 15, mantissa, exponent, 0, mantissa);
  H5Tset_size(*type, 2);
  H5Tset_ebias(*type, (1U << (exponent - 1)) - 1);
  return type;
}

Handle bool_type() {
  Handle type(H5Tenum_create(H5T_STD_I8LE));
  for (const std::int8_t value : {0, 1})
    H5Tenum_insert(*type, value != 0 ? "TRUE" : "FALSE", &value);
  return type;
}

Handle complex_type(Encoding encoding) {
  const Index size = size_of(encoding.dtype);
  const Handle part = type_for({real_dtype(encoding.dtype), encoding.byte_order});
  Handle type(H5Tcreate(H5T_COMPOUND, size));
  H5Tinsert(*type, "r", 0, *part);
  H5Tinsert(*type, "i", size / 2, *part);
  return type;
}

std::optional<Encoding> number_encoding(hid_t type) {
  const auto size = static_cast<Index>(H5Tget_size(type));
  const bool is_big = H5Tget_order(type) == H5T_ORDER_BE;
  for (int number = 0; number < kDTypeCount; ++number) {
    const Encoding encoding{static_cast<DType>(number),
                            is_big ? std::endian::big : std::endian::little};
    const Kind kind = kind_of(encoding.dtype);
    if (size_of(encoding.dtype) != size || kind == Kind::boolean || kind == Kind::complex) continue;
    if (H5Tequal(type, *type_for(encoding)) > 0) return encoding;
  }
  return std::nullopt;
}

/// h5py reads these as unsigned integers.
std::optional<Encoding> bitfield_encoding(hid_t type) {
  const std::size_t size = H5Tget_size(type);
  if (H5Tget_precision(type) != 8 * size) return std::nullopt;
  return parse_encoding(fmt::format("{}u{}", H5Tget_order(type) == H5T_ORDER_BE ? '>' : '<', size));
}

std::optional<Encoding> enum_encoding(hid_t type) {
  if (H5Tequal(type, *bool_type()) > 0) return Encoding{DType::boolean};
  const Handle base(H5Tget_super(type));
  if (H5Tget_size(*base) != H5Tget_size(type)) return std::nullopt;
  return number_encoding(*base);
}

std::optional<Encoding> complex_of(hid_t type, hid_t part_type) {
  const std::optional<Encoding> part = number_encoding(part_type);
  for (const DType dtype : {DType::complex64, DType::complex128}) {
    if (part && part->dtype == real_dtype(dtype) &&
        std::cmp_equal(H5Tget_size(type), size_of(dtype))) {
      return Encoding{dtype, part->byte_order};
    }
  }
  return std::nullopt;
}

bool is_member(hid_t type, unsigned number, std::initializer_list<std::string_view> names) {
  const std::unique_ptr<char, herr_t (*)(void*)> name(H5Tget_member_name(type, number),
                                                      H5free_memory);
  return name && H5Tget_member_offset(type, number) == number * H5Tget_size(type) / 2 &&
         std::ranges::any_of(names, [&](auto known) { return boost::iequals(known, name.get()); });
}

std::optional<Encoding> compound_encoding(hid_t type) {
  if (H5Tget_nmembers(type) != 2 || !is_member(type, 0, {"r", "re", "real"}) ||
      !is_member(type, 1, {"i", "im", "imag"})) {
    return std::nullopt;
  }
  const Handle real(H5Tget_member_type(type, 0));
  if (H5Tequal(*real, *Handle(H5Tget_member_type(type, 1))) <= 0) return std::nullopt;
  return complex_of(type, *real);
}

std::string kind_of_elements(hid_t type) {
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_FLOAT:
    case H5T_BITFIELD:
    case H5T_ENUM:
      return fmt::format("numbers of {} bits in {} bytes, in a form that Headrace has no dtype for",
                         H5Tget_precision(type), H5Tget_size(type));
    case H5T_STRING:
      return "strings, which are not numeric";
    case H5T_REFERENCE:
      return "references, which are not numeric";
    case H5T_COMPOUND:
      return "compound records, which are not numeric";
    case H5T_VLEN:
    case H5T_ARRAY:
      return "a sequence in each element, which is not numeric";
    default:
      return "opaque elements, which are not numeric";
  }
}

}  // namespace

Handle type_for(Encoding encoding) {
  const Kind kind = kind_of(encoding.dtype);
  if (kind == Kind::boolean) return bool_type();
  if (kind == Kind::complex) return complex_type(encoding);
  Handle type = kind == Kind::floating ? float_type(encoding.dtype) : integer_type(encoding.dtype);
  if (encoding.byte_order == std::endian::big) H5Tset_order(*type, H5T_ORDER_BE);
  return type;
}

std::optional<Encoding> encoding_of(hid_t type) {
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_FLOAT:
      return number_encoding(type);
    case H5T_BITFIELD:
      return bitfield_encoding(type);
    case H5T_ENUM:
      return enum_encoding(type);
    case H5T_COMPOUND:
      return compound_encoding(type);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX:
      return complex_of(type, *Handle(H5Tget_super(type)));
#endif
    default:
      return std::nullopt;
  }
}

Encoding encoding_of(const Object& dataset) {
  const Handle type = dataset.own(H5Dget_type(*dataset));
  if (const auto encoding = encoding_of(*type)) return *encoding;
  throw Error(ErrorKind::input, "{} holds {}", dataset.where(), kind_of_elements(*type));
}

void convert(Encoding from, Encoding to, Index count, void* elements) {
  const Lock lock;
  if (count > 0 &&
      H5Tconvert(*type_for(from), *type_for(to), count, elements, nullptr, H5P_DEFAULT) < 0) {
    throw Error(ErrorKind::internal, "libhdf5 cannot convert {} to {}", name_of(from.dtype),
                name_of(to.dtype));
  }
}

Handle space_for(const Shape& shape) {
  const std::vector<hsize_t> extents(shape.begin(), shape.end());
  return Handle(shape.empty()
                    ? H5Screate(H5S_SCALAR)
                    : H5Screate_simple(static_cast<int>(shape.size()), extents.data(), nullptr));
}

std::optional<Shape> shape_in(const Object& owner, hid_t space) {
  if (owner.check(H5Sget_simple_extent_type(space)) == H5S_NULL) return std::nullopt;
  std::vector<hsize_t> extents(owner.check(H5Sget_simple_extent_ndims(space)));
  std::vector<hsize_t> largest(extents.size());
  owner.check(H5Sget_simple_extent_dims(space, extents.data(), largest.data()));
  Shape shape(extents.begin(), extents.end());
  try {
    check_shape(shape);
  } catch (const Error& error) {
    throw Error(ErrorKind::input, "{}: {}", owner.where(), error.what());
  }
  if (!std::ranges::equal(extents, largest, std::less_equal())) {
    throw Error(ErrorKind::input, "{} is damaged: the shape {} is past its own maximum",
                owner.where(), to_string(shape));
  }
  return shape;
}

Shape extents_of(const Object& dataset) {
  if (auto shape = shape_in(dataset, *dataset.own(H5Dget_space(*dataset))))
    return std::move(*shape);
  throw Error(ErrorKind::input, "{} is a null dataset, which has no shape and no values",
              dataset.where());
}

}  // namespace headrace::hdf5
