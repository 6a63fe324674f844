// Hands the one target of this program to libFuzzer.
#include <algorithm>
#include <filesystem>
#include <fstream>

#include "target.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace pennon::fuzz {
namespace {

void Scramble(std::string& bytes) {
  constexpr size_t kGrowth = 32;
  const size_t size = bytes.size();
  bytes.resize(size + kGrowth);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

}  // namespace

/// Writes the seeds to the corpus, which is the last argument if that is a directory.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  if (!std::filesystem::is_directory(corpus)) return 0;
  int number = 0;
  for (const std::string& seed : Targets()[0].seeds()) {
    std::ofstream(corpus / ("seed-" + std::to_string(number++)), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Run(Targets()[0], {data, size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  Mutator mutator{std::minstd_rand(seed), Scramble};
  if (const auto mutate = Targets()[0].mutate; mutate != nullptr && mutator.Below(4) != 0) {
    std::string input(AsText({data, size}));
    if (mutate(input, mutator) && input.size() <= max_size) {
      std::ranges::copy(input, data);
      return input.size();
    }
  }
  return LLVMFuzzerMutate(data, size, max_size);
}

}  // namespace pennon::fuzz
