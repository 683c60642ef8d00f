# Sourced by the scripts that build a variant of the library, once they have set $variant.
build=$(realpath -m "${BUILD:-build}/$variant")
tests=$build/tests/cpp/eigenpca_tests

package_folder() { python -c "import importlib.util as u; print(u.find_spec('$1').submodule_search_locations[0])"; }
eigen=$(package_folder eigency)/eigen

# make_target "TARGET..." [CMAKE OPTION]...: with no build type, so with no flags but those given.
make_target() {
  cmake -S "${source:-.}" -B "$build" -G Ninja -DCMAKE_BUILD_TYPE=None -DEIGENPCA_TESTS=ON \
    -DEIGENPCA_EIGEN_DIR="$eigen" "${@:2}" >/dev/null
  cmake --build "$build" --target $1 -- --quiet -k 20
}
