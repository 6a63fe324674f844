# The codecs and their tests, cross-compiled for aarch64. `make test-aarch64` runs them under qemu.
cmake_minimum_required(VERSION 3.26)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L /usr/aarch64-linux-gnu)
project(PennonCodecs LANGUAGES CXX)

set(CMAKE_BUILD_TYPE Release)
set(CMAKE_CXX_STANDARD 20)
cmake_path(SET root NORMALIZE "${PROJECT_SOURCE_DIR}/../..")
include("${root}/cmake/Arrow.cmake")
# Debian's libgtest-dev brings this source.
add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL SYSTEM)

file(GLOB sources CONFIGURE_DEPENDS "${root}/src/codec/*.cc" "${root}/tests/codec/*.cc")
foreach(name error fork_safe_mutex memory)
  list(APPEND sources "${root}/src/base/${name}.cc")
endforeach()
add_executable(codec_test ${sources})
target_include_directories(codec_test PRIVATE "${root}/include" "${root}/src" "${root}/tests")
target_link_libraries(codec_test PRIVATE pennon_arrow gmock gtest_main)

enable_testing()
# A death test starts the program anew, which the emulator cannot do.
add_test(NAME codec COMMAND codec_test --gtest_filter=-*DeathTest.*)
