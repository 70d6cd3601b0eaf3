#include "core/format/draft.hpp"

#include <linux/limits.h>

#include <algorithm>
#include <utility>

#include "core/format/ledger.hpp"
#include "core/format/tree.hpp"

namespace headrace {
namespace {

/// No file has a slash in its name.
std::string ledger_name(const std::string& name, const std::string& work_id) {
  return hidden_name(name + "/ledger", work_id);
}

bool is_sealed_file(const Folder& folder, const std::string& name, const Seal& seal) {
  return Version(folder.status(name)).identity() == seal.own;
}

bool finds(const Files& files, const OutputSpec& spec, const std::string& work_id,
           const Seal& seal) {
  const auto [folder, name] = files.locate_output(spec.path);
  return is_sealed_file(folder, name, seal) ||
         is_sealed_file(folder, hidden_name(name, work_id), seal);
}

void remove_hidden(const Folder& folder, const std::string& name, const std::string& work_id) {
  folder.remove(hidden_name(name, work_id));
  folder.remove(ledger_name(name, work_id));
}

void publish_at(const Location& target, const std::string& shown, const std::string& work_id,
                const Seal& seal) {
  const auto& [folder, name] = target;
  if (!is_sealed_file(folder, name, seal)) {
    const std::string hidden = hidden_name(name, work_id);
    if (!is_sealed_file(folder, hidden, seal)) throw draft_is_lost(shown);
    if (!folder.rename(hidden, name, seal.replaces)) throw already_exists(shown);
  }
  remove_hidden(folder, name, work_id);
  folder.sync();
}

void publish(const Files& files, const OutputSpec& spec, const std::string& work_id,
             const Seal& seal) {
  publish_at(files.locate_output(spec.path), spec.path, work_id, seal);
}

void discard(const Files& files, const OutputSpec& spec, const std::string& work_id) {
  const auto [folder, name] = files.locate_output(spec.path);
  remove_hidden(folder, name, work_id);
}

}  // namespace

const Publisher kDraftPublisher{finds, publish, discard};

// A fingerprint stands for the name, which may already be as long as a name can be.
std::string hidden_name(const std::string& name, const std::string& work_id) {
  return fmt::format(".headrace-{}-{:016x}.partial", work_id, fingerprint_of(name));
}

Error already_exists(const std::string& path) {
  return {ErrorKind::output,
          "{} exists already; to replace it, pass --overwrite or set the option overwrite", path};
}

Error draft_is_lost(const std::string& path) {
  return {ErrorKind::output,
          "cannot write {}: what the job wrote under a hidden name has been removed or changed",
          path};
}

Draft::Draft(const Files& files, std::string path, bool overwrite)
    : path_(std::move(path)), target_(files.locate_output(path_)), overwrite_(overwrite) {
  check_name();
}

std::optional<Fingerprint> Draft::mark(const std::string& work_id, Index flat_bytes) const {
  const std::optional<FileStatus> hidden = folder().status(hidden_name(target_.name, work_id));
  if (!hidden || hidden->st_size < flat_bytes) return std::nullopt;
  return hidden->st_ino;
}

Index Draft::bytes_held(const std::string& work_id) const {
  return bytes_held_by(folder().status(hidden_name(target_.name, work_id)).value_or(FileStatus{}));
}

std::shared_ptr<File> Draft::create(const std::string& work_id) {
  work_id_ = work_id;
  file_ = folder().create(hidden_name(target_.name, work_id),
                          folder().mode_to_replace(target_.name, DEFFILEMODE), path_);
  return file_;
}

std::shared_ptr<Ledger> Draft::keep_ledger() {
  ledger_ = std::make_shared<Ledger>(folder(), ledger_name(target_.name, work_id_), path_);
  return ledger_;
}

void Draft::checkpoint() {
  if (ledger_) ledger_->save(folder());
  sync();
}

Seal Draft::seal() {
  sync();
  const std::optional<FileStatus> hidden = folder().status(hidden_name(target_.name, work_id_));
  if (!hidden || id_of(*hidden) != id_of(file_->status())) throw draft_is_lost(path_);
  return {.own = Version(hidden).identity(), .replaces = overwrite_};
}

void Draft::publish(const Seal& seal) const { publish_at(target_, path_, work_id_, seal); }

void Draft::sync() {
  file_->sync();
  if (!std::exchange(is_name_synced_, true)) folder().sync();
}

void Draft::check_name() const {
  if (target_.name.size() > NAME_MAX) {
    throw file_error(ErrorKind::output, "write", path_, ENAMETOOLONG);
  }
  const std::optional<FileStatus> existing = folder().status(target_.name);
  if (!existing) return;
  if (!S_ISREG(existing->st_mode)) {
    throw Error(ErrorKind::output, "cannot write {}: it is {}", path_, file_type(*existing));
  }
  if (!overwrite_) throw already_exists(path_);
  check_replaceable(folder(), target_.name, *existing);
}

}  // namespace headrace
