#!/usr/bin/env bash
# Unpacks the arm64 packages that cinn needs into a folder, from this machine's apt sources. It
# installs nothing. Usage: arm_sysroot.sh FOLDER
set -euo pipefail
root=$(realpath --canonicalize-missing "$1")
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
mkdir -p "$root" "$state"/lists/partial "$state"/archives/partial
touch "$state/status"

apt_get() {
  apt-get --quiet=2 -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
    -o Dir::State="$state" -o Dir::State::status="$state/status" -o Dir::Cache="$state" \
    -o Debug::NoLocking=true -o APT::Sandbox::User="$(id -un)" "$@"
}
apt_get update
apt_get install --download-only --no-install-recommends \
  llvm-dev zlib1g-dev libzstd-dev libgtest-dev libpython3-dev python3
for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done

# An absolute link would lead out of the folder.
find "$root" -type l -lname '/*' | while read -r link; do
  ln --symbolic --force --no-dereference "$root$(readlink "$link")" "$link"
done
sed --in-place "s|\([\";]\)/usr/lib/|\1$root/usr/lib/|g" "$root"/usr/lib/llvm-*/lib/cmake/llvm/LLVMExports.cmake
