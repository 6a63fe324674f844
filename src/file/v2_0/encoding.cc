#include "file/v2_0/encoding.h"

#include <array>

#include "base/proto.h"
#include "file/logical_type.h"

namespace pennon::file::v2_0 {
namespace {

using proto::Message;
using proto::Writer;
using Form = Array::Form;

enum Case : uint8_t {
  kFlat = 1,
  kNullable = 2,
  kFixedSizeList = 3,
  kList = 4,
  kStruct = 5,
  kBinary = 6,
  kDictionary = 7,
  kFsst = 8,
  kPackedStruct = 9,
  kBitpacked = 10,
  kFixedSizeBinary = 11,
  kBitpackedForNonNegative = 12,
};

enum NullableCase : uint8_t { kNoNulls = 1, kSomeNulls = 2, kAllNulls = 3 };

/// Low enough to be summed over pages, and multiplied by a width.
constexpr int64_t kMaxItems = int64_t{1} << 44;

/// The case of a oneof; 0 if there is none.
uint32_t CaseOf(const Message& oneof) {
  uint32_t number = 0;
  for (const proto::Field& field : oneof) number = field.number();
  return number;
}

Status Unexpected(uint32_t number) {
  if (number == kBitpacked || number == kBitpackedForNonNegative) {
    return Status::NotImplemented("a page of format 2.0 is bit-packed, which no stable Lance does");
  }
  return Corrupt("a page has the array encoding ", number, " where format 2.0 allows none such");
}

Result<int64_t> ParseBuffer(const Message& buffer) {
  if (buffer.Int(2) != 0) return Corrupt("a page refers to a buffer that is not its own");
  return buffer.Count(1);
}

Result<Flat> ParseFlat(const Message& array) {
  const Message inner = CaseOf(array) == kNullable && CaseOf(array.Sub(kNullable)) == kNoNulls
                            ? array.Sub(kNullable).Sub(kNoNulls).Sub(1)
                            : array;
  if (CaseOf(inner) != kFlat) return Unexpected(CaseOf(inner));
  const Message message = inner.Sub(kFlat);
  Flat flat{.bits = message.Count(1, 8 * kMaxValueBytes + 1)};
  ARROW_ASSIGN_OR_RAISE(flat.buffer, ParseBuffer(message.Sub(2)));
  const std::string_view name = message.Sub(3).Text(1);
  if (name == "zstd" || name == "lz4") {
    flat.compression = {name == "zstd" ? codec::Compressor::kZstd : codec::Compressor::kLz4};
  } else if (!name.empty() && name != "none") {
    return Corrupt("a page is compressed in an unknown way");
  }
  return flat;
}

Result<Flat> ParseFlat(const Message& array, int64_t bits) {
  ARROW_ASSIGN_OR_RAISE(const Flat flat, ParseFlat(array));
  if (flat.bits != bits) return Corrupt("a page has ", flat.bits, " bits where ", bits, " belong");
  return flat;
}

Status ParseBinary(const Message& binary, Array& array) {
  array.form = Form::kBinary;
  array.adjustment = binary.Int(3);
  ARROW_ASSIGN_OR_RAISE(array.offsets, ParseFlat(binary.Sub(1), 64));
  return ParseFlat(binary.Sub(2), 8).Value(&array.data);
}

/// What lies inside all validity and vectors.
Status ParseCore(const Message& message, Array& array) {
  const uint32_t number = CaseOf(message);
  const Message core = message.Sub(number);
  switch (number) {
    case kFlat:
      array.form = Form::kFlat;
      return ParseFlat(message).Value(&array.data);
    case kBinary:
      return ParseBinary(core, array);
    case kFsst:
      array.symbols = core.Text(2);
      return ParseBinary(core.Sub(1).Sub(kBinary), array);
    case kFixedSizeBinary:
      array.form = Form::kFixedBinary;
      array.width = core.Count(2, kMaxValueBytes + 1);
      return ParseFlat(core.Sub(1), 8).Value(&array.data);
    case kList:
      array.form = Form::kList;
      array.adjustment = core.Int(2);
      array.items = core.Count(3, kMaxItems);
      return ParseFlat(core.Sub(1), 64).Value(&array.offsets);
    case kStruct:
      array.form = Form::kStruct;
      return Status::OK();
    case kPackedStruct:
      array.form = Form::kPacked;
      return ParseBuffer(core.Sub(2)).Value(&array.data.buffer);
    default:
      return Unexpected(number);
  }
}

Result<Array> ParseArray(Message message) {
  Array array;
  while (std::ssize(array.depths) <= kMaxSchemaDepth) {
    if (CaseOf(message) == kNullable) {
      const uint32_t nulls = CaseOf(message.Sub(kNullable));
      const Message inside = message.Sub(kNullable).Sub(nulls);
      if (nulls == kAllNulls) return array;
      if (nulls == kSomeNulls) {
        ARROW_ASSIGN_OR_RAISE(array.depths.back().validity, ParseFlat(inside.Sub(1), 1));
      } else if (nulls != kNoNulls) {
        return Corrupt("a page does not say whether it has nulls");
      }
      message = inside.Sub(nulls == kSomeNulls ? 2 : 1);
    }
    if (CaseOf(message) != kFixedSizeList) {
      ARROW_RETURN_NOT_OK(ParseCore(message, array));
      return array;
    }
    array.depths.push_back({message.Sub(kFixedSizeList).Count(1)});
    message = message.Sub(kFixedSizeList).Sub(2);
  }
  return Corrupt("a page's encoding is nested too deeply");
}

Result<Encoding> ParseEncoding(const Message& message) {
  Encoding encoding;
  const bool indexed = CaseOf(message) == kDictionary;
  const Message dictionary = message.Sub(kDictionary);
  ARROW_ASSIGN_OR_RAISE(encoding.rows, ParseArray(indexed ? dictionary.Sub(1) : message));
  if (!indexed) return encoding;
  ARROW_ASSIGN_OR_RAISE(encoding.dictionary, ParseArray(dictionary.Sub(2)));
  encoding.dictionary_size = dictionary.Count(3, INT32_MAX);
  return encoding;
}

Writer Select(uint32_t number, const Writer& message) { return Writer().Sub(number, message); }

Writer NoNulls(const Writer& values) {
  return Select(kNullable, Select(kNoNulls, Select(1, values)));
}

std::string_view NameOf(const Compression& compression) {
  return compression.compressor == codec::Compressor::kZstd ? "zstd" : "lz4";
}

Writer Write(const Flat& flat) {
  Writer out;
  out.Int(1, flat.bits).Sub(2, Writer().Int(1, flat.buffer));
  if (const auto& compression = flat.compression) {
    out.Sub(3, Writer().Text(1, NameOf(*compression)).Optional(2, compression->level));
  }
  return Select(kFlat, out);
}

Writer WriteFixed(const Array& array, size_t depth) {
  const bool last = depth + 1 == array.depths.size();
  if (last && array.form == Form::kNull) return Select(kNullable, Select(kAllNulls, {}));
  const Writer values =
      last
          ? Write(array.data)
          : Select(
                kFixedSizeList,
                Writer().Int(1, array.depths[depth + 1].size).Sub(2, WriteFixed(array, depth + 1)));
  const std::optional<Flat>& validity = array.depths[depth].validity;
  if (!validity) return NoNulls(values);
  return Select(kNullable, Select(kSomeNulls, Select(1, Write(*validity)).Sub(2, values)));
}

Writer Write(const Array& array) {
  Writer out;
  switch (array.form) {
    case Form::kBinary:
      out.Sub(1, NoNulls(Write(array.offsets))).Sub(2, Write(array.data)).Int(3, array.adjustment);
      if (!array.symbols) return Select(kBinary, out);
      return Select(kFsst, Select(1, Select(kBinary, out)).Text(2, *array.symbols));
    case Form::kList:
      out.Sub(1, NoNulls(Write(array.offsets))).Int(2, array.adjustment).Int(3, array.items);
      return Select(kList, out);
    case Form::kStruct:
      return Select(kStruct, out);
    case Form::kPacked:
      for (const Array& part : array.parts) out.Sub(1, Write(part));
      return Select(kPackedStruct, out.Sub(2, Writer().Int(1, array.data.buffer)));
    default:
      return WriteFixed(array, 0);
  }
}

std::string Words(const Array& array) {
  constexpr std::array kForms = {"all-null", "flat",   "binary", "fixed-binary",
                                 "list",     "struct", "packed"};
  std::string words;
  for (const Array::Depth& depth : array.depths) {
    if (&depth != array.depths.data()) words += "vector ";
    if (depth.validity) words += "nullable ";
  }
  words += array.symbols ? "fsst" : kForms[static_cast<size_t>(array.form)];
  if (array.data.compression) words.append(" ").append(NameOf(*array.data.compression));
  return words;
}

}  // namespace

bool Array::plain() const {
  return (form == Form::kPacked || (form == Form::kFlat && data.bits % 8 == 0)) &&
         !data.compression && std::ranges::none_of(depths, [](const Depth& depth) {
           return depth.validity.has_value();
         });
}

std::vector<Flat> Array::Flats() const {
  std::vector<Flat> flats;
  for (const Depth& depth : depths) {
    if (depth.validity) flats.push_back(*depth.validity);
  }
  if (form == Form::kBinary || form == Form::kList) flats.push_back(offsets);
  if (form != Form::kNull && form != Form::kList && form != Form::kStruct) flats.push_back(data);
  return flats;
}

Result<Encoding> Encoding::Parse(std::string_view message) {
  proto::Parser parser;
  Result<Encoding> encoding = ParseEncoding(parser.Parse(message));
  ARROW_RETURN_NOT_OK(parser.Check("a page's encoding"));
  return encoding;
}

std::string Encoding::Serialize() const {
  if (!dictionary) return Write(rows).Finish();
  return Select(kDictionary,
                Select(1, Write(rows)).Sub(2, Write(*dictionary)).Int(3, dictionary_size))
      .Finish();
}

std::string Encoding::Describe() const {
  return dictionary ? "dictionary " + Words(*dictionary) : Words(rows);
}

}  // namespace pennon::file::v2_0
