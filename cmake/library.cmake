# The static library eigenpca::eigenpca.

# What every file that sees the library's insides is compiled with.
add_library(eigenpca_private INTERFACE)
target_include_directories(eigenpca_private INTERFACE cpp/include cpp/src)
target_include_directories(eigenpca_private SYSTEM INTERFACE "${EIGENPCA_EIGEN_DIR}")
# One alignment on every instruction set also keeps Eigen's sums in the same order on each call.
target_compile_definitions(eigenpca_private INTERFACE EIGEN_DONT_PARALLELIZE EIGEN_MAX_ALIGN_BYTES=64)
target_compile_options(eigenpca_private INTERFACE -fno-math-errno -fno-trapping-math -Wall -Wextra -Wno-unknown-pragmas
                       $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized -Wno-psabi>)

file(GLOB sources CONFIGURE_DEPENDS cpp/src/*/*.cpp)
add_library(eigenpca STATIC ${sources})
add_library(eigenpca::eigenpca ALIAS eigenpca)
target_compile_features(eigenpca PUBLIC cxx_std_17)
target_include_directories(eigenpca PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(eigenpca PRIVATE $<BUILD_INTERFACE:eigenpca_private> Threads::Threads)
# The library's Eigen has a namespace of its own, so the linker never mixes it with the caller's.
target_compile_definitions(eigenpca PRIVATE Eigen=Eigen_eigenpca)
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

# The kernels, once for each instruction set. cpp/src/base/cpu.cpp tests for the same features.
set(flags_avx2 -mavx2 -mfma -mf16c)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512dq -mavx512vl -mavx512bw)
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2)
  target_compile_definitions(eigenpca PRIVATE EIGENPCA_HAS_AVX2)
  if(EIGENPCA_AVX512)
    list(APPEND instruction_sets avx512)
    target_compile_definitions(eigenpca PRIVATE EIGENPCA_HAS_AVX512)
  endif()
endif()
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/src/kernels/isa/*.cpp)
foreach(isa IN LISTS instruction_sets)
  if(isa STREQUAL "avx512")
    # It borrows AVX2's decompositions, which take longest to compile and gain least from width.
    list(FILTER kernel_sources EXCLUDE REGEX "/(eigh|svd).cpp$")
  endif()
  add_library(eigenpca_${isa} OBJECT ${kernel_sources})
  target_link_libraries(eigenpca_${isa} PRIVATE eigenpca_private)
  target_compile_options(eigenpca_${isa} PRIVATE ${flags_${isa}})
  target_compile_definitions(eigenpca_${isa} PRIVATE EIGENPCA_ISA=${isa} Eigen=Eigen_eigenpca_${isa}
                             EIGEN_UNROLLING_LIMIT=600 $<$<BOOL:${EIGENPCA_BLAS}>:EIGEN_USE_BLAS>)
  target_sources(eigenpca PRIVATE $<TARGET_OBJECTS:eigenpca_${isa}>)
endforeach()
