# test_*.cpp use the library as a caller does; internal_*.cpp also see its insides.
file(GLOB public_tests CONFIGURE_DEPENDS test_*.cpp)
file(GLOB internal_tests CONFIGURE_DEPENDS internal_*.cpp)

add_executable(eigenpca_tests main.cpp ${public_tests})
target_link_libraries(eigenpca_tests PRIVATE eigenpca)
target_compile_options(eigenpca_tests PRIVATE -O1 -Wall -Wextra)

foreach(isa IN LISTS instruction_sets)
  add_test(NAME cpp_${isa} COMMAND eigenpca_tests)
  set_tests_properties(cpp_${isa} PROPERTIES ENVIRONMENT EIGENPCA_ISA=${isa})
endforeach()
