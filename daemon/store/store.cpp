#include "daemon/store/store.hpp"

#include <algorithm>
#include <utility>

#include "daemon/store/schema.hpp"
#include "daemon/store/state_lock.hpp"

namespace headrace::store {
namespace {

using namespace std::chrono_literals;
using proto::Failure;
using Seconds = std::chrono::duration<double>;
using std::chrono::milliseconds;

constexpr int kPrunedAtOnce = 200;  // few, since submits wait behind them

}  // namespace

double now() { return Seconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

Store::Store(io::EventLoop& loop, const std::filesystem::path& state, Done on_health)
    : loop_(&loop),
      file_(database_file(state)),
      on_health_(std::move(on_health)),
      lock_(lock_state(state)),
      writer_(loop, open_database(state)),
      lookups_(loop, Database(file_)),
      scans_(loop, Database(file_)) {}

void Store::read_now(const std::function<void(Tables&)>& read) const try {
  Tables tables{Database(file_)};
  read(tables);
} catch (const std::exception& error) {
  throw Failure(proto::kind::kInvalid, "cannot read the database {}: {}", file_.string(),
                error.what());
}

void Store::read_on(Lane& lane, Read read, Reply reply) {
  const auto text = std::make_shared<std::optional<std::string>>();
  lane.run([read = std::move(read), text](Tables& tables) { *text = read(tables); },
           [reply = std::move(reply), text](const std::optional<Failure>& failure) {
             reply({std::move(*text), failure});
           });
}

void Store::commit(Change change, Done done) {
  changes_.push_back(std::move(change));
  awaiting_.push_back(std::move(done));
  flush();
}

void Store::note(Change change) {
  changes_.push_back(std::move(change));
  if (!next_flush_) next_flush_ = loop_->after(1s, [this] { flush(); });
}

void Store::flush() {
  is_due_ = !changes_.empty();
  if (!is_due_ || !writer_.is_idle()) return;
  is_due_ = false;
  next_flush_.reset();
  writer_.run(
      [changes = std::exchange(changes_, {})](Tables& tables) {
        tables.transact([&] {
          for (const Change& change : changes) change(tables);
        });
      },
      [this, awaiting = std::exchange(awaiting_, {})](const std::optional<Failure>& failure) {
        if (is_failing_ != failure.has_value()) on_health_(failure);
        is_failing_ = failure.has_value();
        if (is_due_) flush();
        for (const Done& done : awaiting) done(failure);
      });
}

bool Store::is_idle() const {
  return changes_.empty() && writer_.is_idle() && lookups_.is_idle() && scans_.is_idle();
}

void Store::keep_history(std::optional<milliseconds> history) {
  history_ = history;
  next_pruning_ = loop_->after(0ms, [this] { prune(); });
}

void Store::prune() {
  if (!history_) return;
  const auto pruned = std::make_shared<std::int64_t>(0);
  const double before = now() - Seconds(*history_).count();
  const milliseconds period = std::clamp<milliseconds>(*history_ / 10, 250ms, 1min);
  // Apart from other commits: one that writes nothing says nothing of the disk's health.
  writer_.run([=](Tables& tables) { *pruned = tables.prune(before, kPrunedAtOnce); },
              [this, pruned, period](const std::optional<Failure>&) {
                if (is_due_) flush();
                next_pruning_ =
                    loop_->after(*pruned == kPrunedAtOnce ? 0ms : period, [this] { prune(); });
              });
}

}  // namespace headrace::store
