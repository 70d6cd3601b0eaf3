#include "daemon/server/token.hpp"

#include <gtest/gtest.h>

namespace headrace::server {
namespace {

TEST(Token, ItsDigestIsTheSha256OfAllItsBytes) {
  const TokenDigest digest = digest_of("abc");
  EXPECT_EQ(std::string(digest.begin(), digest.end()),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_NE(digest_of(std::string_view("abc\0", 4)), digest);
}

}  // namespace
}  // namespace headrace::server
