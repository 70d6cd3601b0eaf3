// The text is a version, and then five numbers for each output that is a file.
#include "core/engine/sealed.hpp"

#include <algorithm>
#include <optional>
#include <sstream>

#include "core/format/formats.hpp"

namespace headrace {
namespace {

constexpr int kVersion = 1;

struct SealedOutput {
  const JobOutput* output;
  const OutputSpec* spec;
  Seal seal;
};

/// Nothing unless the text is of this version, and suits the job.
std::optional<std::vector<SealedOutput>> parse(const std::string& sealed, const Job& job) {
  std::istringstream text(sealed);
  int version = 0;
  if (!(text >> version) || version != kVersion) return std::nullopt;
  std::vector<SealedOutput> all;
  for (std::size_t number = 0; text >> number;) {
    Seal seal;
    text >> seal.own >> seal.replaces >> seal.base >> seal.members;
    if (!text || number >= job.outputs.size()) return std::nullopt;
    const JobOutput& output = job.outputs[number];
    if (!output.file) return std::nullopt;
    all.push_back({&output, &*output.file, seal});
  }
  return all;
}

}  // namespace

std::string sealed_text(const std::map<std::size_t, Seal>& seals) {
  std::string text = std::to_string(kVersion);
  for (const auto& [number, seal] : seals) {
    text +=
        fmt::format(" {} {} {:d} {} {}", number, seal.own, seal.replaces, seal.base, seal.members);
  }
  return text;
}

bool is_publishable(const Files& files, const Job& job, const std::string& work_id,
                    const std::string& sealed) {
  const auto all = parse(sealed, job);
  return all && std::ranges::all_of(*all, [&](const SealedOutput& one) {
           return is_publishable(files, *one.spec, work_id, one.seal);
         });
}

void publish_sealed(const Files& files, const Job& job, const std::string& work_id,
                    const std::string& sealed) {
  const auto all = parse(sealed, job);
  if (!all) throw Error(ErrorKind::internal, "these outputs were not sealed by this release");
  for (const SealedOutput& one : *all) {
    attributed_to({"outputs", one.output->name},
                  [&] { publish_output(files, *one.spec, work_id, one.seal); });
  }
}

}  // namespace headrace
