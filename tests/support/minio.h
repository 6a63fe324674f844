// A fixture that gives each test a new bucket on a real MinIO, started once on loopback.
#pragma once

#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include <arrow/util/io_util.h>

#include "base/random.h"
#include "io/location.h"
#include "io/s3/s3_dialect.h"
#include "support/status.h"

namespace pennon::io {

class MinioTest : public testing::Test {
 protected:
  static void TearDownTestSuite() {
    if (process_ > 0) {
      kill(process_, SIGKILL);
      waitpid(std::exchange(process_, 0), nullptr, 0);
    }
    home_.reset();
  }

  void SetUp() override {
    setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
    setenv("no_proxy", "127.0.0.1", 1);
    const std::string program =
        Environment("XDG_CACHE_HOME").value_or(Environment("HOME").value_or("") + "/.cache") +
        "/pennon/minio/bin/minio";
    if (access(program.c_str(), X_OK) != 0 || !HasHttp()) {
      constexpr const char* kWhy = "libcurl or MinIO is missing; see scripts/conda-packages.sh";
      ASSERT_FALSE(Environment("CI")) << kWhy;
      GTEST_SKIP() << kWhy;
    }
    if (process_ == 0) {
      ASSERT_NO_FATAL_FAILURE(Start(program));
    }
    options_ = {{"aws_access_key_id", "testkey"},
                {"aws_secret_access_key", "testsecret"},
                {"aws_region", "us-east-1"},
                {"aws_endpoint", "http://" + address_},
                {"allow_http", "true"}};
    bucket_ = RandomUuid();
    ASSERT_OK_AND_ASSIGN(const s3::Settings settings, s3::Settings::Read(options_));
    client_ = s3::Connect("s3", bucket_, settings, std::make_shared<Traffic>());
    for (int wait = 0; !client_->Send({"PUT"}).ok(); ++wait) {
      ASSERT_TRUE(wait < 600 && waitpid(process_, nullptr, WNOHANG) == 0) << "MinIO did not start";
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    ASSERT_OK_AND_ASSIGN(root_, Locate("s3://" + bucket_ + "/top", options_, traffic_));
  }

  bool HasOpenUpload() const {
    const Reply reply = client_->Send({"GET", "", {{"uploads", ""}}});
    EXPECT_TRUE(reply.ok()) << reply.failure;
    return reply.body.find("<Upload>") != std::string::npos;
  }

  StorageOptions options_;
  std::string bucket_;
  std::shared_ptr<Client> client_;
  const std::shared_ptr<Traffic> traffic_ = std::make_shared<Traffic>();
  Location root_;

 private:
  static void Start(const std::string& program) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    {
      const arrow::internal::FileDescriptor probe(socket(AF_INET, SOCK_STREAM, 0));
      ASSERT_EQ(bind(probe.fd(), reinterpret_cast<sockaddr*>(&address), size), 0);
      ASSERT_EQ(getsockname(probe.fd(), reinterpret_cast<sockaddr*>(&address), &size), 0);
    }
    address_ = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
    ASSERT_OK_AND_ASSIGN(home_, arrow::internal::TemporaryDir::Make("pennon-minio-"));
    const std::string home = home_->path().ToString();
    const std::string home_setting = "HOME=" + home;
    const char* const environment[] = {home_setting.c_str(),
                                       "MINIO_ROOT_USER=testkey",
                                       "MINIO_ROOT_PASSWORD=testsecret",
                                       "MINIO_UPDATE=off",
                                       "MINIO_BROWSER=off",
                                       "MINIO_CALLHOME_ENABLE=off",
                                       nullptr};
    process_ = fork();
    ASSERT_GE(process_, 0);
    if (process_ > 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (chdir(home.c_str()) == 0) {
      execle(program.c_str(), "minio", "server", "--quiet", "--address", address_.c_str(),
             "--certs-dir", "certs", "data", nullptr, environment);
    }
    _exit(1);
  }

  static inline pid_t process_ = 0;
  static inline std::string address_;
  static inline std::unique_ptr<arrow::internal::TemporaryDir> home_;
};

}  // namespace pennon::io
