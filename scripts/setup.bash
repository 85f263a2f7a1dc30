# What the scripts here share: installing what is missing, and building.
set -euo pipefail
export started_in=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/.."

die() {
	echo "$0: $*" >&2
	exit 1
}

is_installed() {
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "there is no sudo; as root, run: $*"
	fi
}

# install_packages PACKAGE...: those that are missing.
install_packages() {
	local package missing=()

	if ! command -v apt-get >/dev/null; then
		echo "This is not Debian or Ubuntu, so install the equivalents of these yourself: $*"
		return
	fi
	for package; do
		is_installed "$package" || missing+=("$package")
	done
	[ ${#missing[@]} != 0 ] || return 0
	echo "Installing ${missing[*]}"
	as_root sh -c "apt-get update -qq; DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
--no-install-recommends ${missing[*]} >/dev/null"
}

install_build_packages() {
	install_packages gcc libc6-dev make autoconf automake pkg-config libcsv-dev libevent-dev \
		libgnutls28-dev libibmad-dev libibumad-dev libicu-dev libjansson-dev libmicrohttpd-dev \
		libopensm-dev libsqlite3-dev libsystemd-dev nettle-dev
}

# unpack_into FOLDER PACKAGE...: the files of those that are not there yet. None of their scripts run.
unpack_into() (
	mkdir -p "$1"
	cd "$1"
	for package in "${@:2}"; do
		[ ! -e "$package.done" ] || continue
		echo "Unpacking $package into $1"
		apt-get download -qq "$package" 2>/dev/null ||
			{ as_root apt-get update -qq && apt-get download -qq "$package"; }
		dpkg-deb -x "$package"_*.deb .
		rm "$package"_*.deb
		touch "$package.done"
	done
)

# unpack_package PACKAGE: for one that would start a service if it were installed, such as a subnet
# manager. Its files go under build/tools, where the tests look for them.
unpack_package() {
	! command -v apt-get >/dev/null || is_installed "$1" || unpack_into build/tools "$1"
}

# All that make check needs.
install_test_packages() {
	install_build_packages
	install_packages check sqlite3 jq ibsim-utils ibutils infiniband-diags \
		libopensm9 libosmcomp5 libosmvendor5 libwrap0 mandoc socat graphviz curl openssl
	unpack_package opensm
}

# build FOLDER CONFIGURE-FLAG...
build() {
	local folder=$1
	shift

	echo "Building in $folder/"
	[ -x configure ] || autoreconf --install 2>&1 | sed '/: installing /d'
	mkdir -p "$folder"
	(cd "$folder" && ../configure --quiet "$@")
	make --silent --no-print-directory -C "$folder" -j "$(nproc)" >/dev/null
}

# run_tests FOLDER TARGET: ends with the count of Check's cases and of shell tests.
run_tests() {
	local status=0

	find "$1/tests" -name '*.trs' -delete
	VERBOSE=1 make --silent --no-print-directory -C "$1" -j "$(nproc)" "$2" |
		sed -u -E '/^  (CC|CCLD|AR|GEN) /d' || status=$?
	# shellcheck disable=SC2016 # the dollars are awk's
	find "$1/tests" -name '*.trs' | sed 's/trs$/log/' | xargs -r awk '
		FNR == 1 { counted = 0 }
		/^[0-9]+%: Checks: / { bad = $5 + $7; passed += $3 - bad; failed += bad; counted = 1 }
		/^PASS .*exit status/ && !counted { passed++ }
		/^(FAIL|ERROR) .*exit status/ && !(counted && bad) { failed++ }
		END { printf "%d passed, %d failed\n", passed, failed }'
	return "$status"
}
