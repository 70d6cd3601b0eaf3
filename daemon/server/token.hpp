#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>

namespace headrace::server {

/// $XDG_STATE_HOME/headrace, or ~/.local/state/headrace. Throws Failure if there is no home.
std::filesystem::path default_state_folder();
inline std::filesystem::path token_file(const std::filesystem::path& state) {
  return state / "token";
}

/// Makes it, private, if it is missing. Throws Failure.
void make_state_folder(const std::filesystem::path& state);
/// Replaces a file of the state folder atomically and durably. Only the service can read it,
/// whoever calls. Throws Failure.
void write_private_file(const std::filesystem::path& file, std::string_view text);
/// Gives a new file of the state folder to the service's user. Returns false, with errno, if it
/// cannot.
bool give_to_service(int descriptor, const std::filesystem::path& state);

/// A token's SHA-256, in hexadecimal. Tokens are random, so it needs no salt.
using TokenDigest = std::array<char, 64>;
TokenDigest digest_of(std::string_view token);
std::string random_token();

/// Throws Failure.
std::string read_token(const std::filesystem::path& file);
/// The same from a file that an administrator wrote, which must hold one token that is long enough.
std::string read_given_token(const std::filesystem::path& file);
/// The same from the state folder, after making the folder and the token if they are missing.
std::string read_or_make_token(const std::filesystem::path& state);

}  // namespace headrace::server
