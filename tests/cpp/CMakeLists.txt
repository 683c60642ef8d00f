option(EIGENPCA_FUZZ "Build the libFuzzer target (Clang, with -fsanitize=fuzzer-no-link)" OFF)

function(add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE eigenpca eigenpca_warnings Threads::Threads)
  target_compile_options(${name} PRIVATE $<${gcc_like_release}:-O1>)
endfunction()

# test_*.cpp use the library as a caller does; internal_*.cpp also reach inside it.
file(GLOB tests CONFIGURE_DEPENDS test_*.cpp internal_*.cpp)
add_program(eigenpca_tests main.cpp ${tests})
target_include_directories(eigenpca_tests PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src)
target_precompile_headers(eigenpca_tests PRIVATE ${common_headers} <Eigen/Dense> <Eigen/SparseCore>)
if(EIGENPCA_HAS_OPENMP)
  target_link_libraries(eigenpca_tests PRIVATE OpenMP::OpenMP_CXX)
endif()
# An instruction set that the CPU lacks falls back on the best one that it has.
foreach(isa IN LISTS instruction_sets)
  add_test(NAME cpp_${isa} COMMAND eigenpca_tests)
  set_tests_properties(cpp_${isa} PROPERTIES ENVIRONMENT EIGENPCA_ISA=${isa})
endforeach()
if(EIGENPCA_HAS_OPENMP)
  add_test(NAME cpp_without_openmp COMMAND eigenpca_tests thread)
  set_tests_properties(cpp_without_openmp PROPERTIES ENVIRONMENT EIGENPCA_OPENMP=0)
endif()

# Sanitizers and outside BLAS libraries allocate on their own account.
if(LINUX AND NOT CMAKE_CXX_FLAGS MATCHES sanitize AND NOT EIGENPCA_BLAS)
  add_program(eigenpca_allocations main.cpp allocations.cpp)
  target_link_options(eigenpca_allocations PRIVATE LINKER:--wrap=malloc)
  target_compile_options(eigenpca_allocations PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
  add_test(NAME cpp_allocations COMMAND eigenpca_allocations)
endif()

if(EIGENPCA_FUZZ)
  add_program(eigenpca_fuzz fuzz_model.cpp)
  target_link_options(eigenpca_fuzz PRIVATE -fsanitize=fuzzer)
endif()
