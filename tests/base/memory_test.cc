#include "base/memory.h"

#include <gtest/gtest.h>

namespace canter {
namespace {

TEST(Memory, ARefusalGivesBothFigures) {
  const Status refusal = check_memory("it", int64_t{3} << 50);
  EXPECT_EQ(refusal.code(), StatusCode::kResourceExhausted);
  EXPECT_TRUE(refusal.message().starts_with("out of memory: it needs 3.00 PiB, and ")) << refusal.message();
  EXPECT_TRUE(check_memory("it", int64_t{3} << 50, int64_t{3} << 50).ok());
  EXPECT_FALSE(check_memory("it", add_bytes(INT64_MAX, 1)).ok());
}

}  // namespace
}  // namespace canter
