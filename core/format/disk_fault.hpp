#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>
#include <system_error>

#include "core/base/error.hpp"

namespace headrace {

/// Whether this `file_error` is of a kind that may pass, and so says nothing of what is there.
inline bool is_disk_fault(const Error& error) {
  constexpr std::array kCodes{EIO, ENOSPC, EDQUOT, EROFS, ESTALE, EMFILE, ENFILE, ENOMEM};
  return std::ranges::any_of(kCodes, [&](int code) {
    return std::string_view(error.what()).ends_with(std::generic_category().message(code));
  });
}

}  // namespace headrace
