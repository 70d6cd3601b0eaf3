#include "core/engine/runner.hpp"

#include <list>
#include <utility>

#include "core/device/profiled_range.hpp"
#include "core/pipeline/trace.hpp"

namespace headrace {

Runner::Runner(Means means, std::vector<PipedInput> collected, std::ofstream trace)
    : means_(std::move(means)), collected_(std::move(collected)), trace_(std::move(trace)) {
  account_.priority = means_.priority;
  if (trace_.is_open()) account_.trace.emplace();
}

Runner::~Runner() {
  if (account_.trace) write_trace(trace_, std::move(*account_.trace));
}

std::vector<BoundSweep> Runner::bind(const std::vector<const Sweep*>& sweeps,
                                     const Arrays& arrays) const {
  std::vector<BoundSweep> all(sweeps.size());
  std::vector<std::pair<const Task*, std::unique_ptr<Kernel>*>> wanted;
  auto bound = all.begin();
  for (const Sweep* sweep : sweeps) {
    bound->sweep = sweep;
    bound->transport = means_.transport;
    for (const Stored* stored : sweep->storage()) bound->arrays[stored] = arrays(*stored);
    bound->kernels.resize(sweep->tasks.size());
    for (std::size_t i = 0; i < sweep->tasks.size(); ++i) {
      wanted.emplace_back(&sweep->tasks[i], &bound->kernels[i]);
    }
    ++bound;
  }
  means_.compilers->parallel_for(std::ssize(wanted), [&](Index i) {
    const ProfiledRange range("compile");
    check_not_cancelled();
    *wanted[i].second = means_.make_kernel(*wanted[i].first);
  });
  return all;
}

void Runner::collect() {
  if (collected_.empty()) return;
  std::list<Feed> feeds;  // all at once, since one program may write to them in turns
  for (const PipedInput& input : collected_) {
    input.ring->needed = 0;
    place(*input.ring, round_up(input.dense.layout().bytes(), kBufferAlignment), kBufferAlignment);
    feeds.emplace_back(input.pipe, input.offset, input.ring, bell_);
  }
  auto feed = feeds.begin();
  for (const PipedInput& input : std::exchange(collected_, {})) {
    const Index needed = input.dense.layout().bytes();
    bell_.wait([&] { return feed->has_ended() || input.ring->filled > needed; });
    ++feed;
    if (const Index given = input.ring->filled; given != needed) {
      throw Error(ErrorKind::input, "{} gave {} bytes, but {} needs {}", input.pipe.path,
                  given > needed ? "more" : std::to_string(given), input.dense.summary(), needed);
    }
  }
}

void Runner::run(const BoundSweep& bound, const std::vector<Index>& segments,
                 std::optional<Leg> leg) {
  const ProfiledRange range("sweep");
  bell_.check();
  means_.pipeline->run(bound, segments, account_, leg);
}

void Runner::cancel() {
  means_.pipeline->cancel(account_);
  bell_.fail(std::make_exception_ptr(Error(ErrorKind::cancelled, "the job was cancelled")));
}

JobUsage Runner::usage() const {
  JobUsage usage = means_.pipeline->usage(account_);
  usage.peak_host_bytes += lent_bytes_;
  return usage;
}

void Runner::place(Ring& ring, Index head, Index capacity) {
  Lease lent = means_.pipeline->lend(head + capacity);
  if (lent) lent_bytes_ += head + capacity;
  ring.place(
      lent ? RingMemory{std::move(lent)} : RingMemory::mapping(*nameless_file(), head + capacity),
      head, capacity);
}

std::shared_ptr<File> Runner::nameless_file() {
  const Folder folder = means_.files->scratch_folder(means_.scratch_folder);
  const std::string name =
      fmt::format(".headrace-{}.{}.scratch", means_.work_id, nameless_files_++);
  std::shared_ptr<File> file =
      folder.create(name, S_IRUSR | S_IWUSR, folder.path() / "temporaries");
  folder.remove(name);
  return file;
}

Drain& Runner::drain_for(const std::string& output, const Pipe& pipe) {
  const auto found = drains_.find(output);
  if (found != drains_.end()) return found->second;
  return drains_.try_emplace(output, sink_into(pipe), bell_).first->second;
}

}  // namespace headrace
