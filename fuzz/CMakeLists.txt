# Each file in targets/ is one fuzz target. With PENNON_FUZZ it becomes the program fuzz_NAME; with
# PENNON_TESTS they all go into replay_test.

# Compiled like the libraries, so that their precompiled header is valid.
function(pennon_fuzz_library name kind layer)
  add_library(${name} ${kind} ${ARGN})
  target_include_directories(${name} PUBLIC . "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${name} PUBLIC pennon_${layer})
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  pennon_reuse_precompiled_header(${name})
endfunction()

if(PENNON_FUZZ)
  # Tracing each comparison makes these tight loops many times slower, and guides nothing.
  target_compile_options(pennon_codec PRIVATE -fno-sanitize-coverage=trace-cmp)
endif()

pennon_fuzz_library(fuzzing_support STATIC base mutate_message.cc target.cc validate.cc)
pennon_unite(fuzzing_support)
pennon_fuzz_library(fuzzing_main OBJECT base libfuzzer_main.cc)

# pennon_fuzz_target(NAME LAYER [further sources...])
function(pennon_fuzz_target name layer)
  pennon_fuzz_library(fuzzing_${name} OBJECT ${layer} targets/${name}.cc ${ARGN})
  target_link_libraries(fuzzing_${name} PUBLIC fuzzing_support)
  if(PENNON_FUZZ)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE fuzzing_${name} fuzzing_main)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
  if(PENNON_TESTS)
    target_link_libraries(replay_test PRIVATE fuzzing_${name})
  endif()
endfunction()

if(PENNON_TESTS)
  find_package(GTest REQUIRED)
  add_executable(replay_test replay_test.cc)
  target_compile_definitions(replay_test
                             PRIVATE PENNON_REGRESSIONS="${CMAKE_CURRENT_SOURCE_DIR}/regressions")
  target_link_libraries(replay_test PRIVATE GTest::gtest_main)
  add_test(NAME replay COMMAND replay_test)
  add_dependencies(cpp_tests replay_test)
endif()

pennon_fuzz_target(kernels codec)
pennon_fuzz_target(fsst codec)
pennon_fuzz_target(compression codec)
pennon_fuzz_target(jsonb codec)
pennon_fuzz_target(file file file_seeds.cc)
pennon_fuzz_target(deletions table)
pennon_fuzz_target(manifest table)
pennon_fuzz_target(sql sql)
pennon_fuzz_target(job_records job)
