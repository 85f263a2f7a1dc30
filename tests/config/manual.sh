#!/bin/bash
# The sample file and weft.conf(5) say what the option table says, and their examples are valid.
# After a change to the table: UPDATE=1 make check TESTS=tests/config/manual.sh
# shellcheck source=../lib.bash
. "${top_srcdir:?}/tests/lib.bash"

describe=$(dirname "$(command -v weftd)")/tests/config/describe
sample=$top_srcdir/etc/weft.conf manual=$top_srcdir/man/weft.conf.5
cd "$scratch" || exit

weftd -c sample.new
{
	sed '/^\.\\" begin of what/q' "$manual"
	"$describe"
	sed -n '/^\.\\" end of what/,$p' "$manual"
} >manual.new
if [ -n "${UPDATE-}" ]; then
	cp sample.new "$sample"
	cp manual.new "$manual"
fi
same etc/weft.conf "$(cat sample.new)" "$(cat "$sample")"
same weft.conf.5 "$(cat manual.new)" "$(cat "$manual")"
same 'what mandoc says' '' "$(mandoc -Tlint "$manual" "$top_srcdir/man/weft-partitions.5" 2>&1)"

is_valid() {
	same "what weftd says of $*" 'The configuration is valid.' "$(weftd --check-config "$@" 2>&1)"
}

is_valid -F "$sample"
sed -nE 's/^#([a-z0-9_]+ (-?[0-9].*|TRUE|FALSE|both))$/\1/p' "$sample" >defaults
(($(wc -l <defaults) > 60)) || fail 'the defaults were not found in the sample'
is_valid -F defaults
sed -n '/^\.SH EXAMPLE/,/^\.SH SEE/{/^\.nf/,/^\.fi/{/^\./!p}}' "$top_srcdir/man/weft-partitions.5" |
	sed 's/\\-/-/g; s/\\(dq/"/g' >partitions
is_valid -P partitions
