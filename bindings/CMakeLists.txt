execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT
                COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(_native NB_DOMAIN pennon NB_SUPPRESS_WARNINGS NOSTRIP ${sources})
target_link_libraries(_native PRIVATE pennon_api)
pennon_unite_by_folder(_native)
target_precompile_headers(_native PRIVATE <arrow/api.h> <nanobind/nanobind.h>)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/python"
                                         INSTALL_RPATH "$ORIGIN/../pyarrow")

set(stub "${PROJECT_BINARY_DIR}/python/_native.pyi")
nanobind_add_stub(native_stub MODULE _native OUTPUT "${stub}"
                  PYTHON_PATH "${PROJECT_BINARY_DIR}/python" DEPENDS _native)

install(TARGETS _native LIBRARY DESTINATION pennon)
install(FILES "${stub}" DESTINATION pennon)
