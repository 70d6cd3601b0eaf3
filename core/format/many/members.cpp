#include "core/format/many/members.hpp"

#include <algorithm>
#include <exception>
#include <iterator>
#include <utility>

#include "core/base/thread_pool.hpp"
#include "core/format/container.hpp"
#include "core/format/many/glob.hpp"
#include "core/format/registry.hpp"

namespace headrace {
namespace {

/// Nothing if the entry is no glob. A wildcard in the name of an array is part of that name.
std::optional<std::vector<std::string>> expand(const Files& files, const std::string& entry) {
  InputSpec file{entry};
  separate_name(files, file);
  auto paths = matches_of(files, file.path);
  // Without an extension, only what exists shows that "::" begins a name.
  const auto at = entry.rfind("::");
  if (paths && paths->empty() && !file.name && at != std::string::npos) {
    file.name = entry.substr(at + 2);
    paths = matches_of(files, entry.substr(0, at)).value_or(*paths);
  }
  if (paths && paths->empty()) throw Error(ErrorKind::input, "no file matches {}", file.path);
  if (paths && file.name) {
    for (std::string& path : *paths) path += "::" + *file.name;
  }
  return paths;
}

}  // namespace

std::optional<std::vector<std::string>> member_paths(const Files& files, const InputSpec& spec) {
  if (spec.list.empty()) {
    auto paths = expand(files, spec.path);
    return paths || !spec.concat ? paths : std::vector{spec.path};
  }
  std::vector<std::string> paths;
  for (const std::string& entry : spec.list) {
    std::ranges::move(expand(files, entry).value_or(std::vector{entry}), std::back_inserter(paths));
    if (std::ssize(paths) <= kMaxMembers) continue;
    throw Error(ErrorKind::input, "the list that begins {} is past the limit of {} files",
                spec.path, kMaxMembers);
  }
  return paths;
}

Members::Members(const Files& files, InputSpec spec, std::vector<std::string> paths)
    : files_(&files),
      spec_(std::move(spec)),
      title_(spec_.list.size() > 1 ? "the list that begins " + spec_.path : spec_.path) {
  spec_.list = std::vector<std::string>();
  spec_.concat.reset();
  members_.reserve(paths.size());
  for (std::string& path : paths) members_.push_back({std::move(path), spec_.name});
}

Input Members::open(Index number) {
  Member& member = members_[number];
  if (member.format != nullptr) {
    Input input = reopen(number);
    fingerprint_once(number, &input);
    return input;
  }
  InputSpec file = spec_;
  file.path = member.path;
  file.name = member.name;
  const Format& format = identify(*files_, file);
  const std::optional<FileStatus> status = files_->status(file.path);
  choose_array(*files_, format, file);
  Input input = format.open(*files_, file);
  const bool is_store = status && S_ISDIR(status->st_mode);
  member = {file.path, file.name, &format, Version(status), is_store || input.files.size() > 1};
  if (!is_store) {
    member.fingerprint = member.is_compound ? input.fingerprint() : member.version.fingerprint();
  }
  return input;
}

Input Members::reopen(Index number) const {
  // Checked first, since a change explains whatever would go wrong in opening it. One that comes
  // later is found at the end.
  check_unchanged(number);
  InputSpec file = spec_;
  file.path = members_[number].path;
  file.name = members_[number].name;
  try {
    return members_[number].format->open(*files_, file);
  } catch (const Error& error) {
    throw Error(error.kind, "{} changed while the job ran, or can no longer be read: {}",
                path(number), error.what());
  }
}

Fingerprint Members::fingerprint_once(Index number, const Input* opened) {
  std::optional<Fingerprint>& kept = members_[number].fingerprint;
  std::unique_lock lock(mutex_);
  if (kept) return *kept;
  lock.unlock();
  const Fingerprint found =
      opened != nullptr ? opened->fingerprint() : reopen(number).fingerprint();
  lock.lock();
  if (kept.value_or(found) != found) throw changed(number);
  kept = found;
  return found;
}

Fingerprint Members::fingerprint() {
  Fingerprint all = 0;
  for (Index number = 0; number < count(); ++number) {
    all = fingerprint_of({all, fingerprint_once(number, nullptr)});
  }
  return all;
}

void Members::review() {
  for_each(0, [this](Index number) {
    if (!members_[number].is_compound) return;
    const Input input = reopen(number);
    if (input.review) input.review();
    close(number, input);
  });
}

void Members::close(Index number, const Input& input) {
  constexpr std::size_t kMostQuoted = 3;
  std::vector<std::string> warnings = input.conclude();
  if (warnings.empty()) return;
  const std::scoped_lock lock(mutex_);
  members_[number].has_warned = true;
  warnings_[number] = std::move(warnings);
  if (warnings_.size() > kMostQuoted) warnings_.erase(std::prev(warnings_.end()));
}

std::vector<std::string> Members::conclude() {
  for_each(0, [this](Index number) {
    check_unchanged(number);
    const Member& member = members_[number];
    if (!member.is_compound || !member.fingerprint) return;
    if (reopen(number).fingerprint() != member.fingerprint) throw changed(number);
  });
  std::vector<std::string> all;
  for (const auto& [number, warnings] : warnings_) {
    all.insert(all.end(), warnings.begin(), warnings.end());
  }
  const Index others = std::ranges::count_if(members_, &Member::has_warned) - std::ssize(warnings_);
  if (others > 0) {
    all.push_back(
        fmt::format("{} more of the {} files of {} gave warnings", others, count(), title_));
  }
  return all;
}

void Members::for_each(Index first, const std::function<void(Index)>& visit) const {
  constexpr Index kWorthAThread = 16;
  const Index total = count() - first;
  ThreadPool pool("members", std::min<Index>(total / kWorthAThread, available_cores()));
  std::mutex mutex;
  std::map<Index, std::exception_ptr> failures;
  try {
    pool.parallel_for(total, [&](Index i) {
      try {
        visit(first + i);
      } catch (...) {
        const std::scoped_lock lock(mutex);
        failures[i] = std::current_exception();
        throw;
      }
    });
  } catch (...) {
    std::rethrow_exception(failures.begin()->second);  // all before it had been started
  }
}

Error Members::changed(Index number) const {
  return {ErrorKind::input, "{} changed while the job ran", path(number)};
}

void Members::check_unchanged(Index number) const {
  headrace::check_unchanged(*files_, path(number), members_[number].version);
}

}  // namespace headrace
