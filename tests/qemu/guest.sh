# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the scripts that boot QEMU share. They set $build, and end with "finish".

: "${build:?}"
top=$(readlink -f "${BASH_SOURCE[0]%/*}/../..")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/libnpu
results=$build/qemu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$results"
declare -A triplet=([arm64]=aarch64-linux-gnu [armhf]=arm-linux-gnueabihf)
declare -A emulator=([arm64]=qemu-system-aarch64 [armhf]=qemu-system-arm)
passed=0
failed=0

# Usage: make_root ARCH FOLDER
# Fills $work/root with BusyBox, the C library and the archive that was built in FOLDER, and no more.
make_root() {
	local root=$work/root sysroot=$cache/cross-$1/root file

	rm -rf "$root"
	mkdir -p "$root"/{bin,dev,lib,npu,proc,sys,tmp}
	tar -xf "$2/npu-$1.tar.gz" -C "$root/npu" --strip-components=1
	cp "$top/tests/qemu/init" "$root"
	cp "$(find "$sysroot" -type f -path '*/bin/busybox' -print -quit)" "$root/bin"
	for file in 'ld-linux*' libc.so.6 libm.so.6; do
		cp "$(find "$sysroot" -type f -name "$file" -print -quit)" "$root/lib"
	done
}

# Usage: boot NAME ARCH CPUS DEVICE QEMU_ARGUMENT...
# Boots $work/root with $work/tree.dtb, and counts its checks. device.c explains DEVICE.
boot() {
	local name=$1 arch=$2 cpus=$3 device=$4 log=$results/$1.log failures

	shift 4
	(cd "$work/root" && find . | cpio --quiet -o -H newc -R 0:0) >"$work/initrd"
	timeout "${QEMU_SECONDS:-900}" env LD_PRELOAD="$build/tests/qemu/npu-qemu.so" \
		NPU_QEMU_DEVICE="$device" NPU_QEMU_SIM="$build/sim" "${emulator[$arch]}" \
		-object memory-backend-ram,id=ram,size=512M -M memory-backend=ram -m 512M \
		-display none -monitor none -nic none -no-reboot -dtb "$work/tree.dtb" \
		-initrd "$work/initrd" -append "cpus=$cpus panic=-1 cryptomgr.notests loglevel=4" "$@" \
		</dev/null 2>&1 | tr -d '\r' >"$log" || true
	grep -q '^The checks have ended' "$log" || echo "FAIL: the guest runs to its end" >>"$log"

	failures=$(grep -c '^FAIL: ' "$log" || true)
	[ "$failures" = 0 ] || sed 's/^/    /' "$log"
	sed -nE "s/^(PASS|FAIL): /&$name: /p" "$log"
	passed=$((passed + $(grep -c '^PASS: ' "$log" || true)))
	failed=$((failed + failures))
}

finish() {
	echo "$passed passed, $failed failed"
	[ $failed = 0 ]
}
