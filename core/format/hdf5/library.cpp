#include "core/format/hdf5/library.hpp"

namespace headrace::hdf5 {
namespace {

std::recursive_mutex& library_mutex() {
  static std::recursive_mutex mutex;
  return mutex;
}

}  // namespace

Lock::Lock() : held_(library_mutex()) {
  static thread_local bool is_ready = false;  // the library keeps error settings for each thread
  if (std::exchange(is_ready, true)) return;
  // Its own clean-up at exit would flush files whose jobs have gone.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
}

Handle::Handle(const Handle& other) : id_(other.id_) {
  const Lock lock;
  if (id_ >= 0) H5Iinc_ref(id_);
}

Handle::~Handle() {
  if (id_ < 0) return;
  const Lock lock;
  H5Idec_ref(id_);
}

std::string last_failure() {
  std::string cause = "it gives no reason";
  const auto keep_first = [](unsigned, const H5E_error2_t* error, void* kept) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(kept) = error->desc;
    return H5_ITER_STOP;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
  return cause;
}

}  // namespace headrace::hdf5
