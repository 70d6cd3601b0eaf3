#include "core/device/cuda/cuda_stream.hpp"

#include <mutex>
#include <vector>

#include "core/device/cuda/check.hpp"
#include "core/device/cuda/cuda_device.hpp"
#include "core/device/cuda/pitched_copy.hpp"

namespace headrace {
namespace {

/// Recycles events, of which a stream at full rate uses twenty thousand a second.
class EventPool {
 public:
  explicit EventPool(unsigned flags) : flags_(flags) {}
  EventPool(const EventPool&) = delete;
  EventPool& operator=(const EventPool&) = delete;
  ~EventPool() {
    for (cudaEvent_t event : free_) cudaEventDestroy(event);
  }

  cudaEvent_t take() {
    const std::scoped_lock lock(mutex_);
    cudaEvent_t event = nullptr;
    if (free_.empty()) {
      check_cuda(cudaEventCreateWithFlags(&event, flags_), "to make an event");
    } else {
      event = free_.back();
      free_.pop_back();
    }
    return event;
  }

  void give_back(cudaEvent_t event) {
    const std::scoped_lock lock(mutex_);
    free_.push_back(event);
  }

 private:
  unsigned flags_;
  std::mutex mutex_;
  std::vector<cudaEvent_t> free_;
};

class CudaEvent final : public Event {
 public:
  CudaEvent(int ordinal, std::shared_ptr<EventPool> pool)
      : ordinal_(ordinal), pool_(std::move(pool)), handle_(pool_->take()) {}
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override { pool_->give_back(handle_); }

  [[nodiscard]] cudaEvent_t handle() const { return handle_; }

  void wait() const override {
    check_cuda(cudaSetDevice(ordinal_), "to select the device");
    check_cuda(cudaEventSynchronize(handle_), "in a copy or a kernel");
  }

  [[nodiscard]] double seconds_since(const Event& earlier) const override {
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, dynamic_cast<const CudaEvent&>(earlier).handle_,
                                    handle_),
               "to time an event");
    return milliseconds / 1e3;
  }

 private:
  int ordinal_;
  std::shared_ptr<EventPool> pool_;
  cudaEvent_t handle_;
};

class RuntimeStream final : public CudaStream {
 public:
  RuntimeStream(int ordinal, Urgency urgency) : ordinal_(ordinal) {
    select_device();
    // Lower numbers go first, from 0 down, and CUDA clamps them to the device's range.
    check_cuda(
        cudaStreamCreateWithPriority(&handle_, cudaStreamNonBlocking, -static_cast<int>(urgency)),
        "to make a stream");
  }
  RuntimeStream(const RuntimeStream&) = delete;
  RuntimeStream& operator=(const RuntimeStream&) = delete;
  ~RuntimeStream() override { cudaStreamDestroy(handle_); }

  [[nodiscard]] cudaStream_t handle() const override { return handle_; }

  void copy(std::byte* to, const std::byte* from, Index bytes) override {
    select_device();
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, handle_), "to queue a copy");
  }

  void copy_box(std::byte* to, const std::byte* from, const BoxCopy& shape) override {
    select_device();
    enqueue_box_copy(handle_, to, from, shape);
  }

  void launch(const Kernel& kernel, const Launch& launch) override {
    select_device();
    dynamic_cast<const CudaKernel&>(kernel).enqueue(launch, *this);
  }

  void call(const CudaFunction& function, const Grid& grid,
            const KernelArguments& arguments) override {
    std::vector<std::byte> bytes = arguments.bytes();
    void* parameter = bytes.data();
    check_cuda(
        cudaLaunchKernel(function.get(), {grid.blocks_x, grid.blocks_y},
                         {grid.threads_x, grid.threads_y}, &parameter, grid.shared_bytes, handle_),
        "to launch a kernel");
  }

  void clear(std::byte* data, Index bytes) override {
    check_cuda(cudaMemsetAsync(data, 0, bytes, handle_), "to clear memory");
  }

  std::unique_ptr<Event> record() override { return record_from(events_); }
  void catch_up() override { record_from(spinning_events_)->wait(); }

 private:
  std::unique_ptr<Event> record_from(const std::shared_ptr<EventPool>& pool) {
    select_device();
    auto event = std::make_unique<CudaEvent>(ordinal_, pool);
    check_cuda(cudaEventRecord(event->handle(), handle_), "to record an event");
    return event;
  }

  /// The current device belongs to a thread, and any thread may call.
  void select_device() const { check_cuda(cudaSetDevice(ordinal_), "to select the device"); }

  int ordinal_;
  cudaStream_t handle_ = nullptr;
  // Waiting for these sleeps, since the cores are needed for reading.
  std::shared_ptr<EventPool> events_ = std::make_shared<EventPool>(cudaEventBlockingSync);
  std::shared_ptr<EventPool> spinning_events_ = std::make_shared<EventPool>(cudaEventDisableTiming);
};

}  // namespace

std::unique_ptr<Stream> make_cuda_stream(int ordinal, Urgency urgency) {
  return std::make_unique<RuntimeStream>(ordinal, urgency);
}

}  // namespace headrace
