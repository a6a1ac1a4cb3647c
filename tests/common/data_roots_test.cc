#include "common/data_roots.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <thread>

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/object_path.h"
#include "common/secrets.h"
#include "tests/support/scratch_folder.h"

namespace muster {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class DataRootsTest : public testing::Test {
 protected:
  DataRootsTest() {
    folder_.Write("root/in/file", "inside");
    folder_.Write("root2/file", "outside");
    fs::create_symlink("../root2", folder_.Path("root/out"));
  }

  // The start of the file, or the error without the path.
  std::string Read(const std::string& name) const {
    const absl::StatusOr<FileDescriptor> file = roots_.Open(folder_.Path(name));
    if (!file.ok()) return absl::StrReplaceAll(file.status().message(), {{folder_.Path(name), ""}});
    std::string text(16, '\0');
    text.resize(read(file->get(), text.data(), text.size()));
    return text;
  }

  ScratchFolder folder_;
  DataRoots roots_{{folder_.Path("root")}, {.token_file = folder_.Path("token")}};
};

TEST_F(DataRootsTest, FollowsLinksThatStayInside) {
  fs::create_symlink(folder_.Path("root/in"), folder_.Path("root/absolute"));
  fs::create_symlink("root", folder_.Path("alias"));
  for (const char* name : {"root/in/../in/file", "root/absolute/file", "alias/in/file"}) {
    EXPECT_EQ(Read(name), "inside");
  }
  EXPECT_TRUE(absl::IsNotFound(roots_.Open(folder_.Path("root/absent")).status()));
}

TEST_F(DataRootsTest, RefusesAlikeWhatIsOutsideAndWhatIsAbsentThere) {
  for (const char* name : {"root2/file", "root2/absent", "root/../root2/file", "root/out/file",
                           "root/out/absent", "root/out/file/below", "root/out/..", ""}) {
    EXPECT_THAT(Read(name), testing::StartsWith(" is outside the worker's --data-root (")) << name;
  }
  EXPECT_FALSE(DataRoots({"/"}, {}).Open(folder_.Path("root/in/file")).ok());
}

TEST(ObjectRootsTest, CompareWholeNames) {
  const DataRoots roots({"s3://lake/in/", "s3://pond"}, {});
  for (const char* path : {"s3://lake/in", "s3://lake/in/a/b", "s3://lake/in/*", "s3://pond/"}) {
    EXPECT_TRUE(roots.Check(path).ok()) << path;
  }
  for (const char* path : {"s3://lake", "s3://lake/in2", "s3://lake/i?", "s3://lake/IN/a",
                           "s3://pond2/a", "s3://pond.example/a", "s3:/pond/a", "/s3:/pond/a"}) {
    EXPECT_THAT(roots.Check(path).ToString(), HasSubstr("is outside")) << path;
  }
}

TEST(ObjectPathTest, TakesKeysLiterally) {
  for (const char* path :
       {"s3://lake", "s3://lake/a b%2F#+@:", "s3://lake/d=?/h=1?", "s3://lake/a..b/..c"}) {
    EXPECT_EQ(ParseObjectPath(path).value_or(""), path);
  }
}

TEST(ObjectPathTest, RefusesWhatCouldLeadElsewhereAndRepeatsNoSecret) {
  for (const char* path :
       {"s3://", "s3:///a", "s3://lake//", "s3://lake/a//b", "s3://lake/a/../b", "s3://lake/./a",
        "s3://lake/a\\..\\b", "s3://lake/a\r\nb", "s3://lake:9000/a", "s3://lake#/a", "s3://Lake/a",
        "s3://id:hush@lake/a", "s3://id:a/hush@lake/a", "s3://lake?key=hush",
        "s3://lake/a?key=hush", "s3://lake/?/a?key=hush", "s3://lake/?/d=1/../a?key=hush",
        "https://id:hush@lake/a"}) {
    const absl::Status status = CheckSharedPath(path);
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << path;
    EXPECT_THAT(status.ToString(), testing::Not(HasSubstr("hush")));
  }
}

TEST_F(DataRootsTest, RefusesCredentialsAndPipes) {
  fs::create_hard_link(folder_.Write("token", "a token of no known form"),
                       folder_.Path("root/same"));
  folder_.Write("root/tokens", "# A comment\n" + NewToken() + " admin\n");
  folder_.Write("root/key", "-----BEGIN EC PRIVATE KEY-----\n");
  fs::create_symlink(folder_.Write("root/.aws/credentials", "[default]"),
                     folder_.Path("root/link"));
  for (const char* name : {"root/same", "root/tokens", "root/key", "root/link"}) {
    EXPECT_THAT(Read(name), HasSubstr("credentials")) << name;
  }
  mkfifo(folder_.Path("root/pipe").c_str(), S_IRWXU);
  EXPECT_EQ(Read("root/pipe"), " is not a file");
}

TEST_F(DataRootsTest, HoldsWhileAFolderIsSwappedWithALink) {
  const std::jthread swapper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      renameat2(AT_FDCWD, folder_.Path("root/in").c_str(), AT_FDCWD,
                folder_.Path("root/out").c_str(), RENAME_EXCHANGE);
    }
  });
  for (int i = 0; i < 5000; ++i) ASSERT_NE(Read("root/in/file"), "outside");
}

}  // namespace
}  // namespace muster
