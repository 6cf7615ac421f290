#!/bin/sh
# Installs this clone into .venv, on the Python that .python-version names. It fetches uv, and uv
# fetches that Python, if the machine lacks them. Running it again only adds what is missing.
#
#   ./install.sh [EXTRA]...              the extra `all`, unless others are named
#   UV_TORCH_BACKEND=cpu ./install.sh    torch's small build, for a machine with no GPU
set -eu
cd "$(dirname "$0")"
clone=$PWD

fetch_uv() (
    cd / # in the clone, pyenv would obey .python-version, and may not have that Python
    export PIP_ROOT_USER_ACTION=ignore
    # With --target, pip also works on a Python that the system manages, as Debian's is.
    if python3 -m pip --version >/dev/null 2>&1; then
        python3 -m pip install --quiet --no-user --upgrade --target "$clone/.uv" uv
    elif python3 -m venv "$clone/.uv" >/dev/null 2>&1; then
        "$clone/.uv/bin/pip" install --quiet uv
    else
        echo "This needs uv, or a python3 with pip: sudo apt-get install python3-pip" >&2
        exit 1
    fi
)

# An older uv on the PATH cannot leave a dependency out.
if uv pip install --help 2>/dev/null | grep -q -e --excludes; then
    uv=uv
else
    uv=$clone/.uv/bin/uv
    [ -x "$uv" ] || fetch_uv
fi

python=$(cat .python-version)
case $(.venv/bin/python --version 2>/dev/null) in
"Python $python".*) ;;
*)
    if [ -e .venv ]; then
        mv .venv ".venv-old-$$"
        echo ".venv did not hold Python $python, so it is now .venv-old-$$" >&2
    fi
    "$uv" venv --quiet --python "$python" .venv
    ;;
esac

extras=$(IFS=, && echo "${*:-all}")
"$uv" pip install --python .venv/bin/python --editable ".[$extras]"
.venv/bin/python -m compileall -q tdmpc_tui agents presets # uv skips an editable package
