#include "io/location.h"
#include "io/object/xml.h"
#include "io/s3/s3_dialect.h"
#include "support/status.h"

namespace pennon::io::s3 {
namespace {

using testing::ElementsAre;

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
                                                                {"request_timeout", "1 min 60s"}}));
  EXPECT_EQ(settings.credentials, (Credentials{"k", "s", "t"}));
  EXPECT_EQ(settings.region, "eu-west-1");
  EXPECT_EQ(settings.endpoint, (ServerUrl{"https", "h:1", "/p"}));
  EXPECT_EQ(settings.connection.transport.timeout, std::chrono::minutes(2));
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
           {{{"aws_regoin", "hush"}}, "did you mean 'region'?"},
           {{{"aws_role_arn", "hush"}}, "'aws_role_arn' is not supported"},
           {{{"endpoint_override", "hush"}}, "not supported"},
           {{{"base_2.secret", "hush"}}, "not supported"},
           {{{"provider_scheme", "irsa"}, {"access_key_id", "k"}, {"secret_access_key", "hush"}},
            "which is token"},
           {{{"timeout", "1m 30"}}, "duration"},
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
    return Connect("s3", "b", settings, nullptr)->dialect().Address({region}).ToString();
  };
  EXPECT_EQ(address({}, "eu-west-1"), "https://s3.eu-west-1.amazonaws.com/b");
  EXPECT_EQ(address({{"virtual_hosted_style_request", "true"}}, "cn-north-1"),
            "https://b.s3.cn-north-1.amazonaws.com.cn");
}

}  // namespace
}  // namespace pennon::io::s3
