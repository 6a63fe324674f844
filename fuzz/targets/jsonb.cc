// An input is taken both as damaged JSONB and as JSON text.
#include "codec/jsonb.h"

#include "target.h"

namespace pennon::fuzz {
namespace {

Result<std::string> Encoded(std::string_view text) {
  ByteVector binary;
  ARROW_RETURN_NOT_OK(codec::JsonbEncoder().Encode(text, binary));
  return std::string(AsText(binary));
}

Result<std::string> Decoded(std::string_view binary) {
  ByteVector text;
  ARROW_RETURN_NOT_OK(codec::DecodeJsonb(std::vector<uint8_t>(binary.begin(), binary.end()), text));
  return std::string(AsText(text));
}

bool RunJsonb(Bytes input) {
  const Result<std::string> binary = Encoded(AsText(input));
  if (binary.ok()) {
    const std::string text = Must(Decoded(*binary));
    Require(Must(Decoded(Must(Encoded(text)))) == text, "JSON changes when it is stored again");
  } else if (KindOf(binary.status()) != ErrorKind::kInvalidInput) {
    Require(binary.status());
  }
  return Accepted(Decoded(AsText(input)).status()) || binary.ok();
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const char* text : {"null", "-1.5e300", R"("é\n\u0001\ud83d\ude00")",
                           "[0, -1, 300, 70000, 18446744073709551615, 1e-7, true, false, []]",
                           R"({"b": {"": [{}]}, "a": "text", "c": null})"}) {
    seeds.emplace_back(text);
    seeds.push_back(Must(Encoded(text)));
  }
  return seeds;
}

const Registration kRegistration({"jsonb", RunJsonb, Seeds});

}  // namespace
}  // namespace pennon::fuzz
