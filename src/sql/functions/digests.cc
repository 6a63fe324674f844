// Hashes of strings and bytes, bytes as text, and random values.
#include <algorithm>
#include <array>

#include <arrow/util/base64.h>
#include <arrow/util/string.h>

#include "base/crypto.h"
#include "sql/characters.h"
#include "sql/diagnostics.h"
#include "sql/eval/cast.h"
#include "sql/eval/row_wise.h"
#include "sql/eval/types.h"
#include "sql/functions/arguments.h"
#include "sql/functions/registry.h"

namespace pennon::sql {
namespace {

using Text = std::string_view;

/// A string or bytes, as they are stored.
Result<NodePtr> BytesArg(const NodePtr& arg) {
  const NodePtr plain = Plain(arg);
  if (!Is(plain, kString | kBinary | kNull)) return WrongArgument("a string or bytes", arg);
  return arrow::is_base_binary_like(plain->type->id()) ? plain : Cast(plain, arrow::binary());
}

/// `algorithm` is OpenSSL's name.
Result<NodePtr> DigestOf(const NodePtr& arg, const char* algorithm) {
  ARROW_RETURN_NOT_OK(Digester::Make(algorithm));
  ARROW_ASSIGN_OR_RAISE(const NodePtr bytes, BytesArg(arg));
  return Apply(arrow::binary(), {bytes},
               [algorithm](const Datums& args, Rows& rows) -> Result<Datum> {
                 ARROW_ASSIGN_OR_RAISE(Digester digester, Digester::Make(algorithm));
                 return MapRows<Text, Text>(arrow::binary(), args, rows,
                                            [&](Text message) { return digester.Digest(message); });
               });
}

Result<NodePtr> NamedDigest(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const auto given, ConstantText(args[1], "the algorithm"));
  const std::string name = LowerAscii(given.value_or("NULL"));
  for (const char* algorithm : {"md5", "sha224", "sha256", "sha384", "sha512"}) {
    if (name == algorithm) return DigestOf(args[0], algorithm);
  }
  if (name == "blake2s") return DigestOf(args[0], "blake2s256");
  if (name == "blake2b") return DigestOf(args[0], "blake2b512");
  if (name == "blake3") return Status::NotImplemented("blake3 is not supported");
  return Status::Invalid("expected md5, sha224, sha256, sha384, sha512, blake2s or blake2b, found ",
                         Quoted(name));
}

std::string ToHex(Text bytes) { return LowerAscii(arrow::HexEncode(bytes)); }
std::string ToPaddedBase64(Text bytes) { return arrow::util::base64_encode(bytes); }

std::string ToBase64(Text bytes) {
  std::string text = ToPaddedBase64(bytes);
  while (text.ends_with('=')) text.pop_back();
  return text;
}

Result<std::string> FromHex(Text text) {
  std::string bytes(text.size() / 2, '\0');
  const bool valid =
      text.size() % 2 == 0 && arrow::ParseHexValues(arrow::internal::AsciiToUpper(text),
                                                    reinterpret_cast<uint8_t*>(bytes.data()))
                                  .ok();
  if (!valid) return Status::Invalid("a value is not pairs of hexadecimal digits");
  return bytes;
}

/// The padding is optional.
Result<std::string> FromBase64(Text text) {
  std::string padded(text);
  padded.append(-text.size() % 4, '=');
  Result<std::string> bytes = arrow::util::base64_decode(padded);
  // Only one text stands for given bytes, so this also finds stray bits in the last character.
  if (bytes.ok() && ToPaddedBase64(*bytes) == padded) return bytes;
  return Status::Invalid("a value is not base64");
}

struct TextEncoding {
  Text name;
  std::string (*encode)(Text);
  Result<std::string> (*decode)(Text);
};

constexpr auto kTextEncodings = std::to_array<TextEncoding>({
    {"hex", ToHex, FromHex},
    {"base64", ToBase64, FromBase64},
    {"base64pad", ToPaddedBase64, FromBase64},
});

template <bool kEncode>
Result<NodePtr> Transcode(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr value, BytesArg(args[0]));
  ARROW_ASSIGN_OR_RAISE(const auto given, ConstantText(args[1], "the encoding"));
  const std::string name = LowerAscii(given.value_or("NULL"));
  const auto* encoding = std::ranges::find(kTextEncodings, name, &TextEncoding::name);
  if (encoding == kTextEncodings.end()) {
    return Status::Invalid("expected hex, base64 or base64pad, found ", Quoted(name));
  }
  const bool large = arrow::is_large_binary_like(value->type->id());
  if (kEncode) {
    return RowWise<Text, Text>(large ? arrow::large_utf8() : arrow::utf8(), {value},
                               encoding->encode);
  }
  return RowWise<Text, Text>(large ? arrow::large_binary() : arrow::binary(), {value},
                             encoding->decode);
}

Result<NodePtr> Md5(const Nodes& args) {
  ARROW_ASSIGN_OR_RAISE(const NodePtr digest, DigestOf(args[0], "md5"));
  return RowWise<Text, Text>(arrow::utf8(), {digest}, ToHex);
}

/// A node that makes each row's value of `kWidth` random bytes. It is never a constant.
template <typename Out, int64_t kWidth, typename Make>
NodePtr Draw(const TypePtr& type, Make make) {
  const auto evaluate = [type, make](Rows& rows) -> Result<Datum> {
    ARROW_ASSIGN_OR_RAISE(const auto buffer,
                          arrow::AllocateBuffer(kWidth * rows.length(), rows.pool()));
    const MutableBytes bytes(buffer->mutable_data(), buffer->size());
    ARROW_RETURN_NOT_OK(FillRandom(bytes));
    return ForEachRow<Out>(type, rows,
                           [&](int64_t row) { return make(bytes.subspan(kWidth * row, kWidth)); });
  };
  return std::make_shared<Node>(Node{.type = type, .evaluate = evaluate, .can_fail = true});
}

/// At least 0, and less than 1.
Result<NodePtr> RandomFraction(const Nodes& /*args*/) {
  return Draw<double, 8>(arrow::float64(), [](MutableBytes bytes) {
    return static_cast<double>(Load<uint64_t>(bytes.data()) >> 11) * 0x1p-53;
  });
}

/// Version 4 of RFC 9562.
Result<NodePtr> NewUuid(const Nodes& /*args*/) {
  return Draw<Text, 16>(arrow::utf8(), [](MutableBytes bytes) {
    bytes[6] = 0x40 | (bytes[6] & 0x0F);
    bytes[8] = 0x80 | (bytes[8] & 0x3F);
    std::string text = ToHex(AsText(bytes));
    for (const size_t place : {8, 13, 18, 23}) text.insert(place, 1, '-');
    return text;
  });
}

constexpr auto kDigestFunctions = std::to_array<Function>({
    {"md5", 1, 1, Md5},
    {"sha224", 1, 1, [](const Nodes& args) { return DigestOf(args[0], "sha224"); }},
    {"sha256", 1, 1, [](const Nodes& args) { return DigestOf(args[0], "sha256"); }},
    {"sha384", 1, 1, [](const Nodes& args) { return DigestOf(args[0], "sha384"); }},
    {"sha512", 1, 1, [](const Nodes& args) { return DigestOf(args[0], "sha512"); }},
    {"digest", 2, 2, NamedDigest},
    {"encode", 2, 2, Transcode<true>},
    {"decode", 2, 2, Transcode<false>},
    // `mentions.cc` lists these too.
    {"random rand", 0, 0, RandomFraction},
    {"uuid", 0, 0, NewUuid},
});

}  // namespace

std::span<const Function> DigestFunctions() { return kDigestFunctions; }

}  // namespace pennon::sql
