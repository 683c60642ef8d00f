# Compiler flags, as the targets eigenpca_private and eigenpca_warnings and the lists flags_<set>.

# A parent project's flags are meant for its own code. Those that would change the library's
# arithmetic or its Eigen are dropped here, or overridden below; the parent itself is not affected.
if(NOT PROJECT_IS_TOP_LEVEL)
  set_directory_properties(PROPERTIES INCLUDE_DIRECTORIES "")
endif()
foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS)
  get_directory_property(inherited ${property})
  list(FILTER inherited EXCLUDE REGEX "^([-/]D)?EIGEN_|^[-/]arch:")
  set_directory_properties(PROPERTIES ${property} "${inherited}")
endforeach()
foreach(suffix "" _DEBUG _RELEASE _RELWITHDEBINFO _MINSIZEREL)
  string(REGEX REPLACE "(^| )[-/](D *EIGEN_|arch:)[^ ]*" "" CMAKE_CXX_FLAGS${suffix}
                       "${CMAKE_CXX_FLAGS${suffix}}")
endforeach()
set(CMAKE_UNITY_BUILD OFF)
# Link-time optimisation would move code between instruction sets.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

# A build for a Mac may be for another processor than the one that it runs on.
set(processor "${CMAKE_SYSTEM_PROCESSOR}")
if(APPLE AND CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
endif()
string(REGEX MATCH "^(x86_64|AMD64|amd64)$" is_x86_64 "${processor}")

add_library(eigenpca_warnings INTERFACE)
# What every file that sees the library's insides is compiled with.
add_library(eigenpca_private INTERFACE)
target_link_libraries(eigenpca_private INTERFACE eigenpca_warnings)
target_include_directories(eigenpca_private INTERFACE cpp/include cpp/src)
target_include_directories(eigenpca_private SYSTEM INTERFACE "${EIGENPCA_EIGEN_DIR}")
# One alignment on every instruction set also keeps Eigen's sums in the same order on each call.
# Eigen would put temporaries of 128 KB on the stack, which is all that a thread has under musl.
target_compile_definitions(eigenpca_private INTERFACE EIGEN_DONT_PARALLELIZE EIGEN_MAX_ALIGN_BYTES=64
                           EIGEN_STACK_ALLOCATION_LIMIT=16384)

# cpp/src/base/cpu.cpp tests for the same features as these flags turn on.
if(MSVC)
  target_compile_options(eigenpca_warnings INTERFACE /W3 /wd4244 /wd4267 /bigobj /permissive- /utf-8)
  target_compile_options(eigenpca_private INTERFACE /fp:precise /GL-)
  set(flags_avx2 /arch:AVX2)
  set(flags_avx512 /arch:AVX512)
  set(flags_avx512_vnni /arch:AVX512 /D__AVX512VNNI__)
  return()
endif()

target_compile_options(eigenpca_warnings INTERFACE -Wall -Wextra -Wno-unknown-pragmas
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized;-Wno-psabi>"
  "$<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-pass-failed>")
target_compile_options(eigenpca_private INTERFACE
  -fno-fast-math -fno-lto -fno-math-errno -fno-trapping-math -ffp-contract=fast)
if(NOT PROJECT_IS_TOP_LEVEL)  # a parent that names no build type still gets a fast library
  target_compile_options(eigenpca_private INTERFACE "$<$<CONFIG:>:-O3;-DNDEBUG>")
endif()

if(is_x86_64)
  set(flags_baseline -march=x86-64 -mno-avx)
  set(flags_avx2 -march=x86-64 -mno-avx512f -mavx2 -mfma -mf16c)
  set(flags_avx512 -march=x86-64 -mavx2 -mfma -mf16c -mavx512f -mavx512dq -mavx512vl -mavx512bw)
  set(flags_avx512_vnni ${flags_avx512} -mavx512vnni)
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-mavxvnni EIGENPCA_COMPILES_AVX_VNNI)  # from GCC 11 and Clang 12 on
  if(EIGENPCA_COMPILES_AVX_VNNI)
    set(flags_avx2_vnni ${flags_avx2} -mavxvnni)
  endif()
endif()
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # It spills AVX registers with aligned moves to a stack that it does not align (GCC bug 54412).
  target_compile_options(eigenpca_private INTERFACE -Wa,-muse-unaligned-vector-move)
  target_compile_options(eigenpca_warnings INTERFACE -Wa,-mbig-obj)
endif()
