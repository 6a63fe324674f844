#include "io/object/connection.h"

#include <unistd.h>

namespace pennon::io {

Connection Connection::Read(OptionReader& reader) {
  Connection connection{
      .transport = {
          .connect_timeout = reader.Duration({"connect_timeout"}).value_or(std::chrono::seconds(5)),
          .timeout = reader.Duration({"timeout", "request_timeout"}),
          .verify = !reader.Boolean({"allow_invalid_certificates"}, false),
          .ca_file = reader.Text({"ca_bundle"}),
          .ca_folder = Environment("SSL_CERT_DIR"),
          .further_ca = reader.Given({"proxy_ca_certificate"}),
          .proxy = reader.Text({"proxy_url"}),
          .proxy_excludes = reader.Text({"proxy_excludes"}),
          .user_agent = reader.Text({"user_agent"}).value_or("pennon/" PENNON_VERSION)}};
  if (!connection.transport.ca_file) connection.transport.ca_file = Environment("SSL_CERT_FILE");
  if (const auto& file = connection.transport.ca_file;
      file && reader.Text({"ca_bundle"}) && access(file->c_str(), R_OK) != 0) {
    reader.Refuse("ca_bundle", "must be the path of a file that can be read");
  }
  connection.max_retries = reader.Count({"client_max_retries"}).value_or(10);
  connection.max_download_retries =
      reader.Count({"download_retry_count"}).value_or(connection.max_retries);
  connection.retry_timeout =
      std::chrono::seconds(reader.Count({"client_retry_timeout"}).value_or(180));
  return connection;
}

}  // namespace pennon::io
