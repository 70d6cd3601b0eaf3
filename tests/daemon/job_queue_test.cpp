#include "daemon/jobs/job_queue.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "daemon/jobs/planner.hpp"

namespace headrace::jobs {
namespace {

using proto::Failure;
using proto::Json;
using proto::State;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Holds each call until the test answers it.
class ScriptedWorker final : public Worker {
 public:
  struct Call {
    std::string method;
    Json params;
    io::Reply reply;
  };

  [[nodiscard]] bool ready() const override { return is_ready; }
  void call(std::string method, Json params, io::Reply reply) override {
    calls.push_back({std::move(method), std::move(params), std::move(reply)});
  }

  /// Answers the oldest call as a worker would for a job of two passes, and returns its method.
  std::string answer(std::optional<Failure> failure = {}) {
    const Call oldest = std::move(calls.at(0));
    calls.pop_front();
    const Json result = Json::parse(oldest.method == "prepare"
                                        ? R"({
        "device": "cpu", "warnings": [], "arrays": {},
        "passes": [{"segments": 3, "tiles": 6}, {"segments": 0, "tiles": 0}]})"
                                        : R"({"values": {"y": 1}, "warnings": [], "seconds": 1})");
    oldest.reply({result, std::move(failure)});
    return oldest.method;
  }

  std::vector<std::string> answer_all() {
    std::vector<std::string> methods;
    while (!calls.empty()) methods.push_back(answer());
    return methods;
  }

  bool is_ready = true;
  std::deque<Call> calls;
};

class Queue : public testing::Test {
 public:
  JobRun& add(const char* priority = "normal", const Json& targets = Json::object(),
              const std::optional<std::string>& key = {}) {
    return queue.add({{"outputs", Json::object()}, {"options", {{"priority", priority}}}}, targets,
                     key);
  }

  ScriptedWorker worker;
  std::vector<std::string> started;
  JobQueue queue{worker, {.running = 1, .queued = 4, .remembered = 5}, [this](const JobRun& run) {
                   if (run.state() == State::running) started.push_back(run.id());
                 }};
};

TEST_F(Queue, RunsAndFinishesEveryPass) {
  const JobRun& run = add();
  worker.answer();
  EXPECT_EQ(worker.calls.front().params["segments"], Json::array({0, 1, 2}));
  EXPECT_THAT(worker.answer_all(), ElementsAre("run", "finish", "run", "finish"));
  EXPECT_EQ(run.state(), State::succeeded);
  EXPECT_EQ(run.report()["values"]["y"], 1);
}

TEST_F(Queue, StartsByPriorityThenAgeOnceAWorkerIsReady) {
  worker.is_ready = false;
  const std::vector ids{add("low").id(), add().id(), add("high").id(), add().id()};
  EXPECT_THAT([&] { add(); }, ThrowsMessage<Failure>(HasSubstr("limit of 4 queued jobs")));
  EXPECT_TRUE(worker.calls.empty());

  worker.is_ready = true;
  queue.start_waiting();
  EXPECT_EQ(queue.running(), 1);
  worker.answer_all();
  EXPECT_THAT(started, ElementsAre(ids[2], ids[1], ids[3], ids[0]));
}

TEST_F(Queue, AFailedJobEndsOnlyAfterItsLeftoversAreGone) {
  const JobRun& run = add();
  worker.answer();
  worker.answer(Failure("input", "the file shrank"));
  EXPECT_EQ(run.state(), State::running);
  EXPECT_EQ(worker.answer(Failure("device", "no worker")), "discard");
  EXPECT_EQ(run.state(), State::failed);
  EXPECT_EQ(run.report()["error"]["message"], "the file shrank");
  EXPECT_THAT(run.report()["warnings"][0].get<std::string>(), HasSubstr("may be left"));
}

TEST_F(Queue, ACancelDuringPrepareRunsNothing) {
  JobRun& run = add();
  run.cancel("asked");
  EXPECT_THAT(worker.answer_all(), ElementsAre("prepare", "cancel", "discard"));
  EXPECT_EQ(run.state(), State::cancelled);
}

TEST_F(Queue, ACancelThatPublishingOutranLeavesASuccess) {
  JobRun& run = add();
  for (int step = 0; step < 4; ++step) worker.answer();
  run.cancel("asked");
  EXPECT_THAT(worker.answer_all(), ElementsAre("finish", "cancel"));
  EXPECT_EQ(run.state(), State::succeeded);
  EXPECT_TRUE(run.report()["error"].is_null());
}

TEST_F(Queue, AnOutputHasOneLiveWriter) {
  const Json targets{{"y", "/data/y.npy"}};
  const std::string first = add("normal", targets).id();
  EXPECT_THAT([&] { add("normal", targets); }, ThrowsMessage<Failure>(HasSubstr(first)));
  worker.answer_all();
  EXPECT_EQ(add("normal", targets).state(), State::running);
}

TEST_F(Queue, ForgetsTheOldestJobsAndTheirKeys) {
  std::vector<std::string> ids;
  for (int i = 0; i < 6; ++i) {
    ids.push_back(add("normal", Json::object(), std::to_string(i)).id());
    worker.answer_all();
  }
  EXPECT_THROW(static_cast<void>(queue.at(ids[0])), Failure);
  EXPECT_EQ(queue.find_by_key("0"), nullptr);
  EXPECT_EQ(queue.find_by_key("1"), &queue.at(ids[1]));
  EXPECT_EQ(queue.list({}, {}, 100).size(), 5);
}

TEST_F(Queue, ClosingCancelsEverythingAndStartsNothing) {
  const JobRun& running = add();
  const JobRun& waiting = add();
  queue.close();
  EXPECT_EQ(waiting.state(), State::cancelled);
  worker.answer_all();
  EXPECT_EQ(running.state(), State::cancelled);
  EXPECT_THAT(started, ElementsAre(running.id()));
  EXPECT_THAT([&] { add(); }, ThrowsMessage<Failure>(HasSubstr("stopping")));
}

TEST(Planning, TakesFewOfTheWorkersThreadsAtOnce) {
  ScriptedWorker worker;
  Planner planner(worker);
  int answered = 0;
  for (int i = 0; i < 50; ++i) planner.plan({}, [&](const proto::Answer&) { ++answered; });
  EXPECT_EQ(worker.calls.size(), Planner::kMostAtOnce);
  worker.answer_all();
  EXPECT_EQ(answered, 50);
}

}  // namespace
}  // namespace headrace::jobs
