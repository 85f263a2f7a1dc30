# Many more seeds of the campaign with three daemons than make check plays.
# shellcheck shell=bash
FAILOVER_SEEDS=${FAILOVER_SEEDS:-500} CK_RUN_CASE=one_master_a_part_after_any_faults \
	exec tests/scenario/failover.test
