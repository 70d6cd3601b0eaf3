#include "core/engine/journal.hpp"

#include <algorithm>
#include <type_traits>

#include "core/engine/words.hpp"

namespace headrace {

template <class Given, class Struct>
concept Is = std::same_as<std::remove_const_t<Given>, Struct>;

// These are the format: a change to any of them needs a new version, and a reader for the old.
// NOLINTBEGIN(misc-use-anonymous-namespace): there, their arguments would not find them.
static auto fields(Is<Opening::File> auto& it) { return std::tie(it.path, it.format); }
static auto fields(Is<Opening> auto& it) { return std::tie(it.job, it.outputs); }
static auto fields(Is<Budgets> auto& it) {
  return std::tie(it.device_bytes, it.shared, it.chunk_bytes);
}
static auto fields(Is<Basis> auto& it) {
  return std::tie(it.release, it.device_kind, it.budgets, it.plan, it.scratch);
}
static auto fields(Is<NamedArray> auto& it) { return std::tie(it.name, it.dtype, it.shape); }
static auto fields(Is<PassSummary> auto& it) {
  return std::tie(it.results, it.grid, it.tile, it.tiles, it.segments, it.read_bytes,
                  it.written_bytes, it.device_bytes);
}
static auto fields(Is<PlanSummary> auto& it) {
  return std::tie(it.arrays, it.passes, it.peak_device_bytes, it.peak_host_bytes, it.scratch_bytes,
                  it.warnings);
}
static auto fields(Is<ReportedValue> auto& it) {
  return std::tie(it.name, it.dtype, it.shape, it.bytes);
}
static auto fields(Is<Conclusion> auto& it) { return std::tie(it.values, it.warnings); }
static auto fields(Is<Receipt> auto& it) {
  return std::tie(it.sealed, it.inputs, it.plan, it.conclusion);
}
// NOLINTEND(misc-use-anonymous-namespace)

namespace {

constexpr std::string_view kTitle = "headrace-journal";
constexpr Index kMostSegments = Index{1} << 20;

/// Whether its numbers can be used without further checks.
bool is_sound(const Receipt& receipt) {
  const auto has_its_bytes = [](const ReportedValue& value) {
    check_shape(value.shape);
    return std::ssize(value.bytes) == volume(value.shape) * size_of(value.dtype);
  };
  return !receipt.plan.passes.empty() && receipt.plan.passes.back().segments <= kMostSegments &&
         std::ranges::all_of(receipt.conclusion.values, has_its_bytes);
}

void replay(words::Reader record, History& history) {
  const auto kind = record.next<std::string>();
  if (kind == "basis") {
    auto basis = record.next<Basis>();
    if (basis.budgets.device_bytes <= 0 || basis.budgets.chunk_bytes < 0) throw words::Malformed();
    history.basis = std::move(basis);
  } else if (kind == "tuning") {
    history.tuning = record.next<std::string>();
  } else if (kind == "mark") {
    history.mark = record.next<std::string>();
  } else if (kind == "inputs") {
    history.inputs = record.next<Fingerprints>();
  } else if (kind == "segments") {
    const auto pass = record.next<std::size_t>();
    const auto segments = record.next<std::vector<Index>>();
    history.progress.segments[pass].insert(segments.begin(), segments.end());
  } else if (kind == "closed") {
    history.progress.closed.insert(record.next<std::size_t>());
  } else if (kind == "receipt") {
    if (auto receipt = record.next<Receipt>(); is_sound(receipt))
      history.receipt = std::move(receipt);
  } else {
    throw words::Malformed();
  }
}

}  // namespace

Fingerprints fingerprints_of(const std::vector<Input>& inputs) {
  Fingerprints all;
  for (const Input& input : inputs) all.push_back(input.fingerprint ? input.fingerprint() : 0);
  return all;
}

bool Progress::has(std::size_t pass, Index segment) const {
  const auto found = segments.find(pass);
  return found != segments.end() && found->second.contains(segment);
}

void Progress::add(const Progress& more) {
  for (const auto& [pass, done] : more.segments) segments[pass].insert(done.begin(), done.end());
  closed.insert(more.closed.begin(), more.closed.end());
}

History Journal::read() const {
  const std::vector<std::string> lines = book_.lines();
  if (lines.empty()) return {};
  try {
    words::Reader first(lines.front());
    if (first.next<std::string>() != kTitle) return {};
    if (const auto version = first.next<Index>(); version > kVersion) {
      throw Error(ErrorKind::output,
                  "{} is a checkpoint of version {}, and this release reads only up to {}; use a "
                  "later release, or remove the file to start again",
                  book_.path().string(), version, kVersion);
    }
    History history{.opening = first.next<Opening>()};
    for (std::size_t i = 1; i < lines.size(); ++i) replay(words::Reader(lines[i]), history);
    return history;
  } catch (const words::Malformed&) {
    return {};
  }
}

void Journal::record(const Opening& opening) {
  book_.append(words::Writer(kTitle, kVersion, opening).line());
}

void Journal::record(const Basis& basis) { book_.append(words::Writer("basis", basis).line()); }

void Journal::record_tuning(const std::string& tuning) {
  if (!tuning.empty()) book_.append(words::Writer("tuning", tuning).line());
}

void Journal::record_mark(const std::string& mark) {
  book_.append(words::Writer("mark", mark).line());
}

void Journal::record(const Fingerprints& inputs) {
  book_.append(words::Writer("inputs", inputs).line());
}

void Journal::record(const Progress& progress) {
  for (const auto& [pass, done] : progress.segments) {
    book_.append(words::Writer("segments", pass, std::vector(done.begin(), done.end())).line());
  }
  for (const std::size_t pass : progress.closed) book_.append(words::Writer("closed", pass).line());
}

void Journal::record(const Receipt& receipt) {
  book_.append(words::Writer("receipt", receipt).line());
}

}  // namespace headrace
