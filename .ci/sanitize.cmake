# ASan and every check of UBSan, with Eigen's own assertions on.
add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                    --param=asan-instrumentation-with-call-threshold=0)
add_link_options(-fsanitize=address,undefined)

# Four checks guard each use of a pointer, and more than double the time that Eigen's templates take
# to compile. They are on where memory is read as raw bytes: in
# the kernels, the readers of the caller's data and the model format. ASan covers the rest.
set(pointer_checks null,alignment,pointer-overflow,object-size)
add_compile_options(-fno-sanitize=${pointer_checks})
file(GLOB raw_sources cpp/src/base/*.cpp cpp/src/data/*.cpp cpp/src/kernels/isa/*.cpp
     cpp/src/model/*format*.cpp cpp/src/model/*file*.cpp cpp/src/model/transform.cpp)
list(FILTER raw_sources EXCLUDE REGEX "/(eigh|svd).cpp$")  # nothing but calls to Eigen
set_source_files_properties(${raw_sources} PROPERTIES COMPILE_OPTIONS
                            "-fsanitize=${pointer_checks};-fno-sanitize-recover=all")
