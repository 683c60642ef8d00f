# A separate project that uses eigenpca with its own Eigen and its own flags.
cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(consumer CXX)

find_package(Eigen3 QUIET NO_MODULE)
if(NOT Eigen3_FOUND)
  add_library(Eigen3::Eigen INTERFACE IMPORTED)
  target_include_directories(Eigen3::Eigen INTERFACE "${FALLBACK_EIGEN}")
endif()

if(EIGENPCA_SOURCE)
  add_subdirectory("${EIGENPCA_SOURCE}" eigenpca)
else()
  find_package(eigenpca 0.2 REQUIRED)
endif()

foreach(source consumer.cpp flags.cpp ${MORE_PROGRAMS})
  cmake_path(GET source STEM name)
  add_executable(${name} "${source}")
  target_compile_options(${name} PRIVATE -O1 -march=native)
  target_link_libraries(${name} PRIVATE eigenpca::eigenpca)
endforeach()
target_compile_options(flags PRIVATE -ffast-math -DEIGEN_DEFAULT_TO_ROW_MAJOR)
