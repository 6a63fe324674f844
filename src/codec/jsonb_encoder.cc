#include <array>
#include <charconv>

#include "codec/jsonb.h"
#include "codec/utf8.h"

namespace pennon::codec {
namespace {

using namespace jsonb;

void AppendBigEndian(uint64_t value, int bytes, ByteVector& out) {
  for (int i = bytes - 1; i >= 0; --i) out.Push(static_cast<uint8_t>(value >> 8 * i));
}

/// The fewest of 1, 2, 4 and 8 bytes that hold so many bits.
int BytesFor(int bits) { return static_cast<int>(std::bit_ceil(uint64_t(CeilDiv(bits, 8)))); }

void AppendUtf8(uint32_t code, ByteVector& out) {
  constexpr std::array<uint8_t, 4> kLeads = {0x00, 0xC0, 0xE0, 0xF0};
  const int more = int{code >= 0x80} + int{code >= 0x800} + int{code >= 0x10000};
  out.Push(kLeads[more] | code >> 6 * more);
  for (int i = more - 1; i >= 0; --i) out.Push(0x80 | (code >> 6 * i & 0x3F));
}

template <typename Number, typename... Base>
bool ParseWhole(std::string_view text, Number& number, Base... base) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc() && end == text.end();
}

}  // namespace

/// Writes payloads as it reads them, and puts a container's header before them when it closes.
/// Its steps return false once `problem_` is set.
class JsonbEncoder::Parser {
 public:
  Parser(JsonbEncoder& encoder, std::string_view text, ByteVector& out)
      : encoder_(encoder), entries_(encoder.entries_), text_(text), out_(out) {}

  Status Run() {
    entries_.clear();
    if (Value(0)) {
      SkipSpace();
      if (at_ < text_.size()) Fail("more text after the value");
    }
    if (!problem_.empty()) {
      constexpr size_t kShown = 40;
      size_t shown = std::min(text_.size(), kShown);
      while (shown < text_.size() && (text_[shown] & 0xC0) == 0x80) ++shown;
      return Status::Invalid("a value is not JSON: ", problem_, " at byte ", at_, " of '",
                             text_.substr(0, shown), shown < text_.size() ? "...'" : "'");
    }
    if (entries_[0].kind != kContainer) Enclose(kScalar, 0, entries_[0].begin);
    return Status::OK();
  }

 private:
  bool Fail(std::string_view problem) {
    problem_ = problem;
    return false;
  }

  char Peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  bool Take(std::string_view word) {
    if (!text_.substr(at_).starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  void SkipSpace() {
    while (Peek() == ' ' || Peek() == '\n' || Peek() == '\r' || Peek() == '\t') ++at_;
  }

  bool TakeToken(std::string_view token) {
    SkipSpace();
    return Take(token);
  }

  bool TakeDigits() {
    const size_t first = at_;
    while (Peek() >= '0' && Peek() <= '9') ++at_;
    return at_ > first;
  }

  /// Adds the entry of the payload that starts at `begin`.
  bool Done(Kind kind, int64_t begin) {
    if (out_.size() - begin > kSizeMask) return Fail("a value of 256 MiB or more");
    entries_.push_back({kind, begin, out_.size() - begin});
    return true;
  }

  bool Value(int depth) {
    const int64_t begin = out_.size();
    if (TakeToken("\"")) return String() && Done(kString, begin);
    if (Take("[")) return Container(kArray, depth) && Done(kContainer, begin);
    if (Take("{")) return Container(kObject, depth) && Done(kContainer, begin);
    if (Take("null")) return Done(kNull, begin);
    if (Take("true")) return Done(kTrue, begin);
    if (Take("false")) return Done(kFalse, begin);
    return Number() && Done(kNumber, begin);
  }

  bool Container(Header header, int depth) {
    if (depth >= kMaxDepth) return Fail("nesting that is too deep");
    const int64_t begin = out_.size();
    const size_t first = entries_.size();
    const std::string_view closer = header == kArray ? "]" : "}";
    while (!TakeToken(closer)) {
      if (entries_.size() > first && !Take(",")) return Fail("no comma or closing bracket");
      if (header == kObject && !Key()) return false;
      if (!Value(depth + 1)) return false;
    }
    if (header == kObject && !SortMembers(first)) return false;
    Enclose(header, first, begin);
    return true;
  }

  bool Key() {
    const int64_t begin = out_.size();
    if (!TakeToken("\"")) return Fail("no quoted key");
    return String() && Done(kString, begin) && (TakeToken(":") || Fail("no colon"));
  }

  /// From keys and values in turn to the sorted keys and then their values.
  bool SortMembers(size_t first) {
    const size_t end = entries_.size();
    std::vector<size_t>& order = encoder_.order_;
    order.clear();
    for (size_t i = first; i < end; i += 2) order.push_back(i);
    const auto key = [&](size_t i) { return AsText(Payload(entries_[i])); };
    std::ranges::sort(order, {}, key);
    if (std::ranges::adjacent_find(order, {}, key) != order.end()) {
      return Fail("a repeated key in the object that ends");
    }
    for (const size_t side : {0, 1}) {
      for (const size_t i : order) entries_.push_back(entries_[i + side]);
    }
    entries_.erase(entries_.begin() + first, entries_.begin() + end);
    return true;
  }

  Bytes Payload(const Entry& entry) const { return Bytes(out_).subspan(entry.begin, entry.size); }

  /// Makes a container of the entries from `first`, whose payloads start at `begin`.
  void Enclose(Header header, size_t first, int64_t begin) {
    const std::span<const Entry> members = std::span(entries_).subspan(first);
    const size_t count = header == kScalar ? 0 : members.size() / (header == kObject ? 2 : 1);
    ByteVector& whole = encoder_.scratch_;
    whole.Truncate(0);
    AppendBigEndian(header | count, 4, whole);
    for (const Entry& member : members) AppendBigEndian(member.kind | member.size, 4, whole);
    for (const Entry& member : members) whole.Append(Payload(member));
    out_.Truncate(begin);
    out_.Append(whole);
    entries_.resize(first);
  }

  /// From after the opening quote.
  bool String() {
    while (true) {
      const size_t first = at_;
      while (static_cast<uint8_t>(Peek()) >= 0x20 && Peek() != '"' && Peek() != '\\') ++at_;
      out_.Append(AsBytes(text_.substr(first, at_ - first)));
      if (Take("\"")) return true;
      if (!Take("\\")) return Fail(at_ < text_.size() ? "a control character" : "no closing quote");
      if (!Escape()) return false;
    }
  }

  bool Escape() {
    constexpr std::string_view kNames = "\"\\/bfnrt";
    constexpr std::string_view kMeanings = "\"\\/\b\f\n\r\t";
    if (const size_t named = kNames.find(Peek()); named != std::string_view::npos) {
      ++at_;
      out_.Push(kMeanings[named]);
      return true;
    }
    uint32_t code = 0;
    if (!Take("u") || !TakeHex(code)) return Fail("a bad escape");
    if (code >= 0xD800 && code < 0xE000) {
      uint32_t low = 0;
      if (code >= 0xDC00 || !Take("\\u") || !TakeHex(low) || low < 0xDC00 || low >= 0xE000) {
        return Fail("half a surrogate pair");
      }
      code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
    }
    AppendUtf8(code, out_);
    return true;
  }

  bool TakeHex(uint32_t& code) {
    const std::string_view digits = text_.substr(at_, 4);
    return digits.size() == 4 && ParseWhole(digits, code, 16) && Take(digits);
  }

  bool Number() {
    const size_t first = at_;
    const bool negative = Take("-");
    if (!Take("0") && !TakeDigits()) return Fail("no value");
    if (Take(".") && !TakeDigits()) return Fail("a bad number");
    if (Take("e") || Take("E")) {
      if (!Take("+")) Take("-");
      if (!TakeDigits()) return Fail("a bad number");
    }
    const std::string_view text = text_.substr(first, at_ - first);
    if (text == "0" || text == "-0") {
      out_.Push(kZero);
    } else if (uint64_t whole = 0; !negative && ParseWhole(text, whole)) {
      out_.Push(kUnsigned);
      AppendBigEndian(whole, BytesFor(std::bit_width(whole)), out_);
    } else if (int64_t below = 0; ParseWhole(text, below)) {
      out_.Push(kSigned);
      AppendBigEndian(below, BytesFor(std::bit_width(~uint64_t(below)) + 1), out_);
    } else if (double real = 0; ParseWhole(text, real)) {
      out_.Push(kDouble);
      AppendBigEndian(std::bit_cast<uint64_t>(real), 8, out_);
    } else {
      return Fail("a number beyond the range of a double");
    }
    return true;
  }

  JsonbEncoder& encoder_;
  std::vector<Entry>& entries_;
  const std::string_view text_;
  ByteVector& out_;
  size_t at_ = 0;
  std::string_view problem_;
};

Status JsonbEncoder::Encode(std::string_view text, ByteVector& out) {
  const std::array<int64_t, 2> offsets{0, std::ssize(text)};
  if (!AllValidUtf8(AsBytes(text).data(), offsets.data(), 1)) {
    return Status::Invalid("a string is not valid UTF-8");
  }
  return Parser(*this, text, out).Run();
}

}  // namespace pennon::codec
