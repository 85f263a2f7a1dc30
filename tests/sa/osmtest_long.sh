#!/bin/bash
# The flows of osmtest that wait for leases or repeat themselves: services, stress, and all in one.
# shellcheck source=lib.bash
. "${top_srcdir:?}/tests/sa/lib.bash"

serve ft2 2 2 3
start_weftd h0
osmtest_passes c s f a
