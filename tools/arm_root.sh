#!/usr/bin/env bash
# Unpacks Debian's arm64 Python and PyPI's arm64 wheels into the given folder. The system is not changed.
set -euo pipefail
root=$1
mkdir -p "$root"/apt/{lists,archives}/partial
touch "$root/apt/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
     -o Dir::State="$root/apt" -o Dir::State::status="$root/apt/status" -o Dir::Cache="$root/apt"
     -o Debug::NoLocking=1)
"${apt[@]}" update
"${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev libstdc++6
for package in "$root"/apt/archives/*.deb; do dpkg --extract "$package" "$root"; done

# Meson asks this interpreter about the target. Cython's output suits any target, so it runs natively.
cat > "$root/python" <<END
#!/bin/sh
case " \$* " in *" --cplus "*) exec "$(command -v python)" "\$@" ;; esac
exec qemu-aarch64 -L "$root" -0 "$root/python" -E PYTHONHOME="$root/usr" "$root/usr/bin/python3" "\$@"
END
chmod +x "$root/python"

version=$("$root/python" -c 'import sysconfig; print(sysconfig.get_python_version())')
python -m pip install --quiet --upgrade --target "$root/usr/lib/python3/dist-packages" --only-binary :all: \
    --python-version "$version" --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    --group emulated

cat > "$root/cross.ini" <<END
[binaries]
cpp = ['ccache', 'aarch64-linux-gnu-g++']
python = '$root/python'

[built-in options]
cpp_args = ['-idirafter', '$root/usr/include']

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
