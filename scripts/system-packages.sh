#!/bin/sh
# Installs the Debian packages that are missing for `build`, `test`, `wheel`, `aarch64` or `clang`.
set -eu

missing=""
# need PACKAGE COMMAND...: the package is missing if the command fails.
need() {
  package=$1
  shift
  "$@" >/dev/null 2>&1 || missing="$missing $package"
}
has_header() { echo "#include <$1>" | c++ -E -x c++ -; }
has_fuzzer() { echo | "$1" -fsanitize=fuzzer -Wl,--unresolved-symbols=ignore-all -x c++ - -o /dev/null; }

case "$1" in
build)
  python=${PYTHON:-python3}
  need g++ command -v c++
  need ccache command -v ccache
  need libcurl4-openssl-dev has_header curl/curl.h
  need libssl-dev has_header openssl/evp.h
  need python3-venv "$python" -c 'import ensurepip'
  need python3-dev "$python" -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")'
  need tzdata test -d /usr/share/zoneinfo/Europe
  ;;
test)
  need libgtest-dev has_header gtest/gtest_prod.h
  need libgmock-dev has_header gmock/internal/gmock-pp.h
  need libbenchmark-dev has_header benchmark/benchmark.h
  ;;
wheel)
  need dpkg-dev command -v dpkg-source
  ;;
aarch64)
  need g++-aarch64-linux-gnu command -v aarch64-linux-gnu-g++
  need qemu-user command -v qemu-aarch64
  ;;
clang)
  clang=${CLANG:-clang++-19}
  need clang-19 command -v "$clang"
  need libclang-rt-19-dev has_fuzzer "$clang"
  need llvm-19 command -v "llvm-symbolizer${clang##*clang++}"
  ;;
esac

[ -n "$missing" ] || exit 0
if ! command -v apt-get >/dev/null; then
  echo "Install your system's equivalents of these Debian packages:$missing" >&2
  exit 1
fi
as_root=""
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing$missing"
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $missing >/dev/null
