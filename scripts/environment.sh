# shellcheck shell=bash
# Sourced by the other scripts: `bin` is the folder of the programs in .venv.
bin=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.venv
case $OSTYPE in
    msys* | cygwin*) bin+=/Scripts ;;
    *) bin+=/bin ;;
esac
unset VIRTUAL_ENV UV_PROJECT_ENVIRONMENT
