# A project of its own, which uses an installed Pennon. docs/cpp.md says how to build it.
cmake_minimum_required(VERSION 3.24)
project(CountWords LANGUAGES CXX)

find_package(Pennon 0.1 REQUIRED)

add_executable(count_words count_words.cc)
target_link_libraries(count_words PRIVATE pennon::pennon)
