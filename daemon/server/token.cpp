#include "daemon/server/token.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/sha.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iomanip>

#include "daemon/io/descriptor.hpp"
#include "daemon/jobs/random.hpp"
#include "proto/failure.hpp"

namespace headrace::server {
namespace {

namespace fs = std::filesystem;
using proto::Failure;

constexpr std::size_t kTokenBytes = 32;
constexpr std::size_t kShortestToken = 16;
constexpr int kLongestToken = 1024;

bool write_whole(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0) return false;
    text.remove_prefix(written);
  }
  return true;
}

std::ifstream open_token(const fs::path& file) {
  std::ifstream in(file);
  if (in) return in;
  throw Failure::from_errno(proto::kind::kInvalid, "cannot read the token " + file.string());
}

std::string next_word(std::istream& in) {
  std::string word;
  in >> std::setw(kLongestToken) >> word;
  return word;
}

bool sync_folder(const fs::path& folder) {
  const io::Descriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return opened && (::fsync(opened.get()) == 0 || errno == EINVAL);  // some cannot be synced
}

}  // namespace

fs::path default_state_folder() {
  if (const char* state = secure_getenv("XDG_STATE_HOME"); state && *state == '/') {
    return fs::path(state) / "headrace";
  }
  if (const char* home = secure_getenv("HOME")) return fs::path(home) / ".local/state/headrace";
  throw Failure(proto::kind::kInvalid, "HOME is not set, so there is no default state directory");
}

void make_state_folder(const fs::path& state) {
  std::error_code error;
  if (fs::is_directory(state, error)) return;
  const fs::path above = (fs::absolute(state) / "").parent_path().parent_path();
  fs::create_directories(above, error);
  if (::mkdir(state.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    if (error) errno = error.value();
    throw Failure::from_errno(proto::kind::kInvalid,
                              "cannot make the state directory " + state.string());
  }
  sync_folder(above);
}

bool give_to_service(int descriptor, const fs::path& state) {
  // The daemon made its own token, even in a folder that root has only let it write.
  struct stat service{};
  if (::lstat(token_file(state).c_str(), &service) != 0 && ::stat(state.c_str(), &service) != 0) {
    return false;
  }
  return ::geteuid() != 0 || service.st_uid == 0 ||
         ::fchown(descriptor, service.st_uid, service.st_gid) == 0;
}

void write_private_file(const fs::path& file, std::string_view text) {
  const fs::path state = file.parent_path();
  std::string draft = file.string() + ".XXXXXX";
  const io::Descriptor out(::mkostemp(draft.data(), O_CLOEXEC));  // mode 0600
  if (out && give_to_service(out.get(), state) && write_whole(out.get(), text) &&
      ::fsync(out.get()) == 0 && ::rename(draft.c_str(), file.c_str()) == 0 && sync_folder(state)) {
    return;
  }
  const Failure failure =
      Failure::from_errno(proto::kind::kInvalid, "cannot write " + file.string());
  if (out) ::unlink(draft.c_str());
  throw Failure(failure);
}

TokenDigest digest_of(std::string_view token) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  if (SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), bytes.data()) ==
      nullptr) {
    throw Failure(proto::kind::kInternal, "OpenSSL cannot compute a SHA-256");
  }
  TokenDigest digest{};
  fmt::format_to(digest.data(), "{:02x}", fmt::join(bytes, ""));
  return digest;
}

std::string random_token() { return jobs::random_hex(kTokenBytes); }

std::string read_token(const fs::path& file) {
  std::ifstream in = open_token(file);
  std::string token = next_word(in);
  if (token.empty()) throw Failure(proto::kind::kInvalid, "{} holds no token", file.string());
  return token;
}

std::string read_given_token(const fs::path& file) {
  std::ifstream in = open_token(file);
  std::string token = next_word(in);
  const bool is_ascii = std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; });
  if (token.size() >= kShortestToken && is_ascii && next_word(in).empty()) return token;
  throw Failure(proto::kind::kInvalid,
                "token_file: {} must hold one word of {} to {} ASCII characters and no byte-order "
                "mark, such as 'openssl rand -hex 32' prints",
                file.string(), kShortestToken, kLongestToken);
}

std::string read_or_make_token(const fs::path& state) {
  make_state_folder(state);
  if (std::error_code ignored; !fs::exists(token_file(state), ignored)) {
    write_private_file(token_file(state), random_token() + '\n');
  }
  return read_token(token_file(state));
}

}  // namespace headrace::server
