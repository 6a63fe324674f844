// What MinIO never does, played by a server on loopback that the test speaks for.
#include <netinet/in.h>

#include <array>
#include <thread>

#include <arrow/util/io_util.h>

#include "io/object/upload.h"
#include "io/s3/listing.h"
#include "io/s3/s3_dialect.h"
#include "support/status.h"

namespace pennon::io::s3 {
namespace {

using arrow::internal::FileDescriptor;
using testing::AllOf;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;

class ScriptedServer : public testing::Test {
 protected:
  void SetUp() override {
    if (!HasHttp()) GTEST_SKIP() << "libcurl is missing";
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(listener_.fd(), reinterpret_cast<sockaddr*>(&address), size), 0);
    ASSERT_EQ(getsockname(listener_.fd(), reinterpret_cast<sockaddr*>(&address), &size), 0);
    ASSERT_EQ(listen(listener_.fd(), 4), 0);
    const timeval patience{.tv_sec = 60};
    ASSERT_EQ(setsockopt(listener_.fd(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience), 0);
    const StorageOptions options = {
        {"endpoint", "http://127.0.0.1:" + std::to_string(ntohs(address.sin_port))},
        {"allow_http", "true"},
        {"skip_signature", "true"},
        {"proxy_excludes", "127.0.0.1"},
        {"client_max_retries", "0"}};
    ASSERT_OK_AND_ASSIGN(settings_, Settings::Read(options));
  }

  std::shared_ptr<Client> Connect() const {
    return s3::Connect("s3", "bucket", settings_, std::make_shared<Traffic>());
  }

  FileDescriptor Accept() const { return FileDescriptor(accept(listener_.fd(), nullptr, nullptr)); }

  /// Gives the request.
  static std::string Answer(const FileDescriptor& connection, const std::string& body) {
    std::array<char, 4096> request{};
    EXPECT_GT(recv(connection.fd(), request.data(), request.size() - 1, 0), 0);
    const std::string reply =
        "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: " + std::to_string(body.size()) +
        "\r\n\r\n" + body;
    EXPECT_EQ(send(connection.fd(), reply.data(), reply.size(), MSG_NOSIGNAL), std::ssize(reply));
    return request.data();
  }

  const FileDescriptor listener_{socket(AF_INET, SOCK_STREAM, 0)};
  Settings settings_;
};

TEST_F(ScriptedServer, UploadsAreListedByPrefixAndInPages) {
  Result<std::vector<OpenUpload>> uploads;
  std::jthread lister([&] { uploads = ListUploads(*Connect(), "/job/", true); });
  const auto page = [](const std::string& content) {
    return "<ListMultipartUploadsResult><EncodingType>url</EncodingType>" + content +
           "</ListMultipartUploadsResult>";
  };
  EXPECT_THAT(
      Answer(Accept(), page("<IsTruncated>true</IsTruncated><NextKeyMarker>job/a+b</NextKeyMarker>"
                            "<NextUploadIdMarker>1</NextUploadIdMarker>"
                            "<Upload><Key>job/a+b</Key><UploadId>1</UploadId></Upload>")),
      HasSubstr("prefix=job%2F&"));
  EXPECT_THAT(Answer(Accept(), page("<IsTruncated>false</IsTruncated>"
                                    "<Upload><Key>job/c</Key><UploadId>2</UploadId></Upload>")),
              AllOf(HasSubstr("key-marker=job%2Fa%20b&"), HasSubstr("upload-id-marker=1&")));
  lister.join();
  ASSERT_OK(uploads);
  EXPECT_THAT(*uploads, ElementsAre(FieldsAre("/job/a b", "1"), FieldsAre("/job/c", "2")));
}

TEST_F(ScriptedServer, ACompletionMayStallLongerThanOtherRequests) {
  settings_.connection.transport.stall = std::chrono::seconds(1);
  const auto client = Connect();
  const auto upload = client->dialect().NewUpload(client, "/key", Ownership::kShared);
  Status finished;
  std::jthread finisher([&] { finished = upload->Finish({}, 0); });
  const FileDescriptor connection = Accept();
  // These start later, and wait for a reply until they give up.
  for (const char* method : {"POST", "GET"}) {
    const Request request{.method = method, .path = "/key", .body = AsBytes("<Unanswered/>")};
    EXPECT_EQ(client->Send(request).delivery, Delivery::kBroken);
  }
  Answer(connection, "<CompleteMultipartUploadResult>.</CompleteMultipartUploadResult>");
  finisher.join();
  ASSERT_OK(finished);
}

}  // namespace
}  // namespace pennon::io::s3
