#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

/// The function `name` of a SharedLibrary.
#define HEADRACE_SYMBOL(library, name) (library).symbol<decltype(name)>(#name)

/// The toolkit's libraries are loaded and not linked, so that one build starts on any host.
namespace headrace {

class SharedLibrary {
 public:
  /// If it cannot be loaded, throws an Error of that kind, which begins with `who_needs`.
  SharedLibrary(std::string name, ErrorKind kind, std::string_view who_needs);

  template <class Function>
  [[nodiscard]] Function* symbol(const std::string& name) const {
    return reinterpret_cast<Function*>(address_of(name));
  }

 private:
  [[nodiscard]] void* address_of(const std::string& name) const;

  std::string name_;
  std::unique_ptr<void, int (*)(void*)> handle_;
};

/// Each is loaded at the first call, which throws if it is missing.
const SharedLibrary& nvrtc();
const SharedLibrary& cublas_lt();
const SharedLibrary& cufft();

}  // namespace headrace
