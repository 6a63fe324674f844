find_package(Threads REQUIRED)

# Settings that all of the project's own code shares.
add_library(pennon_settings INTERFACE)
target_link_libraries(pennon_settings INTERFACE pennon_arrow Threads::Threads)
target_include_directories(pennon_settings INTERFACE "${PROJECT_SOURCE_DIR}/include"
                                                     "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(pennon_settings INTERFACE PENNON_VERSION="${PROJECT_VERSION}")
target_compile_options(pennon_settings INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                                                 $<$<BOOL:${PENNON_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 12 reports these falsely inside std::string and std::optional.
  target_compile_options(pennon_settings INTERFACE -Wno-restrict -Wno-maybe-uninitialized
                                                   -Wno-stringop-overflow -Wno-stringop-overread)
elseif(PENNON_SANITIZE)
  # Clang reports a deprecation inside GCC 12's std::stable_sort.
  target_compile_options(pennon_settings INTERFACE -Wno-deprecated-declarations)
endif()
if(PENNON_SANITIZE)
  target_compile_definitions(pennon_settings INTERFACE PENNON_SANITIZED)
  # Without optimisation the tests run more slowly, but the build is much shorter.
  target_compile_options(pennon_settings INTERFACE -fsanitize=${PENNON_SANITIZE}
                                                   -fno-sanitize-recover=all -g1)
  target_link_options(pennon_settings INTERFACE -fsanitize=${PENNON_SANITIZE})
endif()
if(PENNON_FUZZ)
  target_compile_options(pennon_settings INTERFACE -fsanitize=fuzzer-no-link -O1)
  target_link_options(pennon_settings INTERFACE -fsanitize=fuzzer-no-link)
endif()

function(pennon_reuse_precompiled_header target)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_precompile_headers(${target} REUSE_FROM pennon_base)
  endif()
endfunction()

# Compiles the target's files of one folder as one, or all of them, as PENNON_UNITY says. Most of the
# time for a small file goes to Arrow's templates. A file with definitions of its own stays apart.
function(pennon_unite target)
  if(NOT PENNON_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                                             UNITY_BUILD_RELOCATABLE ON)
  # GCC takes each of the files for a header, in which a private type would be a fault.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    if(PENNON_UNITY STREQUAL LAYER)
      set(group ${target})
    endif()
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# pennon_layer(NAME [USES layer...]) builds src/NAME into the library pennon_NAME.
function(pennon_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${name}/*.cc")
  list(TRANSFORM arg_USES PREPEND pennon_)
  add_library(pennon_${name} STATIC ${sources})
  target_link_libraries(pennon_${name} PUBLIC pennon_settings ${arg_USES})
  pennon_unite(pennon_${name})
  if(name STREQUAL base)
    target_precompile_headers(pennon_base PRIVATE <arrow/api.h> <arrow/compute/api.h>)
  else()
    pennon_reuse_precompiled_header(pennon_${name})
  endif()
endfunction()
