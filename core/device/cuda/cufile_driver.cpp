#include "core/device/cuda/cufile_driver.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <list>

#include "core/base/descriptor.hpp"
#include "core/device/cuda/check.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "core/device/cuda/cuda_stream.hpp"
#include "core/device/cuda/cufile_api.hpp"
#include "core/device/cuda/libraries.hpp"

namespace headrace {
namespace {

void require(cufile::Status status, std::string_view doing) {
  if (status.error == 0) return;
  throw PathRefused(fmt::format("cuFile failed {}, with error {}", doing, status.error));
}

}  // namespace

/// The open driver, and a stream for each thread that is reading. A read waits for a disk, so it
/// must not be queued on a stream that other jobs share.
class CuFileDriver::Session {
 public:
  explicit Session(int ordinal) : ordinal_(ordinal) {
    configure();
    require(library_.symbol<cufile::DriverOpen>("cuFileDriverOpen")(), "to open its driver");
    cufile::Properties properties{};
    is_direct_ = get_properties_(&properties).error == 0 && properties.status_flags != 0 &&
                 (properties.control_flags & cufile::kAllowsCompatibility) == 0;
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    cudaSetDevice(ordinal_);
    for (const Reader& reader : idle_) deregister_stream_(reader.handle());
    idle_.clear();
    close_();
  }

  [[nodiscard]] bool is_direct() const { return is_direct_; }

  [[nodiscard]] std::shared_ptr<void> register_file(int descriptor) const {
    cufile::Description description{.file = {descriptor}};
    cufile::Handle handle = nullptr;
    require(register_handle_(&handle, &description),
            "to take the file, which must be on a disk that /run/udev describes");
    return {handle, deregister_handle_};
  }

  void read(cufile::Handle file, Index offset, Bytes on_device) {
    std::list<Reader> taken = take_reader();
    Reader& reader = taken.front();
    auto& [size, in_file, in_memory, done] = reader.request = {on_device.size(), offset};
    const cufile::Status status =
        read_async_(file, on_device.data(), &size, &in_file, &in_memory, &done, reader.handle());
    reader.stream->record()->wait();  // even after a failure, since a part may have been queued
    const Index arrived = done;
    give_back(taken);
    require(status, "to queue a read");
    if (arrived != std::ssize(on_device)) {
      throw PathRefused(
          fmt::format("cuFile's read of {} bytes gave {}", on_device.size(), arrived));
    }
  }

 private:
  struct Reader {
    [[nodiscard]] CUstream_st* handle() const {
      return dynamic_cast<const CudaStream&>(*stream).handle();
    }

    std::unique_ptr<Stream> stream;
    /// cuFile looks at these until the stream has passed the read.
    struct {
      std::size_t size = 0;
      off_t in_file = 0;
      off_t in_memory = 0;
      ssize_t done = 0;
    } request;
  };

  // Where cuFile may fall back on ordinary reads, it does so without a word. So that is forbidden
  // wherever GPUDirect's driver is loaded, and a read that succeeds there has been direct.
  void configure() const {
    if (access("/proc/driver/nvidia-fs", F_OK) == 0) {
      library_.symbol<cufile::SetFlag>("cuFileSetParameterBool")(cufile::kCompatibilityParameter,
                                                                 false);
    }
    // It would leave a log in the working directory.
    if (secure_getenv("CUFILE_LOGFILE_PATH") == nullptr) {
      library_.symbol<cufile::SetText>("cuFileSetParameterString")(cufile::kLogFileParameter,
                                                                   "/dev/null");
    }
  }

  std::list<Reader> take_reader() {
    const std::scoped_lock lock(mutex_);
    std::list<Reader> taken;
    if (idle_.empty()) {
      const Reader& made = taken.emplace_back(make_cuda_stream(ordinal_, Urgency::ordinary));
      require(register_stream_(made.handle(), cufile::kFixedArguments), "to take a stream");
    } else {
      taken.splice(taken.end(), idle_, idle_.begin());
    }
    return taken;
  }

  void give_back(std::list<Reader>& taken) {
    const std::scoped_lock lock(mutex_);
    idle_.splice(idle_.begin(), taken);
  }

  int ordinal_;
  SharedLibrary library_{cufile::kLibrary, ErrorKind::device, "it needs"};
  cufile::DriverClose* close_ = library_.symbol<cufile::DriverClose>("cuFileDriverClose_v2");
  cufile::DriverGetProperties* get_properties_ =
      library_.symbol<cufile::DriverGetProperties>("cuFileDriverGetProperties");
  cufile::HandleRegister* register_handle_ =
      library_.symbol<cufile::HandleRegister>("cuFileHandleRegister");
  cufile::HandleDeregister* deregister_handle_ =
      library_.symbol<cufile::HandleDeregister>("cuFileHandleDeregister");
  cufile::StreamRegister* register_stream_ =
      library_.symbol<cufile::StreamRegister>("cuFileStreamRegister");
  cufile::StreamDeregister* deregister_stream_ =
      library_.symbol<cufile::StreamDeregister>("cuFileStreamDeregister");
  cufile::ReadAsync* read_async_ = library_.symbol<cufile::ReadAsync>("cuFileReadAsync");
  bool is_direct_ = false;
  std::mutex mutex_;
  std::list<Reader> idle_;
};

class CuFileDriver::OpenFile final : public DeviceFile {
 public:
  OpenFile(CuFileDriver& driver, int descriptor) : driver_(&driver), descriptor_(descriptor) {}

  bool read(Index offset, Bytes on_device) override {
    check_cuda(cudaSetDevice(driver_->ordinal_), "to select the device");
    Session& session = driver_->session();
    session.read(handle_in(session), offset, on_device);
    return session.is_direct();
  }

 private:
  cufile::Handle handle_in(const Session& session) {
    const std::scoped_lock lock(mutex_);
    if (handle_) return handle_.get();
    // cuFile refuses the flags that make opening a user's path safe, such as O_NONBLOCK.
    reopened_ = reopen(descriptor_, session.is_direct() ? O_RDONLY | O_DIRECT : O_RDONLY);
    if (!reopened_) throw PathRefused("the file cannot be opened as cuFile needs it");
    handle_ = session.register_file(reopened_.get());
    return handle_.get();
  }

  CuFileDriver* driver_;
  int descriptor_;
  std::mutex mutex_;
  Descriptor reopened_{-1};
  std::shared_ptr<void> handle_;
};

CuFileDriver::CuFileDriver(int ordinal) : ordinal_(ordinal) {}
CuFileDriver::~CuFileDriver() = default;

std::unique_ptr<DeviceFile> CuFileDriver::open(int descriptor) {
  return std::make_unique<OpenFile>(*this, descriptor);
}

CuFileDriver::Session& CuFileDriver::session() {
  const std::scoped_lock lock(mutex_);
  if (!session_ && refusal_.empty()) {
    try {
      session_ = std::make_unique<Session>(ordinal_);
    } catch (const std::runtime_error& refusal) {
      refusal_ = refusal.what();
    }
  }
  if (!session_) throw PathRefused(refusal_);
  return *session_;
}

}  // namespace headrace
