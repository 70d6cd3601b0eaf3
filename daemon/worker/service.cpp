#include "daemon/worker/service.hpp"

#include <filesystem>
#include <functional>
#include <map>
#include <utility>

#include "daemon/worker/call_threads.hpp"
#include "daemon/worker/decode.hpp"
#include "daemon/worker/encode.hpp"
#include "daemon/worker/experience.hpp"
#include "daemon/worker/probe.hpp"
#include "daemon/worker/works.hpp"
#include "kernels/catalog.hpp"
#include "proto/rpc.hpp"

namespace headrace::worker {
namespace {

using proto::Json;
using proto::Request;
using Clock = std::chrono::steady_clock;

std::optional<Request> next_request(Parent& parent) {
  const std::optional<std::string> line = parent.receive();
  if (!line) return std::nullopt;
  return proto::request_from(proto::parse_trusted(*line));
}

/// The line that answers `request` with whatever `action` returns or throws.
std::string answer_line(const Request& request, const std::function<Json()>& action) {
  const Json id = request.id.value_or(Json());
  try {
    return proto::result_line(id, action());
  } catch (const Error& error) {
    return proto::error_line(id, encode(error));
  } catch (const proto::Failure& failure) {
    return proto::error_line(id, failure);
  } catch (const std::exception& error) {
    return proto::error_line(id, proto::Failure(proto::kind::kInternal, "{}", error.what()));
  }
}

/// So that the daemon can tell when two jobs would write the same.
Json targets_of(const PlanSummary& plan) {
  Json targets = Json::object();
  for (const auto& [path, series, output] : plan.targets) {
    targets[output] = series ? Json{{"folder", path.string()},
                                    {"prefix", series->prefix},
                                    {"suffix", series->suffix}}
                             : Json(path.string());
  }
  return targets;
}

class Service {
 public:
  Service(Parent& parent, const EngineSettings& settings, const Json& as_written)
      : parent_(&parent),
        engine_(settings, catalog_),
        experience_(as_written, engine_.device()),
        works_(engine_, parent) {}
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service() { works_.cancel_all(); }

  [[nodiscard]] const DeviceSummary& device() const { return engine_.device(); }

  void accept(Request request) {
    calls_.start([this, request = std::move(request)] {
      parent_->send(answer_line(request, [&] { return dispatch(request); }));
    });
  }

 private:
  Json dispatch(const Request& request) {
    using Method = Json (Service::*)(const Json&);
    static const std::map<std::string, Method> kMethods{
        {"describe", &Service::describe}, {"plan", &Service::plan},
        {"prepare", &Service::prepare},   {"run", &Service::run},
        {"finish", &Service::finish},     {"cancel", &Service::cancel},
        {"release", &Service::release},   {"discard", &Service::discard},
        {"probe", &Service::probe}};
    const auto found = kMethods.find(request.method);
    if (found == kMethods.end()) throw Error(ErrorKind::invalid, "no method '{}'", request.method);
    return (this->*found->second)(request.params);
  }

  Json describe(const Json& params) {
    return std::visit([](const auto& found) { return encode(found); },
                      engine_.describe(decode_input(params.at("file"))));
  }

  // NOLINTNEXTLINE(readability-make-member-function-const): all methods have one type.
  Json probe(const Json& params) { return worker::probe(device(), params.at("folders")); }

  Json plan(const Json& params) {
    const PlanSummary plan = engine_.plan(experience_.job_from(params.at("job")));
    Json answer{{"plan", encode(plan, device())},
                {"targets", targets_of(plan)},
                {"uses_pipes", plan.uses_pipes}};
    experience_.annotate(plan, answer["plan"]);
    experience_.add_profile(plan, answer);
    return answer;
  }

  Json prepare(const Json& params) {
    Approach approach{.joins = params.value("join", false)};
    if (params.contains("trace")) approach.trace = params["trace"].get<std::string>();
    const std::shared_ptr<Work> work = works_.prepare(
        params.at("work"), experience_.job_from(params.at("job")), std::move(approach));
    Json plan = encode(work->summary(), device());
    experience_.annotate(work->summary(), plan);
    plan["uses_pipes"] = work->summary().uses_pipes;
    plan["resume"] = encode(work->summary().resume);
    if (params["job"].contains("spread")) plan["targets"] = targets_of(work->summary());
    return plan;
  }

  Json run(const Json& params) {
    const auto segments = params.at("segments").get<std::vector<Index>>();
    works_.at(params.at("work")).work->run(params.at("pass"), segments);
    return nullptr;
  }

  Json finish(const Json& params) {
    const std::string id = params.at("work");
    const std::size_t pass = params.at("pass");
    const Prepared prepared = works_.at(id);
    const Conclusion conclusion = prepared.work->finish(pass);
    Json values = Json::object();
    for (const ReportedValue& value : conclusion.values) values[value.name] = encode(value);
    Json shapes = Json::object();
    for (const NamedArray& output : conclusion.outputs) shapes[output.name] = output.shape;
    const std::chrono::duration<double> elapsed = Clock::now() - prepared.began;
    if (pass + 1 == prepared.work->summary().passes.size()) works_.report_usage(id);
    return {{"values", std::move(values)},
            {"shapes", std::move(shapes)},
            {"warnings", conclusion.warnings},
            {"seconds", elapsed.count()}};
  }

  Json cancel(const Json& params) {
    works_.cancel(params.at("work"));
    return nullptr;
  }

  Json release(const Json& params) {
    const std::string id = params.at("work");
    if (params.value("checkpoint", true)) return {{"resumable", works_.release(id)}};
    works_.abandon(id);
    return {{"resumable", false}};
  }

  Json discard(const Json& params) {
    works_.discard(params.at("work"), decode_job(params.at("job")));
    return nullptr;
  }

  Parent* parent_;
  Catalog catalog_ = make_catalog();
  Engine engine_;
  Experience experience_;
  Works works_;
  CallThreads calls_;  // last, so that calls end before what they use
};

}  // namespace

void serve(Parent& parent) {
  std::optional<Service> service;
  while (std::optional<Request> request = next_request(parent)) {
    if (service) {
      service->accept(std::move(*request));
      continue;
    }
    parent.send(answer_line(*request, [&] {
      if (request->method != "start") throw Error(ErrorKind::invalid, "'start' must come first");
      EngineSettings settings = decode_settings(request->params);
      if (request->params.contains("standard_output"))
        settings.standard_output = request->params["standard_output"].get<int>();
      return encode(service.emplace(parent, settings, request->params).device());
    }));
  }
}

}  // namespace headrace::worker
