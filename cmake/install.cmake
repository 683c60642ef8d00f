# The headers, the library and the files that find_package(eigenpca) reads.
include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/eigenpca")

install(TARGETS eigenpca EXPORT eigenpca_targets)
install(DIRECTORY cpp/include/eigenpca TYPE INCLUDE)
install(EXPORT eigenpca_targets NAMESPACE eigenpca:: FILE eigenpca-targets.cmake
        DESTINATION "${package_dir}")
configure_file(cmake/eigenpca-config.cmake.in eigenpca-config.cmake @ONLY)
write_basic_package_version_file(eigenpca-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/eigenpca-config.cmake"
              "${PROJECT_BINARY_DIR}/eigenpca-config-version.cmake" DESTINATION "${package_dir}")
