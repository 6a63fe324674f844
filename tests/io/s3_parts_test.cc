#include <arrow/util/string.h>

#include "io/location.h"
#include "io/s3/client.h"
#include "io/s3/sha256.h"
#include "io/s3/xml.h"
#include "support/status.h"

namespace pennon::io::s3 {
namespace {

using arrow::HexEncode;
using testing::ElementsAre;

TEST(Sha256, MatchesTheStandardsExamples) {
  EXPECT_EQ(HexEncode(Sha256("")),
            "E3B0C44298FC1C149AFBF4C8996FB92427AE41E4649B934CA495991B7852B855");
  EXPECT_EQ(HexEncode(Sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq")),
            "248D6A61D20638B8E5C026930C3E6039A33CE45964FF2167F6ECEDD419DB06C1");
  EXPECT_EQ(HexEncode(Sha256(std::string(1'000'000, 'a'))),
            "CDC76E5C9914FB9281A1C7E284D73E67F1809A48A497200E046D39CCC7112CD0");
  EXPECT_EQ(HexEncode(HmacSha256(std::string(131, '\xaa'),
                                 "Test Using Larger Than Block-Size Key - Hash Key First")),
            "60E431591EE0B67F0D8A26AACBF5B77F8E0BC6213728C5140546040F0EE37F54");
}

TEST(Xml, FindsWholeElementsOfOneName) {
  EXPECT_THAT(Elements("<a x='1'>1</a><ab>2</ab><a/><a /><a>3</a><a>4", "a"),
              ElementsAre("1", "3"));
  EXPECT_EQ(TextOf("<b><a>&lt;&#34;&#x41;&amp;amp;&odd;&</a></b>", "a"), "<\"A&amp;&odd;&");
  EXPECT_EQ(TextOf("<a", "a"), "");
}

TEST(S3Uri, ANameLeadsBackToItsPlace) {
  ASSERT_OK_AND_ASSIGN(const Location place, Locate("S3://bucket/a b/%2541+%3F%23/", {}));
  EXPECT_EQ(place.path, "/a b/%41+?#");
  ASSERT_OK_AND_ASSIGN(const Location again, Locate(place.name(), {}));
  EXPECT_EQ(again.path, place.path);
}

TEST(S3Uri, BadOnesAreRefused) {
  for (const auto& [uri, why] :
       std::map<std::string, std::string>{{"s3://", "bucket"},
                                          {"s3://a b/c", "bucket"},
                                          {"s3://../c", "bucket"},
                                          {"s3://b/a//c", "empty"},
                                          {"s3://b/a/%2E%2E", ".."},
                                          {"s3://b/a%00", "control"},
                                          {"s3://b/a?key=hush", "query"},
                                          {"s3://key:hu/sh@b/a", "password"}}) {
    const Status status = Locate(uri, {}).status();
    EXPECT_THAT(status, FailsWith(ErrorKind::kInvalidInput, why));
    EXPECT_THAT(status.message(), testing::Not(testing::ContainsRegex("hu/?sh")));
  }
}

TEST(S3Settings, AliasesMatchInAnyCase) {
  ASSERT_OK_AND_ASSIGN(const Settings settings, Settings::Read({{"ACCESS_KEY_ID", "k"},
                                                                {"aws_secret_access_key", "s"},
                                                                {"Token", "t"},
                                                                {"default_region", "eu-west-1"},
                                                                {"endpoint_url", "https://h:1/p/"},
                                                                {"request_timeout", "2 min"}}));
  EXPECT_EQ(settings.credentials, (Credentials{"k", "s", "t"}));
  EXPECT_EQ(settings.region, "eu-west-1");
  EXPECT_EQ(settings.endpoint, (ServerUrl{"https", "h:1", "/p"}));
  EXPECT_EQ(settings.transport.timeout, std::chrono::minutes(2));
}

TEST(S3Settings, BadOnesAreRefusedWithoutTheirSecrets) {
  for (const auto& [options, why] : std::map<StorageOptions, std::string>{
           {{{"aws_secret", "hush"}}, "'aws_secret' is not supported"},
           {{{"secret_access_key", "hush"}}, "aws_access_key_id' is missing"},
           {{{"access_key_id", "k"}, {"secret_access_key", "hush\n"}}, "line break"},
           {{{"token", "hush"}, {"aws_session_token", "hush2"}}, "contradicts"},
           {{{"endpoint", "https://k:hush@host"}}, "without a password"},
           {{{"endpoint", "host:9000"}}, "must be a URL"},
           {{{"endpoint", "http://host"}}, "allow_http"},
           {{{"region", "a/b"}}, "region"},
           {{{"timeout", "30"}}, "duration"},
           {{{"client_max_retries", "-1"}}, "whole number"},
           {{{"skip_signature", "maybe"}}, "true or false"},
           {{{"sse_kms_key_id", "k"}}, "aws:kms"},
           {{{"aws_sse_customer_key_base64", "hush"}}, "not supported"},
           {{{"conditional_put", "disabled"}}, "etag"}}) {
    const Status status = Settings::Read(options).status();
    EXPECT_THAT(status, FailsWith(ErrorKind::kInvalidInput, why));
    EXPECT_THAT(status.message(), testing::Not(testing::HasSubstr("hush")));
  }
}

TEST(S3Client, AddressesAwsByRegion) {
  const auto address = [](const StorageOptions& options, const std::string& region) {
    Settings settings = Settings::Read(options).ValueOrDie();
    settings.endpoint.reset();
    return Client("s3", "b", settings, nullptr).Address(region).ToString();
  };
  EXPECT_EQ(address({}, "eu-west-1"), "https://s3.eu-west-1.amazonaws.com/b");
  EXPECT_EQ(address({{"virtual_hosted_style_request", "true"}}, "cn-north-1"),
            "https://b.s3.cn-north-1.amazonaws.com.cn");
}

}  // namespace
}  // namespace pennon::io::s3
