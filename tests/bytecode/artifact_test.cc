#include "stablehlo/artifact.h"

#include <gtest/gtest.h>

#include <random>

#include "stablehlo/bytecode/decoder.h"
#include "stablehlo/globals.h"
#include "stablehlo/support.h"
#include "stablehlo/text/parse.h"
#include "stablehlo/text/print.h"

namespace canter::stablehlo {
namespace {

constexpr std::string_view kSamples = "tests/stablehlo/roundtrip";

template <typename T>
T must(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().message());
  return *std::move(result);
}

std::string artifact(std::string_view text, Version target = kCurrentVersion) {
  Module module = must(parse(text));
  return must(write_artifact(module, {target}));
}

std::vector<std::string> sample_programs() {
  std::vector<std::string> programs;
  for (const std::string& path : programs_in(std::string(kSamples))) {
    const std::string text = contents_of(path);
    for (const Span part : split_parts(text)) programs.push_back(text.substr(part.begin, part.size));
  }
  return programs;
}

TEST(Container, EveryVersionRoundTrips) {
  for (const std::string& text : sample_programs()) {
    const Module module = must(parse(text));
    for (int format = 0; format <= bytecode::kNewestFormat; ++format) {
      const std::string bytes = must(write_plain_bytecode(module, format, false));
      EXPECT_EQ(must(inspect_bytecode(bytes)).format, format);
      ASSERT_EQ(print(must(read_bytecode(bytes))), print(module, {.locations = false})) << format;
    }
  }
}

TEST(Container, KeepsLocations) {
  const std::string text = R"(func.func @f(%a: tensor<f32> loc("a")) {
    return loc(fused<"why">[callsite("g"("f.py":1:2 to :9) at "f.py":3:4 to 5:6), "f.py":7:8])
  } loc("f.py":9))";
  EXPECT_EQ(print(must(read_bytecode(artifact(text)))), reprinted(text));
  const std::string old = print(must(read_bytecode(artifact(text, {1, 8}))));
  EXPECT_NE(old.find(R"("f.py":3:4)"), std::string::npos);
  EXPECT_EQ(old.find(" to "), std::string::npos);
}

TEST(Container, FollowsLongChainsOfLocations) {
  constexpr int kLength = 30000;
  std::string text = "#l0 = loc(\"f.py\":1:1)\n";
  for (int i = 1; i <= kLength; ++i) text += fmt::format("#l{} = loc(callsite(\"g\" at #l{}))\n", i, i - 1);
  const Module module = must(read_bytecode(artifact(text + fmt::format("module {{}} loc(#l{})", kLength))));
  int length = 0;
  for (Attr at = module.op().location(); at.is(AttrKind::kCallLoc); at = at.items()[1]) ++length;
  EXPECT_EQ(length, kLength);
}

TEST(Container, UsesLargeConstantsInPlace) {
  std::string numbers = "0.0";
  for (int i = 1; i < 2000; ++i) numbers += fmt::format(", {}.0", i);
  const auto file = std::make_shared<std::string>(artifact(
      fmt::format("func.func @f() {{\n%0 = stablehlo.constant dense<[{}]> : tensor<2000xf32>\nreturn\n}}", numbers)));
  const Module module = must(read_bytecode(*file, file));
  const Attr value = module.find_function("f").body().front().attr("value");
  const auto* data = reinterpret_cast<const char*>(value.stored().data());
  EXPECT_TRUE(data > file->data() && data < file->data() + file->size());
  EXPECT_EQ(value.element(1999).to_double(), 1999);
}

TEST(Container, NamesBothVersionsOfANewerFile) {
  std::string bytes = artifact("func.func private @f()");
  const std::string current = to_string(kCurrentVersion);
  bytes.replace(bytes.find(current), current.size(), "9.10.0");
  EXPECT_TRUE(read_bytecode(bytes).ok());
  bytes.replace(bytes.find("func_v1"), 7, "func_v9");
  EXPECT_EQ(
      read_bytecode(bytes).status().message(),
      "Canter does not know vhlo.func_v9; the file is for StableHLO 9.10.0, and the newest that Canter knows is " +
          current);
  bytes[4] = 7 << 1 | 1;
  EXPECT_EQ(read_bytecode(bytes).status().message(),
            "byte 5: the file has MLIR bytecode version 7, and the newest that Canter knows is 6");
}

// The span of an op is its offset.
bool has_offset(const Status& failure) {
  return failure.diagnostics()[0].span.known() || failure.message().starts_with("byte ");
}

// Each ends in an error with a byte offset, or in a module that can be printed and written.
// CANTER_DAMAGE sets the number of changes.
TEST(Container, DamageIsHandled) {
  std::vector<std::string> files;
  for (const std::string& text : sample_programs()) {
    Module module = must(parse(text));
    const bool is_plain = files.size() % 3 == 2 || !globals_of(module).empty();
    files.push_back(is_plain ? must(write_plain_bytecode(module, static_cast<int>(files.size() % 7)))
                             : must(write_artifact(module, {oldest_target(module)})));
  }
  // What Canter never writes: JAX's serialization of a sharded function, whose artifact has use-list orders.
  files.push_back(contents_of("tests/bytecode/sharded.jaxexport"));
  const auto read = [](std::string_view bytes) {
    // A buffer of just this size, so that a sanitizer sees any step past its end.
    const std::vector<char> exact(bytes.begin(), bytes.end());
    return read_bytecode({exact.data(), exact.size()});
  };
  for (const std::string& file : files) {
    ASSERT_TRUE(read(file).ok());
    for (size_t size = 0; size < file.size(); ++size) {
      const Result<Module> module = read(std::string_view(file).substr(0, size));
      // A jax.export goes on after its artifact.
      ASSERT_TRUE(module.ok() ? !file.starts_with(bytecode::kMagic) : has_offset(module.status())) << size;
    }
  }
  const char* given = std::getenv("CANTER_DAMAGE");
  std::mt19937 random(1);
  for (int round = given ? std::stoi(given) : 100000; round > 0; --round) {
    std::string file = files[round % files.size()];
    char& byte = file[random() % file.size()];
    byte = static_cast<char>(byte ^ (random() % 2 ? 1 + random() % 255 : 1 << random() % 8));
    Result<Module> module = read(file);
    const Status status = module.status();
    ASSERT_TRUE(status.ok() || has_offset(status) || status.message().starts_with("the file is for"))
        << round << ": " << status.message();
    if (!module.ok() || random() % 8 != 0) continue;
    ASSERT_FALSE(print(*module).empty());
    if (!globals_of(*module).empty()) continue;
    const Result<std::string> again = write_artifact(*module, {oldest_target(*module)});
    ASSERT_TRUE(again.ok()) << round << ": " << again.status().message();
  }
}

// The four rules of docs/compatibility.md, for every target.
class BackDeployment : public testing::TestWithParam<std::pair<Version, int>> {
 protected:
  static constexpr std::string_view kProgram =
      "func.func @main(%a: tensor<f32>) -> tensor<f32> { return %a : tensor<f32> }";

  static Version target() { return GetParam().first; }
  static int format() { return GetParam().second; }

  // By id, read with nothing but the format's primitives.
  static std::array<std::optional<std::string_view>, bytecode::kSectionCount> sections(std::string_view file) {
    bytecode::Fault fault{std::to_address(file.begin())};
    bytecode::Cursor in(fault, file.substr(file.find('\0') + 1));
    std::array<std::optional<std::string_view>, bytecode::kSectionCount> found;
    while (!in.at_end()) {
      const uint8_t id = in.byte();
      found.at(id) = in.blob();
    }
    return found;
  }
};

TEST_P(BackDeployment, NoDialectHasAVersionEntry) {
  const std::string plain = must(write_plain_bytecode(must(parse(kProgram)), format()));
  for (const std::string& file : {artifact(kProgram, target()), plain}) {
    bytecode::Fault fault{file.data()};
    bytecode::Cursor in(fault, sections(file)[bytecode::kDialectSection].value_or(""));
    ASSERT_EQ(in.varint(), 2U);
    // From version 1 on, the lowest bit says that a version follows.
    EXPECT_EQ(in.varint(), 0U);
    EXPECT_EQ(in.varint(), format() == 0 ? 1U : 2U);
  }
}

TEST_P(BackDeployment, TheHeaderAndThePropertiesAgree) {
  const std::string file = artifact(kProgram, target());
  const BytecodeInfo header = must(inspect_bytecode(file));
  EXPECT_EQ(header.version, target());
  EXPECT_EQ(header.format, format());
  const bool has_properties = format() >= 5;
  EXPECT_EQ(sections(file)[bytecode::kPropertySection].has_value(), has_properties);
  EXPECT_EQ(file.find("function_type") == std::string::npos, has_properties);
}

TEST_P(BackDeployment, AnUnusedFeatureCostsNoByte) {
  const std::string file = artifact(kProgram, target());
  EXPECT_EQ(file.find("no_inline"), std::string::npos);
  if (format() < 5) return;
  // The two slots that a module has always had, and the five of func_v1.
  bytecode::Fault fault{file.data()};
  bytecode::Cursor in(fault, sections(file)[bytecode::kPropertySection].value_or(""));
  EXPECT_EQ(in.varint(), 2U);
  EXPECT_EQ(in.blob(), "\1\1");
  EXPECT_EQ(in.blob().size(), 5U);
  EXPECT_TRUE(in.at_end());
}

TEST_P(BackDeployment, MetadataSurvives) {
  const std::string foreign = R"(, dlti.x = #dlti.map<"a" = 1>, my.flag, my.list = array<i64: 1, 2>, my.other = @main)";
  const std::string text = fmt::format(
      R"(module @m attributes {{dlti.dl_spec = #dlti.dl_spec<"dlti.endianness" = "little">, mhlo.num_replicas = 1 : i32,
                                my.flag, sdy.m = #sdy.mesh<["x"=2]>}} {{
           func.func @main(%a: tensor<f32> {{mhlo.sharding = "{{replicated}}"}}) attributes {{my.own = {{a = [1.5]}}{}}} {{
             return
           }}
         }})",
      target() >= Version{1, 11} ? foreign : "");
  EXPECT_EQ(print(must(read_bytecode(artifact(text, target())))), reprinted(text));
}

std::vector<std::pair<Version, int>> all_targets() {
  std::vector<std::pair<Version, int>> targets{{{0, 9}, 0},  {{0, 10}, 1}, {{0, 11}, 1},
                                               {{0, 12}, 3}, {{0, 13}, 3}, {{0, 14}, 4}};
  for (uint32_t minor = 15; minor <= 20; ++minor) targets.push_back({{0, minor}, 6});
  for (uint32_t minor = 0; minor <= kCurrentVersion.minor; ++minor) targets.push_back({{1, minor}, 6});
  return targets;
}

INSTANTIATE_TEST_SUITE_P(All, BackDeployment, testing::ValuesIn(all_targets()));

}  // namespace
}  // namespace canter::stablehlo
