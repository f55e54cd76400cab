# shellcheck shell=bash
# What scripts/demo, scripts/test and .ci/run share: the packages that they need, and how they build. Source it.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
BUILD_DIR=${BUILD_DIR:-build}

# By their names in Debian and Ubuntu. Of libfabric, PMIx and hwloc the build takes only the headers.
build_packages=(g++ cmake ninja-build python3 libfmt-dev nlohmann-json3-dev libfabric-dev libdw-dev)
build_packages+=(libpmix-dev libhwloc-dev pkgconf)
# shellcheck disable=SC2034
test_packages=("${build_packages[@]}" libgtest-dev libgmock-dev gdb make meson autoconf libmpich-dev libopenmpi-dev)
test_packages+=(gfortran groff-base spin valgrind)
# shellcheck disable=SC2034
quick_prebuilt_packages=(mpich openmpi-bin netpipe-mpich2 netpipe-openmpi scalapack-mpi-test libhdf5-mpich-dev
    libhdf5-openmpi-dev mumps-test mpgrafic)

# Where it cannot install, it says what is needed and returns, because the user may have it from elsewhere.
install_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This needs your system's equivalents of these Debian packages: $*"
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0

    echo "Installing with apt-get: ${missing[*]}"
    if ((EUID != 0)); then
        if ! sudo true; then
            echo "That takes root. Going on without; if the build fails, ask for: apt-get install ${missing[*]}"
            return
        fi
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update -q
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "${missing[@]}"
}

# configure [CMAKE_OPTION...]. A build tree that exists keeps its generator.
configure() {
    if command -v ninja >/dev/null; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
    cmake -S . -B "$BUILD_DIR" "$@"
}

# build [OPTION...], such as --target NAME.
build() {
    cmake --build "$BUILD_DIR" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" "$@"
}

# run_tests [CTEST_OPTION...]. Two at a time, because each test has several ranks and some take gigabytes.
run_tests() {
    ctest --test-dir "$BUILD_DIR" --parallel 2 --output-on-failure --no-tests=error "$@"
}
