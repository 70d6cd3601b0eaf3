#pragma once

#include "kernels/common/dispatch.hpp"
#include "kernels/sort/keys.cuh"

namespace headrace {

/// For any dtype that is not complex. It puts -0.0 before 0.0.
inline KeyCode key_code(DType dtype) {
  const UInt64 sign = UInt64{1} << ((8 * size_of(dtype)) - 1);
  if (dtype == DType::float16) return {sign, sign - 1, 0x7C00};
  if (dtype == DType::bfloat16) return {sign, sign - 1, 0x7F80};
  if (dtype == DType::float32) return {sign, sign - 1, 0x7F80'0000};
  if (dtype == DType::float64) return {sign, sign - 1, 0x7FF0'0000'0000'0000};
  return {kind_of(dtype) == Kind::signed_integer ? sign : 0};
}

/// Returns `visitor.operator()<Bits>()` for the unsigned type of the size of a real dtype.
template <class Visitor>
decltype(auto) visit_key_type(DType dtype, const Visitor& visitor) {
  if (size_of(dtype) == 1) return visitor.template operator()<UInt8>();
  if (size_of(dtype) == 2) return visitor.template operator()<UInt16>();
  if (size_of(dtype) == 4) return visitor.template operator()<UInt32>();
  return visitor.template operator()<UInt64>();
}

inline DType key_dtype(DType dtype) {
  return visit_key_type(dtype, []<class Bits>() { return dtype_of<Bits>(); });
}

}  // namespace headrace
