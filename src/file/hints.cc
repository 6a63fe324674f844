#include "file/hints.h"

#include <charconv>

#include <arrow/util/string.h>

namespace pennon::file {
namespace {

/// Reads settings, and remembers the first bad one.
class Settings {
 public:
  explicit Settings(const Metadata& settings) : settings_(settings) {}

  enum class Case : uint8_t { kLower, kAny };

  /// The value in lower case, which is one of `choices`; or empty. `spelling` is what Lance takes.
  std::string Word(std::string_view key, Case spelling,
                   std::initializer_list<std::string_view> choices) {
    const auto found = settings_.find(key);
    if (found == settings_.end()) return "";
    std::string word =
        spelling == Case::kAny ? arrow::internal::AsciiToLower(found->second) : found->second;
    if (std::ranges::count(choices, word) == 0) {
      Refuse(*found, "one of " + arrow::internal::JoinStrings(std::vector(choices), ", "));
    }
    return word;
  }

  template <typename T>
  std::optional<T> Number(std::string_view key, T least) {
    const auto found = settings_.find(key);
    if (found == settings_.end()) return std::nullopt;
    const std::string_view text = found->second;
    T number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end() || !(number >= least)) {
      Refuse(*found, arrow::internal::JoinToString("a number from ", least));
    }
    return number;
  }

  std::optional<Compression> Compressor(std::string_view word, std::string_view level_key) {
    constexpr int kLowestLevel = -(1 << 17);
    const std::optional<int> level = Number(level_key, kLowestLevel);
    if (word == "lz4") return Compression{codec::Compressor::kLz4};
    if (word == "zstd") return Compression{codec::Compressor::kZstd, level};
    return std::nullopt;
  }

  const Status& status() const { return status_; }

 private:
  void Refuse(const Metadata::value_type& setting, const std::string& wanted) {
    status_ &= Status::Invalid("the metadata 'lance-encoding:", setting.first, "' is '",
                               setting.second, "', but must be ", wanted);
  }

  const Metadata& settings_;
  Status status_;
};

Hints::Choice ChoiceOf(std::string_view word, std::string_view off, std::string_view on) {
  return word == off ? Hints::Choice::kOff : word == on ? Hints::Choice::kOn : Hints::Choice::kAuto;
}

}  // namespace

Result<Hints> Hints::Parse(const Metadata& settings) {
  using enum Settings::Case;
  Settings in(settings);
  Hints hints;
  const std::string compression = in.Word("compression", kLower, {"none", "fsst", "lz4", "zstd"});
  hints.plain = compression == "none";
  hints.fsst = compression == "fsst";
  hints.general = in.Compressor(compression, "compression-level");
  hints.byte_split = ChoiceOf(in.Word("bss", kAny, {"off", "on", "auto"}), "off", "on");
  hints.full_zip = ChoiceOf(in.Word("structural-encoding", kAny, {"miniblock", "fullzip"}),
                            "miniblock", "fullzip");
  hints.max_runs = in.Number("rle-threshold", 0.0).value_or(hints.max_runs);
  hints.string_chunk_bytes =
      in.Number<int64_t>("minichunk-size", 1).value_or(hints.string_chunk_bytes);
  hints.dictionary_divisor = in.Number("dict-divisor", 1.0).value_or(hints.dictionary_divisor);
  hints.dictionary_ratio = in.Number("dict-size-ratio", 0.0).value_or(hints.dictionary_ratio);
  const std::string inner = in.Word("dict-values-compression", kAny, {"none", "lz4", "zstd"});
  hints.dictionary_compression =
      in.Compressor(inner.empty() ? "lz4" : inner, "dict-values-compression-level");
  ARROW_RETURN_NOT_OK(in.status());
  return hints;
}

Metadata SettingsOf(const Field& field, Metadata inherited) {
  constexpr std::string_view kPrefix = "lance-encoding:";
  for (const auto& [key, value] : field.metadata) {
    if (key.starts_with(kPrefix)) inherited[key.substr(kPrefix.size())] = value;
  }
  return inherited;
}

}  // namespace pennon::file
