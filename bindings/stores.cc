#include "bindings.h"
#include "pennon/plain_files.h"
#include "pennon/tokens.h"

namespace pennon::python {
namespace {

/// `fetch` gives a token and its expiry in Unix seconds, or else a string that says why it cannot.
arrow::Result<Token> TokenFrom(const nb::object& fetch, const TokenRequest& request) {
  if (fetch.is_none()) return arrow::Status::IOError("Python is shutting down");
  const nb::object answer = fetch(request.store, request.identity);
  std::pair<std::string, int64_t> token;
  if (!nb::try_cast(answer, token)) return arrow::Status::IOError(nb::str(answer).c_str());
  return Token{std::move(token.first), std::chrono::system_clock::from_time_t(token.second)};
}

}  // namespace

void BindStores(nb::module_& module) {
  // The GIL guards it. It is never destroyed, since that would happen after Python has shut down.
  static auto* const function = new nb::object(nb::none());
  const TokenSource forward = [](const TokenRequest& request) {
    return Acquired([&] { return TokenFrom(nb::object(*function), request); });
  };
  module.def(
      "set_token_source",
      [forward](const std::optional<nb::callable>& source) {
        *function = source ? nb::object(*source) : nb::none();
        SetTokenSource(source ? forward : nullptr);
      },
      nb::arg("source").none());

  nb::class_<PlainFile>(module, "PlainFile")
      .def_static("open",
                  [](const std::string& uri, const StorageOptions& options, int64_t size) {
                    return Released([&] { return PlainFile::Open(uri, options, size); });
                  })
      .def_static("find",
                  [](const std::string& uri, const StorageOptions& options) {
                    return Released([&] { return PlainFile::Find(uri, options); });
                  })
      .def_prop_ro("size", &PlainFile::size)
      .def("read", [](const PlainFile& self, int64_t offset, int64_t count) {
        const std::string bytes = Released([&] { return self.Read(offset, count); });
        return nb::bytes(bytes.data(), bytes.size());
      });

  nb::class_<PlainFileWriter>(module, "PlainFileWriter")
      .def_static("create",
                  [](const std::string& uri, const StorageOptions& options) {
                    return Released([&] { return PlainFileWriter::Create(uri, options); });
                  })
      .def("append",
           [](PlainFileWriter& self, const nb::bytes& bytes) {
             const std::string_view view(bytes.c_str(), bytes.size());
             Released([&] { return self.Append(view); });
           })
      .def("finish", [](PlainFileWriter& self) { Released([&] { return self.Finish(); }); });
}

}  // namespace pennon::python
