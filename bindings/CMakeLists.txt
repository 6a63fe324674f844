execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT
                COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# The stable ABI applies from Python 3.12 on. A checkout's build keeps its symbols, for profilers.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
if(NOT SKBUILD)
  set(keep_symbols NOSTRIP)
endif()
nanobind_add_module(_native STABLE_ABI NB_DOMAIN pennon NB_SUPPRESS_WARNINGS ${keep_symbols} ${sources})
target_link_libraries(_native PRIVATE pennon_api)
target_link_options(_native PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
pennon_unite(_native)
target_precompile_headers(_native PRIVATE <arrow/api.h> <nanobind/nanobind.h>)

set(output "${PROJECT_BINARY_DIR}/python")
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${output}"
                                         BUILD_WITH_INSTALL_RPATH ON)
set_property(TARGET _native APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
add_custom_command(
  TARGET _native POST_BUILD
  COMMAND "${Python_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/scripts/private_arrow.py"
          $<TARGET_FILE:_native> ${pyarrow_libraries})

nanobind_add_stub(native_stub MODULE _native OUTPUT "${output}/_native.pyi" PYTHON_PATH "${output}"
                  DEPENDS _native)

install(TARGETS _native LIBRARY DESTINATION pennon)
install(DIRECTORY "${output}/" DESTINATION pennon FILES_MATCHING PATTERN "libpennon_*.so"
        PATTERN "*.pyi")

# Installs the licences of a Python package whose code becomes a part of Pennon's.
function(pennon_install_notices package folder name)
  file(GLOB notices "${folder}/${package}-*.dist-info/licenses/*")
  if(NOT notices)
    message(FATAL_ERROR "${package} in ${folder} has no licences; install it from its wheel")
  endif()
  install(FILES ${notices} DESTINATION "${SKBUILD_METADATA_DIR}/licenses/${name}")
endfunction()

if(SKBUILD)
  pennon_install_notices(pyarrow "${pyarrow_dir}/.." arrow)
  pennon_install_notices(nanobind "${nanobind_ROOT}/../.." nanobind)
  if(PENNON_NOTICES)
    install(DIRECTORY "${PENNON_NOTICES}/" DESTINATION "${SKBUILD_METADATA_DIR}/licenses")
  endif()
endif()
