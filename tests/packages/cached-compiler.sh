#!/bin/bash
# A compiler launcher that lets installs share ccache's objects, although pip puts the source and the
# build's requirements in folders with new names each time. It runs in <source>/build/<name>.
set -eu

export CCACHE_BASEDIR=${PWD%/build/*}
[[ $* =~ /[^\ ]*/site-packages ]] || exec ccache "$@"
packages=${BASH_REMATCH[0]}
ln -sT "$packages" site-packages 2>/dev/null || test -L site-packages
exec ccache "${@//$packages/site-packages}"
