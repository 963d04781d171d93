// The disk cache's files and its cap, and compiling each source once.
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <latch>
#include <set>

#include "cinn/backend/cache/build_id.h"
#include "cinn/backend/cache/code_cache.h"
#include "cinn/backend/cache/disk_cache.h"
#include "cinn/common/text.h"
#include "on_threads.h"

namespace cinn::backend {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace std::string_literals;

constexpr int64_t kCapacity = 64 * 4096;

class Cache : public ::testing::Test {
 protected:
  Cache() {
    std::string name = fs::temp_directory_path() / "cinn-test-XXXXXX";
    folder_ = mkdtemp(name.data());
  }
  ~Cache() override { fs::remove_all(folder_); }

  DiskCache cache() const { return {folder_, kCapacity}; }
  fs::path PathOf(const std::string& key) const {
    return folder_ / Str("cinn-", Digest(key), ".code");
  }

  int64_t StoredBytes() const {
    int64_t bytes = 0;
    for (const auto& file : fs::directory_iterator(folder_)) bytes += file.file_size();
    return bytes;
  }

  /// Files' times are too coarse to order what a test does.
  void LetTimePass() const {
    for (const auto& file : fs::directory_iterator(folder_))
      fs::last_write_time(file, file.last_write_time() - 1s);
  }

  fs::path folder_;
};

TEST(CacheEntry, GivesBackItsArtifactsForItsKeyAlone) {
  const Artifacts artifacts = {"a\0b\n"s, "", std::string(300, 'c')};
  const std::string entry = EncodeEntry("key", artifacts);
  EXPECT_EQ(DecodeEntry("key", entry), artifacts);
  for (const char* other : {"", "ke", "kez", "key0"}) EXPECT_FALSE(DecodeEntry(other, entry));
}

TEST(CacheEntry, IsAMissIfCutShortOrLengthenedOrAnyByteChanges) {
  const std::string entry = EncodeEntry("key", {"object", "name"});
  EXPECT_FALSE(DecodeEntry("key", entry + '\0'));
  for (size_t i = 0; i < entry.size(); ++i) {
    std::string changed = entry;
    ++changed[i];
    EXPECT_FALSE(DecodeEntry("key", changed)) << i;
    EXPECT_FALSE(DecodeEntry("key", entry.substr(0, i))) << i;
  }
}

TEST_F(Cache, StaysWithinItsCapacityAndKeepsWhatIsInUse) {
  const Artifacts artifacts = {std::string(8000, 'x')};
  for (int i = 0; i < 100; ++i) {
    cache().Write(Str(i), artifacts);
    ASSERT_LE(StoredBytes(), kCapacity);
    ASSERT_EQ(cache().Read("0"), artifacts);
    LetTimePass();
  }
  for (int i = 1; i < 68; ++i) EXPECT_FALSE(cache().Read(Str(i))) << i;
  for (int i = 75; i < 100; ++i) EXPECT_EQ(cache().Read(Str(i)), artifacts) << i;
}

TEST_F(Cache, DeletesAbandonedDraftsButNoFileOfAnother) {
  const fs::path draft = PathOf("dead writer") += ".a1B2c3";
  const std::array others = {folder_ / "notes.txt", folder_ / "cinn-my.code",
                             PathOf("copy") += ".bak"};
  for (const fs::path& path : {draft, others[0], others[1], others[2]}) {
    std::ofstream(path) << "text";
    fs::permissions(path, fs::perms::owner_all);
  }
  LetTimePass();
  cache().Write("too large", {std::string(kCapacity, 'x')});
  EXPECT_FALSE(fs::exists(draft));
  EXPECT_FALSE(fs::exists(PathOf("too large")));
  for (const fs::path& path : others) EXPECT_TRUE(fs::exists(path)) << path;
}

TEST_F(Cache, TrustsOnlyPlainFilesThatNoOtherUserCanWrite) {
  for (const char* key : {"shared", "link"}) cache().Write(key, {"code"});
  fs::permissions(PathOf("shared"), fs::perms::others_write, fs::perm_options::add);
  fs::rename(PathOf("link"), folder_ / "elsewhere");
  fs::create_symlink(folder_ / "elsewhere", PathOf("link"));
  mkfifo(PathOf("pipe").c_str(), S_IRWXU);
  for (const char* key : {"shared", "link", "pipe"}) {
    EXPECT_FALSE(cache().Read(key)) << key;
    cache().Write(key, {"new"});
    EXPECT_EQ(cache().Read(key), Artifacts{"new"}) << key;
  }
}

TEST_F(Cache, AReaderNeverSeesHalfOfAWrite) {
  const auto version = [](int i) { return Artifacts{std::string(1000 * (i + 1), 'x')}; };
  const std::set<std::optional<Artifacts>> whole = {version(0), version(1), version(2), version(3)};
  testing::OnThreads(4, [&](int thread) {
    for (int i = 0; i < 50; ++i) {
      cache().Write("key", version(thread));
      ASSERT_TRUE(whole.contains(cache().Read("key")));
    }
  });
}

TEST(BuildId, IsThatOfTheLibraryWhichHoldsTheAddress) {
  const std::string ours = BuildIdOf(reinterpret_cast<const void*>(Digest));
  EXPECT_GE(ours.size(), 8);
  EXPECT_EQ(BuildIdOf(reinterpret_cast<const void*>(BuildIdOf)), ours);
  EXPECT_NE(BuildIdOf(stdout), ours);
  EXPECT_EQ(BuildIdOf(&ours), "");
}

TEST(CodeCache, ThreadsThatAskAtOnceCompileOnce) {
  std::atomic<int> compiles = 0;
  std::latch asking(4);
  const auto compile = [&] {
    asking.wait();
    return Artifacts{Str(++compiles)};
  };
  const auto load = [](Artifacts parts) { return std::make_shared<std::string>(parts[0]); };
  const Recipe recipe{nullptr, "source", compile, load};
  std::vector<std::shared_ptr<const void>> codes(4);
  testing::OnThreads(4, [&](int i) {
    asking.count_down();
    codes[i] = FindOrCompile(recipe);
  });
  EXPECT_EQ(compiles, 1);
  EXPECT_EQ(codes, std::vector(4, codes[0]));
  codes.clear();
  EXPECT_EQ(*std::static_pointer_cast<const std::string>(FindOrCompile(recipe)), "2");
}

}  // namespace
}  // namespace cinn::backend
