#include "core/engine/site.hpp"

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "core/format/disk_fault.hpp"
#include "core/format/formats.hpp"
#include "core/format/many/name_pattern.hpp"
#include "core/format/roots.hpp"
#include "core/format/scratch.hpp"
#include "core/format/spread_file.hpp"
#include "core/stream/pipe.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSuffix = ".journal";
constexpr std::string_view kLocal = "run-";
constexpr std::chrono::days kAbandonedAfter{7};
constexpr std::chrono::minutes kLongestGapBetweenCalls{1};  // in which nobody holds spread work
constexpr std::chrono::seconds kTimeForCallsToEnd{10};
constexpr Index kMostBesideState = 256 * kMiB;  // the daemon's own disk may be small

std::string journal_name(const std::string& id) {
  return fmt::format("{}{}{}", kHiddenPrefix, id, kSuffix);
}

OutputSpec spec_of(const Opening::File& file) { return {.path = file.path, .format = file.format}; }

/// For what is worth trying, and whose failure either does no harm or is reported by a later check.
template <class Action>
auto or_nothing(const Action& action) -> decltype(action()) {
  try {
    return action();
  } catch (const Error& error) {
    if (is_disk_fault(error)) throw;
    return {};
  }
}

bool is_present(const fs::path& path) {
  std::error_code failure;
  const fs::file_status status = fs::symlink_status(path, failure);
  if (!fs::status_known(status))
    throw file_error(ErrorKind::output, "examine", path, failure.value());
  return fs::exists(status);
}

bool is_older(const FileStatus& status, std::chrono::seconds age) {
  using Clock = std::chrono::system_clock;
  return Clock::from_time_t(status.st_mtime) < Clock::now() - age;
}

bool share_an_output(const Opening& a, const Opening& b) {
  return std::ranges::find_first_of(a.outputs, b.outputs, {}, &Opening::File::path,
                                    &Opening::File::path) != a.outputs.end();
}

}  // namespace

Site::Site(const Grounds& grounds, const Files& files, std::string id, const Job& job)
    : grounds_(&grounds),
      files_(&files),
      id_(std::move(id)),
      opening_{.job = job.digest},
      spread_(job.spread) {
  for (const JobOutput& output : job.outputs) {
    if (output.file && !or_nothing([&] { return Pipe::is_at(output.file->path, files); }))
      opening_.outputs.push_back({output.file->path, output.file->format});
  }
}

bool Site::is_local() const { return id_.starts_with(kLocal); }

std::vector<fs::path> Site::homes() const {
  if (spread_ && spread_->scratch) return {*spread_->scratch};
  if (!writes_files())
    return {grounds_->scratch.value_or(grounds_->checkpoints.value_or(grounds_->temporary))};
  const OutputSpec first = spec_of(opening_.outputs.front());
  std::vector<fs::path> homes{folder_beside(*files_, first)};
  // A series may have made its own folder since the journal was.
  if (NamePattern::of(container_of(first))) homes.push_back(homes.front().parent_path());
  return homes;
}

fs::path Site::scratch_path(Index bytes, const Journal* journal) const {
  // A node's own scratch folder may be on its own disk.
  if (!spread_ && (grounds_->scratch || (!writes_files() && bytes > kMostBesideState)))
    return grounds_->temporary;
  return journal != nullptr && writes_files() ? journal->book().folder()->path() : homes().front();
}

std::shared_ptr<const Folder> Site::open(const fs::path& folder) const {
  const bool is_ours =
      !spread_ && (folder == grounds_->checkpoints || folder == grounds_->temporary);
  return std::make_shared<Folder>((is_ours ? grounds_->files : *files_).scratch_folder(folder));
}

std::unique_ptr<Journal> Site::find_journal() const {
  const std::string name = journal_name(id_);
  for (const fs::path& home : or_nothing([&] { return homes(); })) {
    // One system call is all that most jobs spend here.
    if (!or_nothing([&] { return is_present(home / name); })) continue;
    if (const auto folder = or_nothing([&] { return open(home); }))
      return std::make_unique<Journal>(Logbook(folder, name));
  }
  return nullptr;
}

std::unique_ptr<Journal> Site::make_journal() const {
  return std::make_unique<Journal>(Logbook(open(homes().front()), journal_name(id_)));
}

void Site::discard(const Journal* journal) const {
  History history = journal != nullptr ? journal->read() : History{};
  for (const Opening::File& file : opening_.outputs) discard_output(*files_, spec_of(file), id_);
  if (journal == nullptr) return;
  if (history.opening && history.opening->job == opening_.job) history.opening.reset();
  discard(id_, *journal, history);
}

void Site::discard(const std::string& id, const Journal& journal, const History& history) const {
  for (const Opening::File& file : history.opening.value_or(Opening{}).outputs) {
    discard_output(*files_, spec_of(file), id);
  }
  if (history.basis) {
    // It may be a folder that the settings no longer name.
    const auto folder = or_nothing([&] {
      return std::make_shared<Folder>(grounds_->files.scratch_folder(history.basis->scratch));
    });
    if (folder) Scratch(folder, id).discard();
  } else {
    Scratch(journal.book().folder(), id).discard();  // a loss of power may have taken the record
  }
  journal.book().remove();
}

void Site::discard_when_free() const {
  const auto deadline = std::chrono::steady_clock::now() + kTimeForCallsToEnd;
  while (const std::unique_ptr<Journal> journal = find_journal()) {
    if (journal->book().try_take()) {
      discard(journal.get());
      return;
    }
    if (std::chrono::steady_clock::now() > deadline) {
      throw Error(ErrorKind::output, "a call on some node is still using the work: it holds {}",
                  journal->book().path().string());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

bool Site::sweep() const {
  return visit_others([this](const std::string& id, const Journal& journal) {
    if (!journal.book().try_take(false)) return false;
    const History history = journal.read();
    const FileStatus status = journal.book().status();
    const bool is_rival = !history.opening || share_an_output(*history.opening, opening_);
    const bool is_idle = !spread_ || is_older(status, kLongestGapBetweenCalls);
    if (!(is_rival && is_idle) && !is_older(status, kAbandonedAfter)) return false;
    discard(id, journal, history);
    return true;
  });
}

void Site::check_for_rivals() const {
  fs::path found;
  const auto is_rival = [&](const std::string& /*id*/, const Journal& journal) {
    const History history = journal.read();
    if (!history.opening || history.receipt || !share_an_output(*history.opening, opening_))
      return false;
    found = journal.book().path();
    return true;
  };
  if (!visit_others(is_rival)) return;
  throw Error(ErrorKind::output,
              "other work on these machines writes the same output, and has not been idle for a "
              "minute: its journal is {}",
              found.string());
}

bool Site::visit_others(
    const std::function<bool(const std::string& id, const Journal&)>& visit) const {
  std::set<fs::path> folders;
  for (const fs::path& home : or_nothing([&] { return homes(); })) folders.insert(home);
  for (const Opening::File& file : opening_.outputs) {
    folders.insert(or_nothing([&] { return folder_beside(*files_, spec_of(file)); }));
  }
  const std::string start = fmt::format("{}{}", kHiddenPrefix, spread_ ? kSpreadPrefix : kLocal);
  bool found_any = false;
  for (const fs::path& path : folders) {
    const auto folder = or_nothing([&] { return open(path); });
    if (!folder) continue;
    for (const std::string& name : or_nothing([&] { return folder->names(); })) {
      if (!name.starts_with(start) || !name.ends_with(kSuffix)) continue;
      const std::string id =
          name.substr(kHiddenPrefix.size(), name.size() - kHiddenPrefix.size() - kSuffix.size());
      // A Logbook refuses another user's.
      found_any |= or_nothing([&] {
        return id != id_ && folder->status(name) && visit(id, Journal(Logbook(folder, name)));
      });
    }
  }
  return found_any;
}

}  // namespace headrace
