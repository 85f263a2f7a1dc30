#!/bin/bash
# The quick flows of OpenSM's own test of an SA: inventory, its validation, and multicast.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/sa/lib.bash"

serve ft2 2 2 3
start_weftd h0
osmtest_passes c v m
