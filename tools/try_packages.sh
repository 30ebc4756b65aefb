#!/usr/bin/env bash
# Installs the committed tree in each of the named forms (sdist, wheel, git), and runs the demo.
# Each form gets a clean environment of $PYTHON, outside the checkout. Packages are left in dist/.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$PYTHON" -m venv builder
builder/bin/pip install --quiet build 'pip>=25.1'
builder/bin/python -m build --sdist --outdir made "$checkout" > /dev/null
mkdir -p "$checkout/dist"

for form in "$@"; do
    case $form in
        sdist) package=$(echo made/*.tar.gz) ;;
        wheel) builder/bin/pip wheel --quiet --no-deps --wheel-dir made made/*.tar.gz
               package=$(echo made/*.whl) ;;
        git) package=git+file://$checkout ;;
        *) echo "the form must be sdist, wheel or git, not $form" >&2; exit 2 ;;
    esac
    cp made/* "$checkout/dist"
    "$PYTHON" -m venv --without-pip "$form"
    builder/bin/pip --python "$form" install --quiet --no-compile "$package"
    # So far only the required dependencies are there.
    "$form/bin/python" -c 'import statkern; statkern.show_config()'
    for file in py.typed _kernels/moments/states.pyi include/statkern.h capi.pxd; do
        ls "$form"/lib/*/site-packages/statkern/$file
    done
    builder/bin/pip --python "$form" install --quiet --no-compile --group "$checkout/pyproject.toml:demo"
    "$form/bin/python" "$checkout/examples/demo.py"
done
