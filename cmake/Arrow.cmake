# Defines pennon_arrow: Arrow C++ and its compute kernels. A Python build takes them from pyarrow's
# wheel, which has neither a CMake package nor unversioned library names.
add_library(pennon_arrow INTERFACE)

set(pyarrow_dir "${PENNON_PYARROW}")
if(PENNON_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
               OPTIONAL_COMPONENTS Development.SABIModule)
  if(NOT pyarrow_dir)
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -c "import pyarrow; print(pyarrow.__path__[0], end='')"
      OUTPUT_VARIABLE pyarrow_dir COMMAND_ERROR_IS_FATAL ANY)
  endif()
endif()

if(pyarrow_dir)
  target_include_directories(pennon_arrow SYSTEM INTERFACE "${pyarrow_dir}/include")
  foreach(name arrow_s3 arrow_compute arrow)
    file(GLOB library "${pyarrow_dir}/lib${name}.so.*")
    if(NOT library)
      message(FATAL_ERROR "${pyarrow_dir} holds no lib${name}; install pyarrow from its wheel")
    endif()
    list(APPEND pyarrow_libraries ${library})
  endforeach()
  target_link_libraries(pennon_arrow INTERFACE ${pyarrow_libraries})
else()
  # Given a version, Arrow's package would accept no later major release.
  find_package(Arrow REQUIRED)
  if(Arrow_VERSION VERSION_LESS 25)
    message(FATAL_ERROR "Pennon needs Arrow 25 or later, and ${Arrow_DIR} has ${Arrow_VERSION}")
  endif()
  find_package(ArrowCompute REQUIRED)
  target_link_libraries(pennon_arrow INTERFACE ArrowCompute::arrow_compute_shared
                                               Arrow::arrow_shared)
endif()
