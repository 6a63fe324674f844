#include "table/maintain/compaction_settings.h"

#include <charconv>

#include <arrow/util/string.h>

namespace pennon::table {
namespace {

/// Reads the settings that begin with one prefix, and remembers the first that is wrong.
class ConfigReader {
 public:
  ConfigReader(const Manifest& manifest, std::string_view prefix)
      : config_(manifest.config), prefix_(prefix) {}

  const Status& status() const { return status_; }

  /// In lower case.
  std::optional<std::string> Text(const char* name) const {
    const auto found = config_.find(prefix_ + name);
    if (found == config_.end()) return std::nullopt;
    return arrow::internal::AsciiToLower(found->second);
  }

  template <typename T>
  T Number(const char* name, T otherwise, T least = 1) {
    const std::optional<std::string> text = Text(name);
    if (!text) return otherwise;
    T number{};
    const char* end = text->data() + text->size();
    const auto parsed = std::from_chars(text->data(), end, number);
    if (parsed.ec == std::errc() && parsed.ptr == end && number >= least) return number;
    Refuse(name, arrow::internal::JoinToString("a number from ", least));
    return otherwise;
  }

  /// Whether it is `other`, and not `usual` or missing.
  bool Is(const char* name, std::string_view other, std::string_view usual) {
    const std::string text = Text(name).value_or(std::string(usual));
    if (text != usual && text != other) {
      Refuse(name, arrow::internal::JoinToString(usual, " or ", other));
    }
    return text == other;
  }

 private:
  void Refuse(const char* name, const std::string& wanted) {
    status_ &= Status::Invalid("the table's setting ", prefix_, name, " must be ", wanted,
                               ", not '", *Text(name), "'");
  }

  const file::Metadata& config_;
  const std::string prefix_;
  Status status_;
};

Status CheckKeepsFormat(const Manifest& manifest, const std::optional<std::string>& asked) {
  if (!asked) return Status::OK();
  const Result<file::Version> version = file::ParseVersion(*asked);
  if (version.ok() && *version == manifest.file_version) return Status::OK();
  return Status::NotImplemented("the table's setting lance.compaction.data_storage_version is '",
                                *asked, "', and Pennon compacts only into the table's own format, ",
                                file::ToString(manifest.file_version));
}

}  // namespace

Result<CompactionSettings> CompactionSettings::Of(const Manifest& manifest,
                                                  const CompactionOptions& options) {
  constexpr int64_t kInlineLineageBytes = 200 << 10;
  ConfigReader config(manifest, "lance.compaction.");
  CompactionSettings all;
  all.target_rows = options.target_rows_per_fragment
                        ? *options.target_rows_per_fragment
                        : config.Number("target_rows_per_fragment", all.target_rows);
  all.most_deleted_share =
      options.materialize_deletions_threshold
          ? *options.materialize_deletions_threshold
          : config.Number("materialize_deletions_threshold", all.most_deleted_share, 0.0);
  all.most_dead_share = options.dead_bytes_threshold;
  all.compact_indexed = options.compact_indexed;
  if (all.target_rows < 1 || all.target_rows > INT32_MAX) {
    return Status::Invalid("target_rows_per_fragment must be from 1 to ", INT32_MAX);
  }
  if (!(all.most_deleted_share >= 0) || !(all.most_dead_share >= 0)) {
    return Status::Invalid("a threshold cannot be negative");
  }
  // A caller who gives a threshold wants it to count, whatever the table says.
  const bool turned_off = !options.materialize_deletions_threshold &&
                          config.Is("materialize_deletions", "false", "true");
  if (!options.materialize_deletions.value_or(!turned_off)) all.most_deleted_share = 1;

  all.most_data_files = config.Number("max_data_files_per_fragment", all.most_data_files);
  all.most_bytes = config.Number("max_bytes_per_file", all.most_bytes);
  all.enough_bytes = config.Number("min_bytes_per_file", all.most_bytes - all.most_bytes / 20);
  all.budget_of_fragments = config.Number("max_source_fragments", all.budget_of_fragments);
  all.budget_of_rows = config.Number("max_source_rows", all.budget_of_rows);
  all.budget_of_bytes = config.Number("max_source_bytes", all.budget_of_bytes);
  all.soft_budget = config.Is("source_budget_mode", "soft", "hard");
  ARROW_RETURN_NOT_OK(config.status());
  ARROW_RETURN_NOT_OK(CheckKeepsFormat(manifest, config.Text("data_storage_version")));

  ConfigReader lineage(manifest, "lance.row_lineage.");
  if (lineage.Text("spill") == "true") {
    all.most_inline_lineage_bytes = lineage.Number("inline_max_bytes", kInlineLineageBytes, {});
  }
  ARROW_RETURN_NOT_OK(lineage.status());
  return all;
}

}  // namespace pennon::table
