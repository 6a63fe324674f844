find_package(GTest REQUIRED)

add_custom_target(cpp_tests)

# Deals a slow program's tests out to several processes, which `ctest -j` starts before the others.
function(pennon_add_sharded_test layer shards)
  foreach(shard RANGE 1 ${shards})
    math(EXPR index "${shard} - 1")
    add_test(NAME ${layer}/${shard} COMMAND ${layer}_test)
    set_tests_properties(
      ${layer}/${shard} PROPERTIES ENVIRONMENT
                                   "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}" COST 100)
  endforeach()
endfunction()

# One test program a layer, from the folder of that name.
foreach(layer base io codec file sql table job api)
  file(GLOB sources CONFIGURE_DEPENDS "${layer}/*.cc")
  if(NOT sources)
    continue()
  endif()
  add_executable(${layer}_test ${sources})
  target_include_directories(${layer}_test PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${layer}_test PRIVATE pennon_${layer} GTest::gmock GTest::gtest_main)
  if(layer STREQUAL job)
    target_link_libraries(job_test PRIVATE pennon_api)
  endif()
  # Compiled like the libraries (-fPIC, not -fPIE), so that their precompiled header is valid.
  set_target_properties(${layer}_test PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${layer}_test PRIVATE -fPIC $<$<CONFIG:Release>:-O1>)
  pennon_reuse_precompiled_header(${layer}_test)
  pennon_unite(${layer}_test)
  if(layer MATCHES "sql|job|api")
    pennon_add_sharded_test(${layer} 6)
  else()
    add_test(NAME ${layer} COMMAND ${layer}_test)
  endif()
  add_dependencies(cpp_tests ${layer}_test)
endforeach()

# Never built here, but so clang-tidy knows how to compile it.
add_library(cpp_example OBJECT EXCLUDE_FROM_ALL ../examples/cpp/count_words.cc)
target_link_libraries(cpp_example PRIVATE pennon_settings)
