#!/bin/sh
# Installs those of the named needs that this system lacks. With none lacking, it is silent.
# Usage: install-system.sh [python] [mariadb] [openmp] [chromium] [curl] [postgresql] [compose]
set -eu

PYTHON=${PYTHON:-python3}
PATH=$PATH:/usr/sbin:/sbin:/usr/libexec # mariadbd and ldconfig are off an ordinary user's path.

fail() {
    echo "Error: $*" >&2
    exit 1
}

has() {
    command -v "$1" >/dev/null
}

is_met() {
    case $1 in
    python) [ -x .venv/bin/pip ] || "$PYTHON" -c 'import ensurepip' 2>/dev/null ;;
    mariadb) has mariadbd && has mariadb-install-db && has mariadb ;;
    # Only Debian's family is asked: elsewhere the wheels' own copy has to do.
    openmp) ! has apt-get || ldconfig -p | grep -q 'libgomp\.so\.1' ;;
    chromium) has chromium || has chromium-browser || has google-chrome ;;
    # Debian keeps the server's programs off the path.
    postgresql) has initdb || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 ;;
    compose) has docker-compose ;;
    *) has "$1" ;;
    esac
}

apt_packages() {
    case $1 in
    python) "$PYTHON" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])' ;;
    mariadb) echo mariadb-server-core mariadb-client ;;
    openmp) echo libgomp1 ;;
    chromium) if grep -qs '^ID=ubuntu' /etc/os-release; then echo chromium-browser; else echo chromium; fi ;;
    *) common_name "$1" ;;
    esac
}

common_name() {
    case $1 in
    compose) echo docker-compose ;;
    *) echo "$1" ;;
    esac
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

if [ ! -x .venv/bin/pip ] && ! "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    fail "$PYTHON is not Python 3.11 or later. Install one, and name it: make PYTHON=python3.12 up"
fi

packages=
for need in "$@"; do
    is_met "$need" && continue
    if has apt-get; then names=$(apt_packages "$need"); else names=$(common_name "$need"); fi
    packages="$packages $names"
done
[ -n "$packages" ] || exit 0

# shellcheck disable=SC2086 # $packages is a list.
if has apt-get; then
    [ "$(id -u)" = 0 ] || has sudo || fail "There is no sudo. As root, run: apt-get install$packages"
    echo "Installing$packages"
    # One unreachable source fails the update, while the others may still hold the packages.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $packages
elif [ "$(uname)" = Darwin ] && has brew; then
    brew install $packages
else
    fail "Install with your system's package manager, then run make again:$packages." \
        "MariaDB must be 10.11 or later, server and client; Python needs its venv module."
fi
