# The C++ package: all layers in one shared library, the public headers, and find_package(Pennon).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(pennon SHARED $<TARGET_OBJECTS:pennon_api>)
add_library(pennon::pennon ALIAS pennon)
target_link_libraries(pennon PUBLIC Arrow::arrow_shared PRIVATE pennon_job)
target_compile_features(pennon PUBLIC cxx_std_20)
target_include_directories(pennon PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(pennon PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map")
# Before 1.0, a minor release may change the interface.
set_target_properties(
  pennon PROPERTIES VERSION ${PROJECT_VERSION}
                    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                    INSTALL_RPATH_USE_LINK_PATH ON)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Pennon")
configure_file(cmake/PennonConfig.cmake.in PennonConfig.cmake @ONLY)
write_basic_package_version_file(PennonConfigVersion.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS pennon EXPORT PennonTargets)
install(DIRECTORY include/pennon TYPE INCLUDE)
install(EXPORT PennonTargets NAMESPACE pennon:: DESTINATION "${package_dir}")
install(FILES "${PROJECT_BINARY_DIR}/PennonConfig.cmake"
              "${PROJECT_BINARY_DIR}/PennonConfigVersion.cmake" DESTINATION "${package_dir}")
