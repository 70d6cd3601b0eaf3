#include "tests/core/pipeline/memory_job.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

#include "core/array/plain_array.hpp"

namespace headrace {
namespace {

class Loan final : public PageLoan {
 public:
  explicit Loan(Bytes bytes) : bytes_(bytes) {}

  [[nodiscard]] const std::byte* data() const override { return bytes_.data(); }
  [[nodiscard]] Bytes pages() const override { return bytes_; }

 private:
  Bytes bytes_;
};

/// Its file is all of memory, so an offset is an address.
class MemoryArray final : public PlainArray {
 public:
  MemoryArray(std::byte* data, Layout layout, Checker& checker,
              const std::function<void(bool)>& hook)
      : data_(data), layout_(std::move(layout)), checker_(&checker), hook_(&hook) {}

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  void read(const Box& box, std::byte* to, const Strides& strides,
            Workspace workspace) const override {
    each(box, to, strides, workspace, true,
         [&](std::byte* stored, Index at, Index size) { std::memcpy(to + at, stored, size); });
  }
  void write(const Box& box, const std::byte* from, const Strides& strides,
             Workspace workspace) override {
    for (Axis axis = 0; axis < box.size(); ++axis) {
      const Index end = box[axis].last() + 1;
      EXPECT_EQ(box[axis].start % layout_.chunk(axis), 0);
      EXPECT_TRUE(end % layout_.chunk(axis) == 0 || end == layout_.shape[axis]);
    }
    each(box, from, strides, workspace, false,
         [&](std::byte* stored, Index at, Index size) { std::memcpy(stored, from + at, size); });
  }
  [[nodiscard]] std::shared_ptr<Array> relaid(const Layout& layout) const override {
    return std::make_shared<MemoryArray>(data_, layout, *checker_, *hook_);
  }

  [[nodiscard]] std::optional<Index> offset_of(const Box& box,
                                               const Strides& strides) const override {
    Index first = layout_.offset;
    for (Axis axis = 0; axis < box.size(); ++axis) {
      const auto [start, count, step] = box[axis];
      if (count > 1 && step * layout_.strides[axis] != strides[axis]) return std::nullopt;
      first += start * layout_.strides[axis];
    }
    if (!layout_.is_flat()) return std::nullopt;
    return reinterpret_cast<Index>(data_ + (first * size_of(layout_.dtype)));
  }
  [[nodiscard]] int descriptor() const override { return 0; }
  [[nodiscard]] std::unique_ptr<PageLoan> lend(Index offset, Index bytes) const override {
    return std::make_unique<Loan>(Bytes(data_ + (offset - reinterpret_cast<Index>(data_)), bytes));
  }

 private:
  void each(const Box& box, const std::byte* buffer, const Strides& strides, Workspace workspace,
            bool fills_buffer, const std::function<void(std::byte*, Index, Index)>& move) const {
    if (*hook_) (*hook_)(fills_buffer);
    const Index size = size_of(layout_.dtype);
    const Shape shape = shape_of(box);
    const std::size_t actor = checker_->new_actor();
    checker_->touch(actor, {buffer, volume(shape) * size, fills_buffer});
    const Bytes used = workspace.take(layout_.workspace_bytes);
    std::ranges::fill(used, std::byte{0xFF});
    if (!used.empty()) checker_->touch(actor, {used.data(), std::ssize(used), true});
    std::vector<Index> position(box.size(), 0);
    for (bool more = true; more; more = advance(position, shape)) {
      Index stored = layout_.offset;
      Index at = 0;
      for (Axis axis = 0; axis < box.size(); ++axis) {
        stored += (box[axis].start + (position[axis] * box[axis].step)) * layout_.strides[axis];
        at += position[axis] * strides[axis];
      }
      move(data_ + (stored * size), at * size, size);
    }
    checker_->observe(actor, checker_->clock_of(actor));
  }

  std::byte* data_;
  Layout layout_;
  Checker* checker_;
  const std::function<void(bool)>* hook_;
};

std::vector<std::byte> random_floats(Index count, std::size_t seed) {
  std::mt19937 random(seed);
  std::vector<std::byte> bytes(count * sizeof(float));
  for (Index i = 0; i < count; ++i) {
    const auto value = static_cast<float>(random() % 17) - 8;
    std::memcpy(&bytes[i * sizeof(float)], &value, sizeof value);
  }
  return bytes;
}

}  // namespace

MemoryJob::MemoryJob(const Workload& workload, const Limits& limits, Device& device,
                     Checker& checker)
    : planned_(workload.expressions, workload.shapes, limits, DType::float32, workload.chunks) {
  for (std::size_t i = 0; i < workload.shapes.size(); ++i) {
    storage_[{Stored::Kind::input, i}] = random_floats(volume(workload.shapes[i]), i);
  }
  for (const Sweep* sweep : plan().sweeps()) {
    BoundSweep& bound = bound_[sweep];
    bound.sweep = sweep;
    bound.on_written = [&all = written[sweep]](Index segment) { all.push_back(segment); };
    for (const Stored* stored : sweep->storage()) {
      auto& bytes = storage_[{stored->kind, stored->number}];
      if (bytes.empty()) bytes.resize(stored->layout.bytes(), std::byte{0xFF});
      bound.arrays[stored] =
          std::make_shared<MemoryArray>(bytes.data(), stored->layout, checker, before_access);
    }
    for (const Task& task : sweep->tasks) {
      bound.kernels.push_back(task.op ? task.op->kernel(device, task.spec)
                                      : test_catalog().chain_kernel(device, task.spec.chain));
    }
  }
}

void MemoryJob::run(Pipeline& pipeline, const std::function<void(std::vector<Index>&)>& arrange) {
  for (const Pass& pass : plan().passes) {
    std::vector<Index> segments(pass.sweep.segments);
    std::iota(segments.begin(), segments.end(), 0);
    for (const Index segment : written[&pass.sweep]) std::erase(segments, segment);
    if (arrange) arrange(segments);
    bound_.at(&pass.sweep).transport = transport;
    pipeline.run(bound_.at(&pass.sweep), segments, account);
    for (const Sweep& sweep : pass.closing) pipeline.run(bound_.at(&sweep), {0}, account);
  }
}

std::vector<std::vector<std::byte>> MemoryJob::outputs() const {
  std::vector<std::vector<std::byte>> all;
  for (const auto& [key, bytes] : storage_) {
    if (key.first == Stored::Kind::output) all.push_back(bytes);
  }
  return all;
}

}  // namespace headrace
