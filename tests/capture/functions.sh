# A capture has what virtual ports answer, wherever their firmware has the index.
# shellcheck shell=bash source=lib.bash
. "${top_srcdir:?}/tests/capture/lib.bash"

guid=0002c90300abcd21 name=706179726f6c6c

# vport_answers FILE: without their times.
vport_answers() {
	jq -c '.answers[]? | select(.[1] >= 65456 and .[1] <= 65462) | del(.[6])' "$1"
}

# has_answer FILE ATTRIBUTE MODIFIER PATTERN
has_answer() {
	prints "^\[1,$(($2)),1,$(($3)),1,$4" vport_answers "$1" || fail "$1 lacks $*"
}

serve ft2 2 1 2 --functions 1
weft-sim ctl virtualize h1 1 32
weft-sim ctl start h1 1 200 0x$guid payroll
weft-sim ctl virtualize h2 1 $((1 + 2 + 4 + 8 + 32))
weft-sim ctl start h2 1 130 0x0002c90300abcd22
sets=$(sent h0 sets)
on h0 weft capture named.capture 2>/dev/null
on h0 weft capture --anonymise anonymous.capture 2>/dev/null
same 'Sets' "$sets" "$(sent h0 sets)"
no_violations

has_answer named.capture 0xffb1 '200 << 16' "0,\"24.*$guid"
has_answer named.capture 0xffb4 '200 << 16' "0,\"$name\""
has_answer named.capture 0xffb6 '200 << 16' '0,"ffff"'
has_answer named.capture 0xffb1 130 '0,"24.*abcd22'
has_answer named.capture 0xffb1 '130 << 16' 28,
has_answer named.capture 0xffb6 130 '0,"ffff"'
has_answer named.capture 0xffb1 '2 << 16' 28,

echo 'An anonymised capture has the same answers, without GUIDs and names.'
has_answer anonymous.capture 0xffb1 '200 << 16' '0,"24.*02a00000'
has_answer anonymous.capture 0xffb4 '200 << 16' '0,"766e6f6465'
lacks "abcd2[12]|02f00000|$name|2d766631" vport_answers anonymous.capture || fail 'a GUID or name is left'

echo 'The replay gives them again.'
replay named.capture
in_replay on h0 weft capture again.capture 2>/dev/null
same 'the answers' "$(vport_answers named.capture | sort)" "$(vport_answers again.capture | sort)"
in_replay no_violations
