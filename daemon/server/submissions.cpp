#include "daemon/server/submissions.hpp"

namespace headrace::server {
namespace {

using proto::Answer;
using proto::Failure;

void pass_on(const Answer& answer, const Call& call) {
  answer.failure ? call.fail(*answer.failure) : call.succeed({{"id", answer.result}});
}

}  // namespace

void Submissions::submit(jobs::Application application, const Call& call) {
  if (!application.key) {
    admit(std::move(application), [call](const Answer& answer) { pass_on(answer, call); });
    return;
  }
  const Key key{application.owner, *application.key};
  std::deque<Pending>& line = by_key_[key];
  line.push_back({std::move(application), call});
  if (line.size() == 1) look_up(key);
}

void Submissions::look_up(const Key& key) {
  store_->look_up([key](store::Tables& tables) { return tables.id_of_key(key.first, key.second); },
                  [this, key](const store::Store::Found& found) {
                    if (found.text || found.failure) {
                      answer(key, {found.text.value_or(""), found.failure});
                      return;
                    }
                    admit(std::move(by_key_.at(key).front().application),
                          [this, key](const Answer& admitted) { answer(key, admitted); });
                  });
}

void Submissions::answer(const Key& key, const Answer& answer) {
  std::deque<Pending>& line = by_key_.at(key);
  do {
    pass_on(answer, line.front().call);
    line.pop_front();
  } while (!line.empty() && !answer.failure);
  if (line.empty()) {
    by_key_.erase(key);
  } else {
    look_up(key);
  }
}

void Submissions::admit(jobs::Application application, const io::Reply& reply) try {
  queue_->check_room();
  const auto held = std::make_shared<jobs::Application>(std::move(application));
  auto on_planned = [this, held, reply](const Answer& planned) {
    try {
      planned.failure ? reply(planned) : queue_->add(std::move(*held), planned.result, reply);
    } catch (const Failure& failure) {
      reply({nullptr, failure});
    }
  };
  pool_->plan(held->checked_job, std::move(on_planned), held->owner);
} catch (const Failure& failure) {
  reply({nullptr, failure});
}

}  // namespace headrace::server
