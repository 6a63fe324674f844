#!/bin/bash
# Builds the wheels for Linux with glibc 2.28 or later: one for Python 3.11, and one for 3.12 and all
# later releases. It needs Debian's apt, and conda-forge for the compiler.
# Usage: build-wheels.sh FOLDER CMAKE_BUILD_TYPE PENNON_UNITY
set -eu
wheels=$1 build_type=$2 unity=$3

cache=${XDG_CACHE_HOME:-$HOME/.cache}/pennon
scripts/system-packages.sh wheel
for name in toolchain old-libstdc++ python-3.11 python-3.12; do
  REQUIRED=1 scripts/conda-packages.sh $name
done
toolchain=$cache/toolchain
triple=$(uname -m)-conda-linux-gnu
export CC=$toolchain/bin/$triple-gcc CXX=$toolchain/bin/$triple-g++

# The usual builds of libcurl bring a dozen libraries for protocols that Pennon does not speak. This
# one is made from the source that Debian keeps patched, for HTTP alone.
curl=$PWD/build/curl
if [ ! -e "$curl/lib/libcurl.a" ]; then
  rm -rf "$curl"
  mkdir -p "$curl/apt/lists/partial"
  (
    cd "$curl/apt"
    # shellcheck disable=SC2016
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' \
      'Identifier: Packages' 'Origin: Debian' | sort -u >sources.list
    apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$PWD" -o Dir::Etc::SourceParts=-
      -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::State::Lists="$PWD/lists")
    "${apt[@]}" update
    "${apt[@]}" source curl >/dev/null
  )
  cmake -G Ninja --log-level=ERROR -S "$curl"/apt/curl-*/ -B "$curl/objects" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
    -DCMAKE_INSTALL_PREFIX="$curl" -DCMAKE_INSTALL_LIBDIR=lib -DOPENSSL_ROOT_DIR="$toolchain" \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_CURL_EXE=OFF -DBUILD_TESTING=OFF -DHTTP_ONLY=ON \
    -DCURL_USE_OPENSSL=ON -DCURL_USE_LIBPSL=OFF -DCURL_USE_LIBSSH2=OFF -DUSE_LIBIDN2=OFF \
    -DUSE_NGHTTP2=OFF -DCURL_ZLIB=OFF -DCURL_BROTLI=OFF -DCURL_ZSTD=OFF \
    -DCURL_CA_BUNDLE=none -DCURL_CA_PATH=none >/dev/null
  cmake --build "$curl/objects" --target install >/dev/null
fi

notices=$PWD/build/notices
rm -rf "$notices" build/unrepaired
install -D "$curl"/apt/curl-*/COPYING -t "$notices/curl"
openssl=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$toolchain"/conda-meta/openssl-*.json)
install -D "$openssl"/info/licenses/* -t "$notices/openssl"
install -D "$toolchain"/share/licenses/libstdc++/* -t "$notices/libstdc++"

# The extension shares the system's libstdc++ with Arrow. It is linked to the oldest that it may meet,
# and takes what that one lacks from the compiler's static library.
libstdcxx="$cache/old-libstdc++/lib/libstdc++.so.6 $("$CXX" -print-file-name=libstdc++.a)"
pyarrow=$(python -c 'import pyarrow; print(pyarrow.__path__[0])')

for version in 3.11 3.12; do
  "$cache/python-$version/bin/python" -m pip wheel --quiet --no-deps -w build/unrepaired . \
    -C build-dir="build/wheel-$version" -C cmake.build-type="$build_type" \
    -C cmake.define.PENNON_UNITY="$unity" \
    -C cmake.define.CMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache)" \
    -C cmake.define.CMAKE_CXX_STANDARD_LIBRARIES="$libstdcxx" \
    -C cmake.define.CMAKE_INSTALL_RPATH="$toolchain/lib" \
    -C cmake.define.CMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON \
    -C cmake.define.CURL_NO_CURL_CMAKE=ON -C cmake.define.CURL_ROOT="$curl" \
    -C cmake.define.OPENSSL_ROOT_DIR="$toolchain" \
    -C cmake.define.PENNON_NOTICES="$notices" -C cmake.define.PENNON_PYARROW="$pyarrow"
done
rm -f "$wheels"/pennon-*.whl
auditwheel repair --only-plat --plat "manylinux_2_28_$(uname -m)" -w "$wheels" build/unrepaired/*.whl
