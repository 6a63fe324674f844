#!/bin/sh
# Installs `minio` or `arrow` from conda-forge into the user's cache, for the tests. If that cannot
# be done, it says why and succeeds: the tests that need it then skip, or fail where CI is set.
set -eu

case "$1" in
minio) package=minio-server proof=bin/minio ;;
arrow) package='libarrow-compute>=25' proof=lib/libarrow_compute.so ;;
esac

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/pennon/$1
[ ! -e "$prefix/$proof" ] || exit 0
for installer in micromamba mamba conda; do
  command -v $installer >/dev/null || continue
  echo "Installing $package into $prefix"
  rm -rf "$prefix"
  $installer create -q -y -p "$prefix" --override-channels -c conda-forge "$package" >/dev/null &&
    exit 0
done
echo "$package was not installed: that takes micromamba, mamba or conda, and conda-forge" >&2
