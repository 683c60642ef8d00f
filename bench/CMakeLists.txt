add_executable(eigenpca_native native.cpp)
target_link_libraries(eigenpca_native PRIVATE eigenpca)

# It measures this machine, so it is the one program that is built for it alone.
add_executable(eigenpca_limits limits.cpp)
target_include_directories(eigenpca_limits SYSTEM PRIVATE "${EIGENPCA_EIGEN_DIR}")
target_compile_options(eigenpca_limits PRIVATE -march=native -ffp-contract=fast)
target_link_libraries(eigenpca_limits PRIVATE Threads::Threads)
