#include <algorithm>

#include "daemon/manual/manual.hpp"

namespace headrace::manual {
namespace {

void collect(const Topic& topic, std::vector<Topic>& topics) {
  topics.push_back(topic);
  for (const Usage& command : topic.usage->commands) {
    collect({topic.words + ' ' + command.name, &command}, topics);
  }
}

}  // namespace

std::string Topic::page() const {
  std::string name = words;
  std::ranges::replace(name, ' ', '-');
  return name;
}

std::vector<Topic> topics_of(const Usage& program) {
  std::vector<Topic> topics;
  collect({program.name, &program}, topics);
  return topics;
}

}  // namespace headrace::manual
