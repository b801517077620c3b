# shellcheck shell=bash
# Sourced by the other scripts. Makes a virtual environment, and compiles the .proto files.
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
python=$here/.venv/bin/python

if ! cmp --silent "$here/requirements.txt" "$here/.venv/installed.txt"; then
    python3 -m venv "$here/.venv"
    "$python" -m pip install --quiet --disable-pip-version-check -r "$here/requirements.txt" >&2
    cp "$here/requirements.txt" "$here/.venv/installed.txt"
fi

mkdir -p "$here/generated"
(
    cd "$here/../../proto" || exit
    PATH=$here/.venv/bin:$PATH "$python" -m grpc_tools.protoc -I. \
        --{python,grpc_python}_out="$here/generated" --{mypy,mypy_grpc}_out=quiet:"$here/generated" \
        muster/{v1,arena/v1,backend/v1}/*.proto
)
export PYTHONPATH=$here:$here/generated
