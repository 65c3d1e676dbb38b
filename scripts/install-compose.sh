#!/bin/sh
# Finds or installs Docker Compose, with which the tests check the compose files. It needs no engine.
set -eu

prefix=$PWD/.venv/compose

if docker compose version >/dev/null 2>&1 || command -v docker-compose >/dev/null ||
    [ -x "$prefix/bin/docker-compose" ]; then
    exit 0
fi
# conda-forge comes first: its Compose is current, and installing it takes no root.
if command -v micromamba >/dev/null &&
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge docker-compose; then
    exit 0
fi
sh "$(dirname "$0")/install-system.sh" compose ||
    echo "Docker Compose cannot be installed, so its check will be skipped." >&2
