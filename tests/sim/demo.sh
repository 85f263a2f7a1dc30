#!/bin/bash
# weft-sim demo: the story, the shell, failures, and that it leaves nothing behind.
# shellcheck source=../lib.bash
. "${top_srcdir:?}/tests/lib.bash"

export TMPDIR=$scratch/tmp SHELL=/bin/sh
mkdir "$TMPDIR"

exits 0 'h0 --> leaf0-0 -X- spine' weft-sim demo
for line in 'Up in' 'Repaired in' '384 of 384 links Active'; do
	prints "$line" cat "$scratch/output"
done
exits 0 'no other way' weft-sim demo star 3
exits 0 'none is pulled' weft-sim demo pair
exits 0 '^Switch.*"spine1"' weft-sim demo ft2 2 2 1 --shell <<<'weft ibswitches; exit 3'
prints 'map of it is at http://127.0.0.1:[1-9][0-9]*/' cat "$scratch/output"
exits 2 'must be even' weft-sim demo ft3 3
exits 2 'its own socket' weft-sim demo --socket "$scratch/socket"
exits 1 'cannot create' env TMPDIR="$scratch/missing" weft-sim demo

background weft-sim demo --loss 100% >"$scratch/stuck"
demo=$!
eventually grep -q 'Start weftd' "$scratch/stuck"
kill "$demo"
if wait "$demo"; then fail 'an interrupted demo exited with 0'; fi
same 'what the demos left' '' "$(ls "$TMPDIR")"
