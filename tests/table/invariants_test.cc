// The rules on the step from one version to the next, which no right operation breaks.
#include "table/commit/invariants.h"

#include <arrow/type.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace pennon::table {
namespace {

using ::testing::HasSubstr;

FragmentEntry Entry(int64_t id, int64_t rows, std::vector<int32_t> columns = {0, 1}) {
  return FragmentEntry(Fragment{
      .id = id, .files = {{"a.lance", {0, 1}, std::move(columns), 2, 2}}, .physical_rows = rows});
}

class NextManifest : public ::testing::Test {
 protected:
  std::string Fault(Operation operation = Operation::kUpdate) const {
    return CheckNextManifest(head_, next_, operation).message();
  }

  Manifest head_{.version = 1,
                 .schema = *file::Schema::FromArrow(arrow::Schema(
                     {arrow::field("a", arrow::int8()), arrow::field("b", arrow::utf8())})),
                 .fragments = {Entry(0, 10), Entry(2, 10)},
                 .file_version = file::Version::k2_2,
                 .max_fragment_id = 2,
                 .next_row_id = 20};
  Manifest next_ = head_;
};

TEST_F(NextManifest, ANewFragmentTakesANewId) {
  next_.fragments.push_back(Entry(3, 5));
  EXPECT_THAT(Fault(), HasSubstr("fragment 3 is out of order, or not taken"));
  next_.max_fragment_id = 3;
  EXPECT_EQ(Fault(), "");
  next_.fragments.insert(next_.fragments.begin() + 1, Entry(1, 5));
  EXPECT_THAT(Fault(), HasSubstr("fragment 1 takes the id of one with other rows"));
  EXPECT_EQ(Fault(Operation::kRestore), "");
}

TEST_F(NextManifest, AFragmentKeepsItsRows) {
  next_.fragments[1] = Entry(2, 9);
  EXPECT_THAT(Fault(), HasSubstr("fragment 2 takes the id of one with other rows"));
}

TEST_F(NextManifest, CountersNeverFall) {
  next_.next_row_id = 19;
  EXPECT_THAT(Fault(Operation::kRestore), HasSubstr("would be given out again"));
}

TEST_F(NextManifest, AFieldIdKeepsItsType) {
  std::swap(next_.schema.fields[0].id, next_.schema.fields[1].id);
  EXPECT_THAT(Fault(), HasSubstr("takes the id of"));
  EXPECT_EQ(Fault(Operation::kOverwrite), "");
  next_.schema.fields[0].id = next_.schema.fields[1].id;
  EXPECT_THAT(Fault(Operation::kOverwrite), HasSubstr("negative or repeated id"));
}

TEST_F(NextManifest, OnlyChangedFragmentsAreLookedAt) {
  next_.fragments[0] = Entry(0, 10, {0, -1});
  EXPECT_THAT(Fault(), HasSubstr("'b' must have a column"));
  head_ = next_;
  EXPECT_EQ(Fault(), "");
}

TEST_F(NextManifest, ARequiredColumnNeedsValuesInEveryFragment) {
  file::Field& added = next_.schema.fields.emplace_back(head_.schema.fields[0]);
  added.id = 2;
  added.name = "c";
  EXPECT_EQ(Fault(), "");
  added.nullable = false;
  EXPECT_THAT(Fault(), HasSubstr("fragment 0: it has no values for 'c'"));
}

}  // namespace
}  // namespace pennon::table
