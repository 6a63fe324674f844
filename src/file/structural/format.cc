#include "file/structural/format.h"

#include <deque>

#include <arrow/array/array_base.h>
#include <arrow/type.h>

#include "file/labels.h"
#include "file/structural/assemble.h"
#include "file/structural/column_reader.h"
#include "file/structural/column_writer.h"

namespace pennon::file::structural {
namespace {

/// Null if the leaf is not stored.
Result<const ColumnSource*> FindColumn(const ColumnMap& columns, const Shape& shape, int64_t rows) {
  const auto found = columns.find(shape.id);
  if (found == columns.end()) return nullptr;
  const ColumnSource& source = found->second;
  if (source.column->rows() != rows * shape.stride()) {
    return source.Blame(Corrupt("it has ", source.column->rows(), " rows, where ",
                                rows * shape.stride(), " are expected"));
  }
  return &source;
}

/// A struct that says it is packed, but whose fields have columns, would read as nulls.
Status CheckPacking(const Field& field, const ColumnMap& columns) {
  if (field.is_blob()) return Status::OK();
  for (const Field& child : field.children) {
    if (field.is_packed() && !columns.contains(field.id)) {
      bool stored = false;
      child.ForEach([&](const Field& part) { stored = stored || columns.contains(part.id); });
      if (stored) {
        return Status::NotImplemented("the struct '", field.name,
                                      "' is marked as packed but not stored so. Remove its "
                                      "metadata 'packed' with pylance's update_field_metadata");
      }
    }
    ARROW_RETURN_NOT_OK(CheckPacking(child, columns));
  }
  return Status::OK();
}

class StructuralReader final : public FieldReader {
 public:
  static Result<std::unique_ptr<FieldReader>> Make(const Field& field, const ColumnMap& columns,
                                                   int64_t rows) {
    ARROW_RETURN_NOT_OK(CheckPacking(field, columns));
    auto reader = std::make_unique<StructuralReader>();
    reader->field_ = field;
    ARROW_ASSIGN_OR_RAISE(std::vector<Shape> shapes, ShapesOf(field));
    for (Shape& shape : shapes) {
      ARROW_ASSIGN_OR_RAISE(const ColumnSource* source, FindColumn(columns, shape, rows));
      const int64_t stored = source ? source->column->stored_bytes() : 0;
      reader->row_bytes_ += GuessRowBytes(shape, stored, rows * shape.stride()) * shape.stride();
      if (source) reader->columns_.push_back({std::move(shape), *source});
    }
    return reader;
  }

  std::unique_ptr<FieldRead> Start(const RowSet& rows) const override {
    return std::make_unique<Read>(*this, rows);
  }

  int64_t row_bytes() const override { return row_bytes_; }

 private:
  class Read final : public FieldRead {
   public:
    Read(const StructuralReader& reader, const RowSet& rows) : reader_(reader), rows_(rows.size()) {
      for (const auto& [shape, source] : reader.columns_) reads_.emplace_back(source, shape, rows);
    }

    Result<bool> Schedule(ReadContext& context) override {
      bool all_done = true;
      for (ColumnRead& read : reads_) {
        ARROW_ASSIGN_OR_RAISE(const bool done, read.Schedule(context));
        all_done = all_done && done;
      }
      return all_done;
    }

    Result<std::shared_ptr<arrow::ArrayData>> Decode(Allowance& allowance) override {
      std::unordered_map<int32_t, Leaf> leaves;
      for (ColumnRead& read : reads_) {
        ARROW_ASSIGN_OR_RAISE(Leaf leaf, read.Decode(allowance));
        leaves.emplace(leaf.shape->id, std::move(leaf));
      }
      auto array = Assemble(reader_.field_, rows_, leaves, allowance);
      if (array.ok()) return array;
      if (reads_.empty()) return In(array.status(), "column '", reader_.field_.name, "'");
      return reader_.columns_[0].source.Blame(array.status());
    }

    Result<ByteVector> Test(const ValueTest& test, Allowance& allowance) override {
      if (reads_.size() != 1 || !reads_[0].repeats_values())
        return FieldRead::Test(test, allowance);
      return reads_[0].Test(reader_.field_.type, test, allowance);
    }

   private:
    const StructuralReader& reader_;
    const int64_t rows_;
    std::deque<ColumnRead> reads_;
  };

  struct StoredColumn {
    Shape shape;
    ColumnSource source;
  };

  Field field_;
  std::vector<StoredColumn> columns_;
  int64_t row_bytes_ = 0;
};

class StructuralWriter final : public FieldWriter {
 public:
  StructuralWriter(const Field& field, const Base& base, Version version)
      : version_(version), labels_(field, !base.deleted.empty()) {}

  static Result<std::unique_ptr<FieldWriter>> Make(const Field& field, const Base& base,
                                                   PageSink& sink) {
    ARROW_RETURN_NOT_OK(CheckPacking(field, base.columns));
    auto writer = std::make_unique<StructuralWriter>(field, base, sink.version());
    ARROW_ASSIGN_OR_RAISE(writer->shapes_, ShapesOf(field));
    ARROW_ASSIGN_OR_RAISE(const auto old, writer->Spliceable(base.columns, base.rows));
    const bool splice = !old.empty();
    const bool any_old = std::ranges::any_of(
        writer->shapes_, [&](const Shape& shape) { return base.columns.contains(shape.id); });
    for (size_t i = 0; i < writer->shapes_.size(); ++i) {
      const Shape& shape = writer->shapes_[i];
      ARROW_ASSIGN_OR_RAISE(const Hints hints, Hints::Parse(shape.settings));
      writer->columns_.emplace_back(shape, hints, splice ? old[i] : nullptr, base.deleted, sink,
                                    "column '" + field.name + "'");
    }
    if (any_old && !splice) return FillByRereading(std::move(writer), field, base, sink);
    return writer;
  }

  Status Write(const RowSet& rows, const std::shared_ptr<arrow::Array>& values) override {
    ARROW_RETURN_NOT_OK(labels_.Admit(*values));
    for (ColumnWriter& column : columns_) ARROW_RETURN_NOT_OK(column.Write(rows, values->data()));
    return Status::OK();
  }

  Result<bool> Carry(const ColumnMap& columns, int64_t source_rows, const RowSet& rows,
                     int64_t first) override {
    ARROW_ASSIGN_OR_RAISE(const auto sources, Spliceable(columns, source_rows));
    for (size_t i = 0; i < sources.size(); ++i)
      ARROW_RETURN_NOT_OK(columns_[i].Carry(*sources[i], rows, first));
    return !sources.empty();
  }

  Status Finish(int64_t rows) override {
    for (ColumnWriter& column : columns_) ARROW_RETURN_NOT_OK(column.Finish(rows));
    return Status::OK();
  }

 private:
  /// The column of every leaf, if they can all be taken over without becoming Arrow arrays; or
  /// none. Leaves in different files may disagree on which of their structs are null.
  Result<std::vector<const ColumnSource*>> Spliceable(const ColumnMap& columns,
                                                      int64_t rows) const {
    std::vector<const ColumnSource*> sources;
    for (const Shape& shape : shapes_) {
      const auto found = columns.find(shape.id);
      if (found == columns.end() || found->second.file->version() != version_ || shape.dictionary ||
          shape.stride() > 1 || (!sources.empty() && found->second.file != sources[0]->file)) {
        return std::vector<const ColumnSource*>();
      }
      // Only now, since format 2.0 counts a column's rows in another way.
      ARROW_ASSIGN_OR_RAISE(sources.emplace_back(), FindColumn(columns, shape, rows));
    }
    return sources;
  }

  const Version version_;
  LabelCounter labels_;
  std::vector<Shape> shapes_;
  std::deque<ColumnWriter> columns_;
};

void CollectLeaves(const Field& field, std::vector<int32_t>& ids) {
  if (field.is_leaf()) return ids.push_back(field.id);
  for (const Field& child : field.children) CollectLeaves(child, ids);
}

std::vector<int32_t> LeafIds(const Field& field) {
  std::vector<int32_t> ids;
  CollectLeaves(field, ids);
  return ids;
}

Status Check(const Field& field, Version version) {
  ARROW_ASSIGN_OR_RAISE(const std::vector<Shape> shapes, ShapesOf(field));
  bool needs_2_2 = false;
  field.ForEach([&](const Field& part) {
    needs_2_2 = needs_2_2 || part.logical_type == "map" ||
                part.logical_type.starts_with("fixed_size_list:struct");
  });
  for (const Shape& shape : shapes) {
    ARROW_RETURN_NOT_OK(Hints::Parse(shape.settings));
    if (shape.empty_struct && shape.has_lists()) {
      return Status::NotImplemented("Lance cannot store a list of structs without fields");
    }
    needs_2_2 = needs_2_2 || (shape.type.variable() && !shape.type.parts.empty());
  }
  if (needs_2_2 && version < Version::k2_2) {
    return Status::NotImplemented("the type ", field.type->ToString(), " needs format 2.2");
  }
  return Status::OK();
}

Result<std::string> Describe(const Page& page) {
  ARROW_ASSIGN_OR_RAISE(const Layout layout, Layout::Parse(page.encoding));
  if (layout.blob_layers) return "blob";
  const auto* constant = std::get_if<Constant>(&layout.form);
  if (constant) return constant->value || page.buffers.size() % 2 == 1 ? "constant" : "all-null";
  if (const auto* zipped = std::get_if<FullZip>(&layout.form))
    return "full-zip " + zipped->values.Describe();
  const auto& form = std::get<MiniBlock>(layout.form);
  return (form.dictionary ? "mini-block dictionary " : "mini-block ") + form.values.Describe();
}

}  // namespace

const Format kFormat = {
    .column_ids = LeafIds,
    .check = Check,
    .make_reader = StructuralReader::Make,
    .make_writer = StructuralWriter::Make,
    .describe = Describe,
};

}  // namespace pennon::file::structural
