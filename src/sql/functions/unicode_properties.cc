#include "sql/functions/unicode_properties.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "sql/characters.h"

namespace pennon::sql {
namespace {

using Text = std::string_view;

// Ranges of code points in Unicode 16. The first three leave out what their categories hold.

constexpr Text kOtherAlphabetic =
    "345 363-36F 5B0-5BD 5BF 5C1-5C2 5C4-5C5 5C7 610-61A 64B-657 659-65F 670 6D6-6DC 6E1-6E8 6ED "
    "711-73F 7A6-7B0 816-817 81B-82C 897 8D4-8DF 8E3-8E9 8F0-93B 93E-94C 94E-94F 955-963 981-983 "
    "9BE-9C4 9C7-9C8 9CB-9CC 9D7 9E2-9E3 A01-A03 A3E-A42 A47-A48 A4B-A4C A51 A70-A75 A81-A83 "
    "ABE-AC5 AC7-AC9 ACB-ACC AE2-AE3 AFA-AFC B01-B03 B3E-B44 B47-B48 B4B-B4C B56-B57 B62-B63 B82 "
    "BBE-BC2 BC6-BC8 BCA-BCC BD7 C00-C04 C3E-C44 C46-C48 C4A-C4C C55-C56 C62-C63 C81-C83 CBE-CC4 "
    "CC6-CC8 CCA-CCC CD5-CD6 CE2-CE3 CF3 D00-D03 D3E-D44 D46-D48 D4A-D4C D57 D62-D63 D81-D83 "
    "DCF-DD4 DD6 DD8-DDF DF2-DF3 E31-E3A E4D EB1-EB9 EBB-EBC ECD F71-F83 F8D-F97 F99-FBC "
    "102B-1036 1038 103B-103E 1056-108F 109A-109D 1712-1713 1732-1733 1752-1753 1772-1773 "
    "17B6-17C8 1885-18A9 1920-192B 1930-1938 1A17-1A1B 1A55-1A5E 1A61-1A74 1ABF-1AC0 1ACC-1ACE "
    "1B00-1B04 1B35-1B43 1B80-1BA9 1BAC-1BAD 1BE7-1BF1 1C24-1C36 1C89-1C8A 1DD3-1DF4 24B6-24E9 "
    "2DE0-2DFF A674-A67B A69E-A69F A7CB-A7CD A7DA-A7DC A802 A80B-A827 A880-A8C3 A8C5 A8FF "
    "A926-A92A A947-A952 A980-A983 A9B4-A9BF A9E5 AA29-AA36 AA43-AA4D AA7B-AABE AAEB-AAEF AAF5 "
    "ABE3-ABEA FB1E 10376-1037A 105C0-105F3 10A01-10A03 10A05-10A06 10A0C-10A0F 10D24-10D27 "
    "10D4A-10D65 10D69 10D6F-10D85 10EAB-10EAC 10EC2-10EC4 10EFC 11000-11045 11073-11074 "
    "11080-110B8 110C2 11100-11132 11145-11146 11180-111BF 111CE-111CF 1122C-11234 11237 "
    "1123E-11241 112DF-112E8 11300-11303 1133E-11344 11347-11348 1134B-1134C 11357 11362-11363 "
    "11380-11389 1138B 1138E 11390-113B5 113B7-113C0 113C2 113C5 113C7-113CA 113CC-113CD 113D1 "
    "113D3 11435-11441 11443-11445 114B0-114C1 115AF-115B5 115B8-115BE 115DC-115DD 11630-1163E "
    "11640 116AB-116B5 1171D-1172A 1182C-11838 11930-11935 11937-11938 1193B-1193C 11940-11942 "
    "119D1-119D7 119DA-119DF 119E4 11A01-11A0A 11A35-11A3E 11A51-11A97 11BC0-11BE0 11C2F-11C36 "
    "11C38-11C3E 11C92-11CA7 11CA9-11CB6 11D31-11D36 11D3A 11D3C-11D3D 11D3F-11D41 11D43 11D47 "
    "11D8A-11D8E 11D90-11D91 11D93-11D96 11EF3-11EF6 11F00-11F03 11F34-11F3A 11F3E-11F40 "
    "13460-143FA 16100-1612E 16D40-16D6C 16F4F-16F87 16F8F-16F92 16FF0-16FF1 18CFF 1BC9E "
    "1E000-1E006 1E008-1E018 1E01B-1E021 1E023-1E024 1E026-1E02A 1E08F 1E5D0-1E5ED 1E5F0 1E947 "
    "1F130-1F149 1F150-1F169 1F170-1F189";

constexpr Text kOtherUppercase =
    "1C89 2160-216F 24B6-24CF A7CB-A7CC A7DA A7DC 10D50-10D65 1F130-1F149 1F150-1F169 1F170-1F189";

constexpr Text kOtherLowercase =
    "AA BA 2B0-2B8 2C0-2C1 2E0-2E4 345 37A 10FC 1C8A 1D2C-1DBF 2071 207F 2090-209C 2170-217F "
    "24D0-24E9 2C7C-2C7D A69C-A69D A770 A7CD A7DB A7F2-A7F4 A7F8-A7F9 AB5C-AB69 10780 10783-10785 "
    "10787-107B0 107B2-107BA 10D70-10D85 1E030-1E06D";

constexpr Text kEmoji =
    "23 2A 30-39 A9 AE 203C 2049 2122 2139 2194-2199 21A9-21AA 231A-231B 2328 23CF 23E9-23F3 "
    "23F8-23FA 24C2 25AA-25AB 25B6 25C0 25FB-25FE 2600-2604 260E 2611 2614-2615 2618 261D 2620 "
    "2622-2623 2626 262A 262E-262F 2638-263A 2640 2642 2648-2653 265F-2660 2663 2665-2666 2668 "
    "267B 267E-267F 2692-2697 2699 269B-269C 26A0-26A1 26A7 26AA-26AB 26B0-26B1 26BD-26BE "
    "26C4-26C5 26C8 26CE-26CF 26D1 26D3-26D4 26E9-26EA 26F0-26F5 26F7-26FA 26FD 2702 2705 "
    "2708-270D 270F 2712 2714 2716 271D 2721 2728 2733-2734 2744 2747 274C 274E 2753-2755 2757 "
    "2763-2764 2795-2797 27A1 27B0 27BF 2934-2935 2B05-2B07 2B1B-2B1C 2B50 2B55 3030 303D 3297 "
    "3299 1F004 1F0CF 1F170-1F171 1F17E-1F17F 1F18E 1F191-1F19A 1F1E6-1F1FF 1F201-1F202 1F21A "
    "1F22F 1F232-1F23A 1F250-1F251 1F300-1F321 1F324-1F393 1F396-1F397 1F399-1F39B 1F39E-1F3F0 "
    "1F3F3-1F3F5 1F3F7-1F4FD 1F4FF-1F53D 1F549-1F54E 1F550-1F567 1F56F-1F570 1F573-1F57A 1F587 "
    "1F58A-1F58D 1F590 1F595-1F596 1F5A4-1F5A5 1F5A8 1F5B1-1F5B2 1F5BC 1F5C2-1F5C4 1F5D1-1F5D3 "
    "1F5DC-1F5DE 1F5E1 1F5E3 1F5E8 1F5EF 1F5F3 1F5FA-1F64F 1F680-1F6C5 1F6CB-1F6D2 1F6D5-1F6D7 "
    "1F6DC-1F6E5 1F6E9 1F6EB-1F6EC 1F6F0 1F6F3-1F6FC 1F7E0-1F7EB 1F7F0 1F90C-1F93A 1F93C-1F945 "
    "1F947-1F9FF 1FA70-1FA7C 1FA80-1FA89 1FA8F-1FAC6 1FACE-1FADC 1FADF-1FAE9 1FAF0-1FAF8";

constexpr Text kEmojiPresentation =
    "231A-231B 23E9-23EC 23F0 23F3 25FD-25FE 2614-2615 2648-2653 267F 2693 26A1 26AA-26AB "
    "26BD-26BE 26C4-26C5 26CE 26D4 26EA 26F2-26F3 26F5 26FA 26FD 2705 270A-270B 2728 274C 274E "
    "2753-2755 2757 2795-2797 27B0 27BF 2B1B-2B1C 2B50 2B55 1F004 1F0CF 1F18E 1F191-1F19A "
    "1F1E6-1F1FF 1F201 1F21A 1F22F 1F232-1F236 1F238-1F23A 1F250-1F251 1F300-1F320 1F32D-1F335 "
    "1F337-1F37C 1F37E-1F393 1F3A0-1F3CA 1F3CF-1F3D3 1F3E0-1F3F0 1F3F4 1F3F8-1F43E 1F440 "
    "1F442-1F4FC 1F4FF-1F53D 1F54B-1F54E 1F550-1F567 1F57A 1F595-1F596 1F5A4 1F5FB-1F64F "
    "1F680-1F6C5 1F6CC 1F6D0-1F6D2 1F6D5-1F6D7 1F6DC-1F6DF 1F6EB-1F6EC 1F6F4-1F6FC 1F7E0-1F7EB "
    "1F7F0 1F90C-1F93A 1F93C-1F945 1F947-1F9FF 1FA70-1FA7C 1FA80-1FA89 1FA8F-1FAC6 1FACE-1FADC "
    "1FADF-1FAE9 1FAF0-1FAF8";

constexpr Text kPictographic =
    "A9 AE 203C 2049 2122 2139 2194-2199 21A9-21AA 231A-231B 2328 2388 23CF 23E9-23F3 23F8-23FA "
    "24C2 25AA-25AB 25B6 25C0 25FB-25FE 2600-2605 2607-2612 2614-2685 2690-2705 2708-2712 2714 "
    "2716 271D 2721 2728 2733-2734 2744 2747 274C 274E 2753-2755 2757 2763-2767 2795-2797 27A1 "
    "27B0 27BF 2934-2935 2B05-2B07 2B1B-2B1C 2B50 2B55 3030 303D 3297 3299 1F000-1F0FF "
    "1F10D-1F10F 1F12F 1F16C-1F171 1F17E-1F17F 1F18E 1F191-1F19A 1F1AD-1F1E5 1F201-1F20F 1F21A "
    "1F22F 1F232-1F23A 1F23C-1F23F 1F249-1F3FA 1F400-1F53D 1F546-1F64F 1F680-1F6FF 1F774-1F77F "
    "1F7D5-1F7FF 1F80C-1F80F 1F848-1F84F 1F85A-1F85F 1F888-1F88F 1F8AE-1F8FF 1F90C-1F93A "
    "1F93C-1F945 1F947-1FAFF 1FC00-1FFFD";

struct CompositeProperty {
  Text names;
  Text classes;
  Text ranges;
  bool negated = false;
};

constexpr Text kAssigned = R"(\pL\pM\pN\pP\pS\pZ\pC)";

constexpr auto kCompositeProperties = std::to_array<CompositeProperty>({
    {"alphabetic alpha", R"(\pL\p{Nl})", kOtherAlphabetic},
    {"uppercase upper", R"(\p{Lu})", kOtherUppercase},
    {"lowercase lower", R"(\p{Ll})", kOtherLowercase},
    {"lc casedletter", R"(\p{Lu}\p{Ll}\p{Lt})"},
    {"whitespace space wspace", R"(\t-\r\x85\pZ)"},
    {"ascii", "", "0-7F"},
    {"emoji", "", kEmoji},
    {"emojipresentation epres", "", kEmojiPresentation},
    {"extendedpictographic extpict", "", kPictographic},
    {"assigned", kAssigned},
    {"cn unassigned", kAssigned, "", true},
    // Unlike RE2's own, this category has the unassigned characters.
    {"c other", R"(\pL\pM\pN\pP\pS\pZ)", "", true},
});

/// RE2's name, and then the other ones.
constexpr auto kPropertyAliases = std::to_array<Text>({
    "L letter",
    "Lu uppercaseletter",
    "Ll lowercaseletter",
    "Lt titlecaseletter",
    "Lm modifierletter",
    "Lo otherletter",
    "M mark combiningmark",
    "Mn nonspacingmark",
    "Mc spacingmark",
    "Me enclosingmark",
    "N number",
    "Nd decimalnumber digit",
    "Nl letternumber",
    "No othernumber",
    "P punctuation punct",
    "Pc connectorpunctuation",
    "Pd dashpunctuation",
    "Ps openpunctuation",
    "Pe closepunctuation",
    "Pi initialpunctuation",
    "Pf finalpunctuation",
    "Po otherpunctuation",
    "S symbol",
    "Sm mathsymbol",
    "Sc currencysymbol",
    "Sk modifiersymbol",
    "So othersymbol",
    "Z separator",
    "Zs spaceseparator",
    "Zl lineseparator",
    "Zp paragraphseparator",
    "Cc control cntrl",
    "Cf format",
    "Co privateuse",
    "Arabic arab",
    "Armenian armn",
    "Bengali beng",
    "Common zyyy",
    "Cyrillic cyrl",
    "Devanagari deva",
    "Georgian geor",
    "Greek grek",
    "Han hani",
    "Hangul hang",
    "Hebrew hebr",
    "Hiragana hira",
    "Katakana kana",
    "Latin latn",
    "Tamil taml",
});

std::string LooseName(Text name) {
  std::string loose = LowerAscii(name);
  std::erase_if(loose, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return loose;
}

/// From `41-5A AA` to `\x{41}-\x{5A}\x{AA}`.
std::string EscapedRanges(Text ranges) {
  if (ranges.empty()) return "";
  std::string out = R"(\x{)";
  for (const char c : ranges) {
    out += c == ' ' ? Text(R"(}\x{)") : c == '-' ? Text(R"(}-\x{)") : Text(&c, 1);
  }
  return out + '}';
}

/// From `old italic` to `Old_Italic`. A name in mixed case stays as it is.
std::string AsScriptName(Text name) {
  const bool mixed = std::ranges::any_of(name, [](uint8_t c) { return std::islower(c) != 0; }) &&
                     name != LowerAscii(name);
  std::string script = mixed ? std::string(name) : LowerAscii(name);
  for (size_t i = 0; i < script.size(); ++i) {
    if (script[i] == ' ' || script[i] == '-') script[i] = '_';
    if (i > 0 && script[i - 1] != '_') continue;
    script[i] = static_cast<char>(std::toupper(static_cast<uint8_t>(script[i])));
  }
  return script;
}

}  // namespace

UnicodeProperty FindProperty(Text name) {
  if (const size_t mark = name.find_first_of("=:");
      mark != Text::npos &&
      IsOneOf(LooseName(name.substr(0, mark)), "gc generalcategory sc script")) {
    name.remove_prefix(mark + 1);
  }
  const std::string loose = LooseName(name);
  for (const CompositeProperty& property : kCompositeProperties) {
    if (!IsOneOf(loose, property.names)) continue;
    return {std::string(property.classes) + EscapedRanges(property.ranges), property.negated};
  }
  std::string known = AsScriptName(TrimSpace(name));
  for (const Text names : kPropertyAliases) {
    if (IsOneOf(loose, names)) known = names.substr(0, names.find(' '));
  }
  return {.members = std::string(R"(\p{)") + known + '}', .native = true};
}

}  // namespace pennon::sql
