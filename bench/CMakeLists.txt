find_package(benchmark REQUIRED)

add_executable(codec_benchmarks EXCLUDE_FROM_ALL codecs.cc)
target_link_libraries(codec_benchmarks PRIVATE pennon_codec benchmark::benchmark)
