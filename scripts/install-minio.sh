#!/bin/sh
# Installs the MinIO server for the S3 tests from conda-forge, into the user's cache. If that cannot
# be done, it says why and succeeds: the tests then skip, or fail where CI is set.
set -eu

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/pennon/minio
[ ! -x "$prefix/bin/minio" ] || exit 0
for installer in micromamba mamba conda; do
  command -v $installer >/dev/null || continue
  echo "Installing MinIO into $prefix"
  rm -rf "$prefix"
  $installer create -q -y -p "$prefix" --override-channels -c conda-forge minio-server >/dev/null &&
    exit 0
done
echo "MinIO was not installed: that takes micromamba, mamba or conda, and conda-forge" >&2
