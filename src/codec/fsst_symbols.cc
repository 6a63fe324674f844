#include "codec/fsst_symbols.h"

#include "codec/bit_words.h"

namespace pennon::codec::fsst {
namespace {

constexpr size_t kTableBytes = 2312;
constexpr uint8_t kSwitchedOn = 1;
constexpr std::string_view kMagic = "TSSF";

}  // namespace

std::string SerializeSymbols(std::span<const Symbol> symbols) {
  std::string table;
  AppendInteger(table, static_cast<uint8_t>(symbols.size()));
  AppendInteger(table, uint16_t{0});
  AppendInteger(table, kSwitchedOn);
  table += kMagic;
  for (const Symbol& symbol : symbols) AppendInteger(table, symbol.text);
  for (const Symbol& symbol : symbols) AppendInteger(table, static_cast<uint8_t>(symbol.size));
  table.resize(kTableBytes);
  return table;
}

Result<std::optional<std::vector<Symbol>>> ParseSymbols(Bytes table) {
  if (table.size() != kTableBytes) {
    return Corrupt("FSST table has ", table.size(), " bytes, not ", kTableBytes);
  }
  Cursor cursor(table);
  std::vector<Symbol> symbols(cursor.Read<uint8_t>());
  cursor.Take(2);
  const auto flags = cursor.Read<uint8_t>();
  if (AsText(cursor.Take(kMagic.size())) != kMagic) return Corrupt("FSST table lacks its mark");
  if ((flags & kSwitchedOn) == 0) return std::nullopt;
  for (Symbol& symbol : symbols) symbol.text = cursor.Read<uint64_t>();
  for (Symbol& symbol : symbols) {
    symbol.size = cursor.Read<uint8_t>();
    if (symbol.size < 1 || symbol.size > kLongestSymbol) {
      return Corrupt("FSST table has a symbol of ", symbol.size, " bytes");
    }
    symbol.text &= LowBits(int64_t{8} * symbol.size);
  }
  return symbols;
}

}  // namespace pennon::codec::fsst
