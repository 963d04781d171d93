// Mutated texts and files give a program or an error, and nothing else. `make fuzz` runs this under
// sanitizers, with more samples in the folder CINN_CORPUS and with CINN_MUTATIONS of each kind.
// CINN_SHOW_MUTATIONS prints each text, for finding the one that crashes.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <regex>

#include "cinn/cinn.h"
#include "cinn/common/checksum.h"
#include "cinn/compiler/saving/saved_file.h"
#include "cinn/graph/op.h"
#include "temporary_folder.h"

namespace cinn {
namespace {

using frontend::Program;

constexpr std::string_view kSample = R"(x = input() : float32[n, 2, 6, 6]
k = input() : int32[max(floordiv(n, 2), 1) + mod(n, 3)]
w = assign_value() {values=float32[1, 2, 1, 2](1.5, -0.0, inf, 4e-3)}
c = conv2d(x, w) {stride=[1, 2], padding=[1, 0]}
p = pool2d(c) {pool_type="avg", kernel_size=[2, 2]}
"a b", rest = split(p) {num_or_sections=[1, -1], axis=2}
s = slice(rest) {axes=[0, 3], starts=[0, -1], ends=[n, -9], strides=[1, -1]}
m = matmul(s, s) {trans_b=true, alpha=0.5}  # A note.
g = gather(m, k) {axis=0}
y = softmax(g) {axes=[-1]}
z = cumsum(y) {axis=1}
)";

constexpr auto kEdges =
    std::to_array<int64_t>({0, 1, -1, 2, 3, -2, 7, 33, 64, 1 << 16, INT32_MAX, INT32_MIN, 1LL << 32,
                            1LL << 62, INT64_MAX, INT64_MIN});

std::vector<std::string> Corpus(std::string own, std::string_view extension) {
  std::vector<std::string> samples = {std::move(own)};
  const char* folder = std::getenv("CINN_CORPUS");
  if (folder == nullptr) return samples;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() == extension) samples.push_back(testing::ContentOf(file));
  }
  std::ranges::sort(samples);
  return samples;
}

class Mutator {
 public:
  explicit Mutator(int seed) : random_(seed) {}

  size_t Below(size_t end) { return random_() % end; }
  auto Pick(const auto& items) { return items[Below(items.size())]; }

  /// Most changes keep the syntax, so that they reach the ops' rules.
  void ChangeText(std::string& text) {
    const size_t at = Below(text.size() + 1);
    switch (Below(8)) {
      case 0: return ChangeBytes(text, at);
      case 1:
        return Replace(
            text, at, R"(= \w+\()",
            Str("= ",
                Pick(Pick(std::array{graph::CoreOps(), graph::Layers(), frontend::Spellings()}))
                    .name,
                "("));
      case 2: return Replace(text, at, R"((float|u?int)\d+|bool)", Pick(common::AllDtypes()).str());
      case 3:
        return Replace(text, at, R"(\[[^\]]*\])", Pick(std::array{"[]", "[0]", "[n, n]", "[-n]"}));
      default: return Replace(text, at, R"(-?\b\d+\b)", Str(Pick(kEdges)));
    }
  }

  /// Within the header and the program, since the rest is data.
  void ChangeFile(std::string& file, size_t end) {
    size_t at = Below(end - 8);
    if (Below(4) == 0) {
      file[at] = static_cast<char>(random_());
      return;
    }
    // To the start of a small number.
    while (at + 8 < end && (file[at] == 0 || file.substr(at + 1, 7) != std::string(7, '\0'))) ++at;
    const int64_t number = Pick(kEdges);
    std::memcpy(&file[at], &number, sizeof(number));
  }

  void ChangeBytes(std::string& bytes, size_t at) {
    const std::array pieces = {std::string(), std::string(1, static_cast<char>(random_())),
                               bytes.substr(Below(bytes.size() + 1), Below(40))};
    bytes.replace(at, Below(2) * Below(20), Pick(pieces));
  }

 private:
  static void Replace(std::string& text, size_t from, const char* pattern, const std::string& by) {
    static std::map<const char*, std::regex> compiled;
    const std::regex& regex = compiled.try_emplace(pattern, pattern).first->second;
    const std::string window = text.substr(from, 300);
    if (std::smatch match; std::regex_search(window, match, regex))
      text.replace(from + match.position(), match.length(), by);
  }

  std::mt19937_64 random_;
};

/// `attempt` changes a sample and uses it. Some attempts must succeed, and some must be refused.
void Fuzz(const std::vector<std::string>& samples,
          const std::function<void(Mutator&, std::string&)>& attempt) {
  const char* setting = std::getenv("CINN_MUTATIONS");
  const int count = setting != nullptr ? std::stoi(setting) : 400;
  int refused = 0;
  for (int seed = 0; seed < count; ++seed) {
    Mutator mutator(seed);
    std::string sample = mutator.Pick(samples);
    try {
      attempt(mutator, sample);
    } catch (const Error& error) {
      EXPECT_TRUE(error.kind() != ErrorKind::kInternal) << error.what() << "\nseed " << seed;
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, count);
}

std::string WithoutResultTypes(const std::string& text) {
  std::string bare;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line); bare += '\n')
    bare += line.find("input()") == std::string::npos ? line.substr(0, line.rfind(" : ")) : line;
  return bare;
}

/// Constants are not folded, which could take any time.
Executable CompileUnread(const Program& program) {
  const frontend::IdSet unread = program.UnreadIds();
  compiler::PassNames passes = compiler::DefaultProgramPasses();
  std::ranges::remove_copy(compiler::DefaultGraphPasses(), std::back_inserter(passes),
                           "ConstPropagate");
  return Compile(program, program.Find({unread.begin(), unread.end()}), common::DefaultHostTarget(),
                 passes);
}

TEST(Mutations, OfATextParseAndCompileOrAreRefused) {
  Fuzz(Corpus(std::string(kSample), ".txt"), [](Mutator& mutator, std::string& text) {
    if (mutator.Below(8) != 0) text = WithoutResultTypes(text);
    for (size_t count = 1 + mutator.Below(3); count > 0; --count) mutator.ChangeText(text);
    if (std::getenv("CINN_SHOW_MUTATIONS")) std::fprintf(stderr, "----\n%s", text.c_str());
    const Program program = Program::Parse(text);
    EXPECT_EQ(Program::Parse(program.str()).size(), program.size());
    if (mutator.Below(8) == 0) CompileUnread(program);
  });
}

TEST(Mutations, OfAFileLoadOrAreRefused) {
  const std::string own = SavedBytes(CompileUnread(Program::Parse(kSample)));
  Fuzz(Corpus(own, ".cinn"), [](Mutator& mutator, std::string& file) {
    int64_t program_bytes = 0;
    std::memcpy(&program_bytes, &file[24], sizeof(program_bytes));
    for (size_t count = 1 + mutator.Below(2); count > 0; --count)
      mutator.ChangeFile(file, 32 + program_bytes);
    if (mutator.Below(8) == 0) mutator.ChangeBytes(file, mutator.Below(file.size()));
    // With a right checksum, the change gets past the first defence.
    const uint32_t checksum = Crc32(std::string_view(file).substr(0, file.size() - 8));
    std::memcpy(&file[file.size() - 8], &checksum, sizeof(checksum));
    compiler::Saved saved = compiler::Saved::FromBytes(file);
    if (mutator.Below(4) == 0) std::move(saved).Compile();
  });
}

}  // namespace
}  // namespace cinn
