#!/bin/bash
# A compiler launcher that lets installs share ccache's objects, although pip puts the source and the
# build's requirements in folders with new names each time. It runs in <source>/build/pip.
set -eu

export CCACHE_BASEDIR=${PWD%/build/pip}
[[ $* =~ /[^\ ]*/pip-build-env-[^/]* ]]
requirements=${BASH_REMATCH[0]}
ln -sT "$requirements" requirements 2>/dev/null || test -L requirements
exec ccache "${@//$requirements/requirements}"
