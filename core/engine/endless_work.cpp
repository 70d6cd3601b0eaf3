#include "core/engine/endless_work.hpp"

#include <algorithm>
#include <list>
#include <numeric>
#include <utility>

#include "core/engine/catchment.hpp"
#include "core/graph/streams.hpp"

namespace headrace {
namespace {

/// The streams of a job, which go in lockstep.
class Feeds {
 public:
  Feeds(const std::vector<PipedInput>& streams, Bell& bell) : streams_(&streams) {
    for (const PipedInput& stream : streams)
      feeds_.emplace_back(stream.pipe, stream.offset, stream.ring, bell);
  }

  /// Throws if one has ended with fewer frames than another has.
  [[nodiscard]] Relay::Arrivals arrivals() const {
    Relay::Arrivals arrivals{kMaxElements, true};
    Count longest;
    std::optional<Count> ended;
    auto feed = feeds_.begin();
    for (const PipedInput& stream : *streams_) {
      const bool has_ended = feed++->has_ended();  // before its count, which is then final
      const Count count{stream.ring->filled / stream.frame_bytes(), &stream};
      const bool is_full =
          !has_ended && stream.ring->limit() / stream.frame_bytes() == count.frames;
      if (count.frames < arrivals.frames) arrivals = {count.frames, arrivals.have_ended};
      arrivals.are_blocked |= is_full && count.frames == arrivals.frames;
      arrivals.have_ended &= has_ended;
      if (count.frames > longest.frames) longest = count;
      if (has_ended && (!ended || count.frames < ended->frames)) ended = count;
    }
    if (ended && ended->frames < longest.frames) {
      throw Error(
          ErrorKind::input,
          "{} ended after {} frames, but {} has more; endless inputs must have equally many",
          ended->stream->pipe.path, ended->frames, longest.stream->pipe.path);
    }
    return arrivals;
  }

  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> warnings;
    for (const PipedInput& stream : *streams_) {
      const Index rest = stream.ring->filled % stream.frame_bytes();
      if (rest == 0) continue;
      warnings.push_back(
          fmt::format("{} ended in a partial frame, which was dropped: {} of {} bytes",
                      stream.pipe.path, rest, stream.frame_bytes()));
    }
    return warnings;
  }

 private:
  struct Count {
    Index frames = 0;
    const PipedInput* stream = nullptr;
  };

  const std::vector<PipedInput>* streams_;
  std::list<Feed> feeds_;
};

Conclusion run_to_the_end(Work& work) {
  Conclusion conclusion;
  for (std::size_t pass = 0; pass < work.summary().passes.size(); ++pass) {
    std::vector<Index> segments(work.summary().passes[pass].segments);
    std::iota(segments.begin(), segments.end(), 0);
    work.run(pass, segments);
    conclusion = work.finish(pass);
  }
  return conclusion;
}

class EndlessWork final : public Work {
 public:
  EndlessWork(std::unique_ptr<const EndlessJob> job, std::shared_ptr<Runner> runner,
              SequelMaker make_sequel)
      : job_(std::move(job)),
        runner_(std::move(runner)),
        make_sequel_(std::move(make_sequel)),
        catchment_(*job_, *runner_),
        relay_(job_->timeline(), job_->plan(), job_->conditions.limits, catchment_.rings(),
               runner_->bell(),
               {.bind =
                    [this](const Sweep& sweep) {
                      return std::move(
                          runner_->bind({&sweep}, std::bind_front(&Catchment::array, &catchment_))
                              .front());
                    },
                .run = [this](const BoundSweep& bound,
                              std::optional<Leg> leg) { runner_->run(bound, {0}, leg); }}) {}

  [[nodiscard]] const PlanSummary& summary() const override { return job_->summary; }

  void run(std::size_t pass, const std::vector<Index>& segments) override {
    if (pass != 0 || segments != std::vector<Index>{0} || has_started_.exchange(true)) {
      throw Error(ErrorKind::invalid, "an endless job has one segment, which runs once");
    }
    const Feeds feeds(job_->inputs.streams, runner_->bell());
    runner_->collect();
    Relay::Arrivals last;
    relay_.follow([&] { return last = feeds.arrivals(); }, needs_only_heads());
    if (last.have_ended) warnings_ = feeds.warnings();
    frames_ = last.frames;
  }

  Conclusion finish(std::size_t pass) override {
    if (pass != 0 || !frames_) throw Error(ErrorKind::invalid, "the stream has not been read");
    const Index frames = *std::exchange(frames_, std::nullopt);
    // This refuses what NumPy would at that length, such as the maximum of no frames.
    const std::shared_ptr<TypedJob> typed = job_->typed_at(frames);
    relay_.finish(frames);
    Catchment::Remainder rest = catchment_.close(relay_, *typed, frames);
    const std::shared_ptr<Work> sequel = make_sequel_(std::move(rest.job), std::move(rest.inputs));
    Conclusion conclusion = run_to_the_end(*sequel);
    catchment_.publish();

    if (!needs_only_heads() || frames < job_->plan().warm_up)
      add_warnings(dropped_rows(typed->graph));
    add_warnings(rest.warnings);
    add_warnings(sequel->summary().output_warnings);
    add_warnings(conclusion.warnings);
    conclusion.warnings = warnings_;
    for (std::size_t number = 0; number < typed->results.size(); ++number) {
      const Node* result = typed->results[number];
      conclusion.outputs.push_back({job_->job.outputs[number].name, result->dtype, result->shape});
    }
    return conclusion;
  }

  void cancel() override { runner_->cancel(); }
  [[nodiscard]] JobUsage usage() const override { return runner_->usage(); }

 private:
  /// As x[:100] does, so that the job need not wait for the end.
  [[nodiscard]] bool needs_only_heads() const {
    return job_->outlets.size() == job_->job.outputs.size() &&
           std::ranges::none_of(job_->plan().stints,
                                [](const Stint& stint) { return stint.loop.has_value(); });
  }

  void add_warnings(const std::vector<std::string>& more) {
    for (const std::string& warning : more) {
      if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
    }
  }

  std::unique_ptr<const EndlessJob> job_;
  std::shared_ptr<Runner> runner_;
  SequelMaker make_sequel_;
  Catchment catchment_;
  Relay relay_;
  std::atomic<bool> has_started_ = false;
  std::optional<Index> frames_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::shared_ptr<Work> endless_work(std::unique_ptr<const EndlessJob> job,
                                   std::shared_ptr<Runner> runner, SequelMaker make_sequel) {
  return std::make_shared<EndlessWork>(std::move(job), std::move(runner), std::move(make_sequel));
}

}  // namespace headrace
