#!/bin/sh
# Generates ./configure in a git checkout. A release tarball already has it.
set -eu

need() {
    command -v "$1" >/dev/null && return
    echo "autogen.sh: $1 is missing: install the package $2" >&2
    exit 1
}

need autoreconf autoconf
need automake automake
need pkg-config pkgconf
cd "$(dirname "$0")"
exec autoreconf --install
