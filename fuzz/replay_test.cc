// Runs each target on its seeds, and on the inputs that once broke it.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include <gtest/gtest.h>

#include "target.h"

namespace pennon::fuzz {
namespace {

/// From a buffer of just its size, so that a sanitizer sees a read past the end.
bool Replay(const Target& target, std::string_view input) {
  return Run(target, std::vector<uint8_t>(input.begin(), input.end()));
}

TEST(Fuzz, SeedsAreAccepted) {
  for (const Target& target : Targets()) {
    const std::vector<std::string> seeds = target.seeds();
    EXPECT_FALSE(seeds.empty()) << target.name;
    for (size_t i = 0; i < seeds.size(); ++i) {
      EXPECT_TRUE(Replay(target, seeds[i])) << target.name << " seed " << i;
    }
  }
}

TEST(Fuzz, RegressionsKeepTheContract) {
  int replayed = 0;
  for (const auto& folder : std::filesystem::directory_iterator(PENNON_REGRESSIONS)) {
    const auto target =
        std::ranges::find(Targets(), folder.path().filename().string(), &Target::name);
    ASSERT_NE(target, Targets().end()) << folder.path() << " is not named after a target";
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      std::clog << file.path() << '\n';  // A broken contract aborts.
      std::ostringstream input;
      input << std::ifstream(file.path(), std::ios::binary).rdbuf();
      Replay(*target, input.view());
      ++replayed;
    }
  }
  EXPECT_GT(replayed, 0);
}

}  // namespace
}  // namespace pennon::fuzz
