#!/bin/sh
# Installs one of the sets below from conda-forge into the user's cache. If that cannot be done, it
# says why and succeeds, unless REQUIRED is set: the tests that need it then skip, or fail in CI.
set -eu

case "$1" in
minio) packages=minio-server proof=bin/minio ;;
arrow) packages='libarrow-compute>=25' proof=lib/libarrow_compute.so ;;
python-*) packages="python=${1#python-} pip" proof=bin/pip ;;
toolchain) packages='gxx_impl_linux-64=12 sysroot_linux-64=2.28 openssl=3' proof=lib/libssl.so ;;
old-libstdc++) packages='libstdcxx-ng=7.5' proof=lib/libstdc++.so.6 ;;
esac

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/pennon/$1
[ ! -e "$prefix/$proof" ] || exit 0
for installer in micromamba mamba conda; do
  command -v $installer >/dev/null || continue
  echo "Installing $packages into $prefix"
  rm -rf "$prefix"
  # shellcheck disable=SC2086
  $installer create -q -y -p "$prefix" --override-channels -c conda-forge $packages >/dev/null &&
    exit 0
done
echo "Could not install $packages: that takes micromamba, mamba or conda, and conda-forge" >&2
[ -z "${REQUIRED:-}" ]
