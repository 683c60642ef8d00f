# The static library eigenpca::eigenpca.

set(gcc_like_release "$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:${MSVC}>>>")

file(GLOB sources CONFIGURE_DEPENDS cpp/src/*/*.cpp)
add_library(eigenpca STATIC ${sources})
add_library(eigenpca::eigenpca ALIAS eigenpca)
target_compile_features(eigenpca PUBLIC cxx_std_17)
target_include_directories(eigenpca PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(eigenpca PRIVATE $<BUILD_INTERFACE:eigenpca_private> Threads::Threads)
# The library's Eigen has a namespace of its own, so the linker never mixes it with the caller's.
target_compile_definitions(eigenpca PRIVATE Eigen=Eigen_eigenpca)
target_compile_options(eigenpca PRIVATE ${flags_baseline})
# The files of a folder instantiate the same Eigen templates, so they are compiled together. The
# system's headers are kept apart, for their macros.
set_target_properties(eigenpca PROPERTIES UNITY_BUILD ${EIGENPCA_UNITY} UNITY_BUILD_MODE GROUP)
target_compile_options(eigenpca PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
foreach(source IN LISTS sources)
  if(NOT source MATCHES "/os_[a-z]+.cpp$" AND source MATCHES "/([a-z]+)/[^/]+$")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${CMAKE_MATCH_1})
  endif()
endforeach()
set(common_headers <algorithm> <atomic> <chrono> <functional> <memory> <mutex> <optional> <sstream>
                   <string> <vector> <Eigen/Core>)
target_precompile_headers(eigenpca PRIVATE ${common_headers})
set_source_files_properties(cpp/src/kernels/config.cpp PROPERTIES COMPILE_DEFINITIONS
  "EIGENPCA_VERSION=\"${PROJECT_VERSION}\";EIGENPCA_EIGEN_VERSION=\"${EIGENPCA_EIGEN_VERSION}\"")

# The inline headers use the caller's Eigen if it has one.
if(TARGET Eigen3::Eigen)
  target_link_libraries(eigenpca INTERFACE $<BUILD_INTERFACE:Eigen3::Eigen>)
else()
  target_include_directories(eigenpca SYSTEM INTERFACE $<BUILD_INTERFACE:${EIGENPCA_EIGEN_DIR}>)
endif()

if(EIGENPCA_HAS_OPENMP)
  target_link_libraries(eigenpca PRIVATE OpenMP::OpenMP_CXX)
endif()
if(EIGENPCA_BLAS)
  string(TOUPPER "${EIGENPCA_BLAS}" blas)
  target_compile_definitions(eigenpca PRIVATE EIGENPCA_BLAS="${EIGENPCA_BLAS}" EIGENPCA_${blas})
  target_link_libraries(eigenpca PRIVATE "${EIGENPCA_BLAS_LIBRARY}")
endif()

# The kernels, once for each instruction set.
set(instruction_sets baseline)
if(EIGENPCA_ONLY_ISA)
  set(instruction_sets ${EIGENPCA_ONLY_ISA})
  target_compile_definitions(eigenpca PRIVATE EIGENPCA_ONLY_ISA=${EIGENPCA_ONLY_ISA})
elseif(is_x86_64)
  list(APPEND instruction_sets avx2)
  if(EIGENPCA_AVX512)
    list(APPEND instruction_sets avx512)
  endif()
endif()
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/src/kernels/isa/*.cpp)
set(kernel_builds ${instruction_sets})
foreach(isa IN LISTS instruction_sets)
  if(flags_${isa}_vnni AND NOT EIGENPCA_ONLY_ISA)
    list(APPEND kernel_builds ${isa}_vnni)
  endif()
endforeach()
foreach(isa IN LISTS kernel_builds)
  if(isa STREQUAL "avx512")
    # It borrows AVX2's decompositions, which take longest to compile and gain least from width.
    list(FILTER kernel_sources EXCLUDE REGEX "/(eigh|svd).cpp$")
  elseif(isa MATCHES "vnni")
    set(kernel_sources cpp/src/kernels/isa/integer_product.cpp)
  endif()
  add_library(eigenpca_${isa} OBJECT ${kernel_sources})
  target_link_libraries(eigenpca_${isa} PRIVATE eigenpca_private)
  target_compile_options(eigenpca_${isa} PRIVATE ${flags_${isa}})
  target_compile_definitions(eigenpca_${isa} PRIVATE EIGENPCA_ISA=${isa} Eigen=Eigen_eigenpca_${isa}
                             EIGEN_UNROLLING_LIMIT=600 $<$<BOOL:${EIGENPCA_BLAS}>:EIGEN_USE_BLAS>)
  if(NOT isa MATCHES "vnni")
    target_precompile_headers(eigenpca_${isa} PRIVATE <Eigen/Core>)
  endif()
  target_sources(eigenpca PRIVATE $<TARGET_OBJECTS:eigenpca_${isa}>)
  string(TOUPPER ${isa} name)
  target_compile_definitions(eigenpca PRIVATE EIGENPCA_HAS_${name})
endforeach()
