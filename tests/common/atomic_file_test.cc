#include "common/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/support/scratch_folder.h"

namespace muster {
namespace {

namespace fs = std::filesystem;

class AtomicFileTest : public testing::Test {
 protected:
  int CountFiles() const { return std::distance(fs::directory_iterator(folder_.Path()), {}); }

  ScratchFolder folder_;
};

TEST_F(AtomicFileTest, KeepsTheOldFileUntilCommit) {
  absl::StatusOr<AtomicFile> file = AtomicFile::Create(folder_.Write("out", "old"));
  ASSERT_TRUE(file->Append("one ").ok());
  ASSERT_TRUE(file->Append("two").ok());
  EXPECT_EQ(folder_.Read("out"), "old");
  ASSERT_TRUE(file->Commit().ok());
  EXPECT_EQ(folder_.Read("out"), "one two");
  EXPECT_EQ(CountFiles(), 1);
}

TEST_F(AtomicFileTest, LeavesNothingWithoutCommit) {
  ASSERT_TRUE(AtomicFile::Create(folder_.Path("out"))->Append("half").ok());
  ASSERT_TRUE(CheckWritable(folder_.Path("out")).ok());
  EXPECT_EQ(CountFiles(), 0);
}

TEST_F(AtomicFileTest, KeepsLinksAndPermissions) {
  fs::create_symlink("target", folder_.Path("link"));
  ASSERT_TRUE(WriteFileAtomically(folder_.Path("link"), "first").ok());
  fs::permissions(folder_.Path("target"), fs::perms{0660});
  ASSERT_TRUE(WriteFileAtomically(folder_.Path("link"), "second").ok());
  EXPECT_TRUE(fs::is_symlink(folder_.Path("link")));
  EXPECT_EQ(folder_.Read("target"), "second");
  EXPECT_EQ(fs::status(folder_.Path("target")).permissions(), fs::perms{0660});
}

TEST_F(AtomicFileTest, WritesThroughAnOpenDescriptor) {
  const int log = open(folder_.Write("log", "before ").c_str(), O_WRONLY | O_APPEND);
  ASSERT_TRUE(WriteFileAtomically("/dev/fd/" + std::to_string(log), "after").ok());
  close(log);
  EXPECT_EQ(folder_.Read("log"), "before after");
}

TEST_F(AtomicFileTest, NamesWhatCannotBeWritten) {
  fs::create_symlink("loop", folder_.Path("loop"));
  for (const std::string& path : {folder_.Path(), folder_.Path("no/out"), folder_.Path("loop")}) {
    EXPECT_THAT(CheckWritable(path).ToString(), testing::HasSubstr("cannot write " + path));
  }
}

}  // namespace
}  // namespace muster
