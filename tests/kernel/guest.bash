# Builds and boots the guest of scripts/kernel-test. Debian's kernel and services are only unpacked,
# under build/kernel, so the host's kernel, boot and services stay as they are.
guest_folder=build/kernel
packages=$guest_folder/packages
root=$guest_folder/root

# The guest uses these programs as the host has them.
host_programs=(bash ip rdma setpriv sqlite3 opensm saquery sminfo smpquery ibstat ibstatus ibnetdiscover
	iblinkinfo ibroute ibtracert ibping perfquery ibaddr dump_fts ibccquery)

# depends PACKAGE PATTERN: the packages that it needs and whose names match.
depends() {
	apt-cache depends "$1" 2>/dev/null | awk -v pattern="$2" '$1 == "Depends:" && $2 ~ pattern { print $2 }'
}

# Sets kernel_version to that of Debian's current kernel, and $kernel to where it is unpacked.
fetch_kernel() {
	local image

	[ "$(dpkg --print-architecture 2>/dev/null)" = amd64 ] ||
		die "the guest is made from Debian's amd64 packages, so this needs Debian on amd64"
	image=$(depends linux-image-amd64 ^linux-image-) || true
	# A list that is out of date names a kernel that has left the archive.
	if [ ! -e "$guest_folder/${image#linux-image-}/$image.done" ]; then
		as_root apt-get update -qq
		image=$(depends linux-image-amd64 ^linux-image-) || true
	fi
	[ -n "$image" ] || die "apt knows no linux-image-amd64; the guest needs Debian's kernel"
	kernel_version=${image#linux-image-}
	kernel=$guest_folder/$kernel_version
	# shellcheck disable=SC2046 # one word for each package
	unpack_into "$kernel" "linux-headers-$kernel_version" \
		$(depends "linux-headers-$kernel_version" '^linux-(headers|kbuild)-') "$image"
}

# What clang-tidy needs to parse the module.
print_lint_flags() {
	local folder
	echo -n '-nostdinc -std=gnu11 -D__KERNEL__ -DMODULE -DKBUILD_MODNAME="softib" -DCC_USING_FENTRY -w '
	for folder in "$1"/{arch/x86/include/generated{,/uapi},include{,/generated/uapi}} \
		"${1%-amd64}"-common/{arch/x86/include,include}{,/uapi}; do
		echo -n "-isystem $folder "
	done
	echo -include linux/kconfig.h -include linux/compiler_types.h
}

build_module() {
	local headers=$PWD/$kernel/usr/src/linux-headers-$kernel_version

	# As packaged, it looks for the other half of the headers in /usr/src.
	echo "include ${headers%-amd64}-common/Makefile" >"$headers/Makefile"
	print_lint_flags "$kernel/usr/src/linux-headers-$kernel_version" >"$guest_folder/lint-flags"
	mkdir -p "$kernel/softib"
	cp -u tests/kernel/softib/* "$kernel/softib"
	make --silent -C "$headers" M="$PWD/$kernel/softib" WEFT_SOURCE="$PWD" modules \
		>"$kernel/softib.log" 2>&1 || die "the module does not build: $(cat "$kernel/softib.log")"
}

# add_tree FOLDER PATH...: at the same paths in the guest.
add_tree() {
	tar -C "$1" -c "${@:2}" | tar -C "$root" -x --keep-directory-symlink
}

add_modules() {
	local modules=lib/modules/$kernel_version

	add_tree "$kernel" "$modules"/{modules.order,modules.builtin{,.modinfo}} \
		"$modules"/kernel/{drivers/infiniband/{core,ulp/ipoib},fs/configfs}
	cp "$kernel/softib/softib.ko" "$root/$modules/kernel"
	(exec -a depmod "$packages/bin/kmod" -b "$root" "$kernel_version")
}

add_programs() {
	local name

	add_tree "$packages" bin sbin etc lib usr/bin usr/lib usr/sbin
	for name in "${host_programs[@]}"; do
		cp "$(PATH=$PATH:/usr/sbin:/sbin:build/tools/usr/sbin command -v "$name")" "$root/usr/bin"
	done
	for name in $("$root/bin/busybox" --list); do
		[ -e "$root/usr/bin/$name" ] || [ -L "$root/usr/sbin/$name" ] ||
			ln -s busybox "$root/usr/bin/$name"
	done
	make --silent --no-print-directory -C build install DESTDIR="$PWD/$guest_folder/weft" >/dev/null
	add_tree "$guest_folder/weft" .
	cp build/tests/kernel/cm-client "$root/usr/bin"
}

# All that the guest's programs load. Threads load libgcc only when one of them ends.
add_libraries() {
	{
		echo /usr/lib/x86_64-linux-gnu/libgcc_s.so.1
		find "$root" -type f -perm -u+x -print0 | { xargs -0 ldd 2>/dev/null || true; } |
			grep -o '\s/\S*'
	} | sort -u | while read -r library; do
		[ -e "$root$library" ] || install -D "$library" "$root$library"
	done
}

build_image() {
	local folder

	rm -rf "$root" "$guest_folder/weft"
	mkdir -p "$root"/{dev,proc,run,sys,tmp,var/{log,tmp},usr/{bin,sbin,lib,lib64}}
	for folder in bin sbin lib lib64; do
		ln -s "usr/$folder" "$root/$folder"
	done
	ln -s ../run "$root/var/run"
	add_modules
	add_programs
	add_libraries
	add_tree . tests/lib.bash tests/kernel
	install tests/kernel/init.sh "$root/init"
	cp tests/kernel/scenario.service "$root/usr/lib/systemd/system"
	(cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$guest_folder/initrd"
}

prepare_guest() {
	install_test_packages
	install_packages qemu-system-x86 cpio iproute2 libelf1 libkmod2 libnl-3-200 libsystemd-shared
	fetch_kernel
	unpack_into "$packages" busybox-static iputils-ping kmod libsystemd-shared rdma-core systemd udev
	[ -e build/Makefile ] || build build
	make --silent --no-print-directory -C build -j "$(nproc)" all tests/kernel/cm-client >/dev/null
	build_module
	build_image
}

# boot_guest LOG SECONDS PARAMETERS: until it powers off. The parameters reach init as variables.
boot_guest() {
	: >"$1"
	timeout --foreground "$2" qemu-system-x86_64 -nodefaults -accel tcg -m 1024 -nic none \
		-display none -no-reboot -serial "file:$1" -kernel "$kernel/boot/vmlinuz-$kernel_version" \
		-initrd "$guest_folder/initrd" \
		-append "console=ttyS0 loglevel=3 panic=-1 mitigations=off cryptomgr.notests $3" </dev/null
}
