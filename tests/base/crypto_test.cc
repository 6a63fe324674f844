#include "base/crypto.h"

#include <arrow/util/string.h>

#include "support/status.h"

namespace pennon {
namespace {

using arrow::HexEncode;

TEST(Sha256, MatchesTheStandardsExamples) {
  EXPECT_EQ(HexEncode(*Sha256("")),
            "E3B0C44298FC1C149AFBF4C8996FB92427AE41E4649B934CA495991B7852B855");
  EXPECT_EQ(HexEncode(*Sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq")),
            "248D6A61D20638B8E5C026930C3E6039A33CE45964FF2167F6ECEDD419DB06C1");
  EXPECT_EQ(HexEncode(*Sha256(std::string(1'000'000, 'a'))),
            "CDC76E5C9914FB9281A1C7E284D73E67F1809A48A497200E046D39CCC7112CD0");
  EXPECT_EQ(HexEncode(*HmacSha256(std::string(131, '\xaa'),
                                  "Test Using Larger Than Block-Size Key - Hash Key First")),
            "60E431591EE0B67F0D8A26AACBF5B77F8E0BC6213728C5140546040F0EE37F54");
}

TEST(Digester, StartsAfreshForEachMessage) {
  ASSERT_OK_AND_ASSIGN(Digester md5, Digester::Make("md5"));
  EXPECT_EQ(HexEncode(*md5.Digest("abc")), "900150983CD24FB0D6963F7D28E17F72");
  EXPECT_EQ(HexEncode(*md5.Digest("")), "D41D8CD98F00B204E9800998ECF8427E");
}

TEST(Digester, NamesAnAlgorithmThatIsMissing) {
  EXPECT_THAT(Digester::Make("rot13").status(), FailsWith(ErrorKind::kUnsupported, "rot13"));
}

}  // namespace
}  // namespace pennon
