/* The names of port counters. */
#include "fabric/counters.h"

#include <stddef.h>

const struct counter_info counter_info[NUM_COUNTERS] = {
	{ "symbol_errors", "SymbolErrorCounter", COUNTS_LINK_ERRORS },
	{ "link_recoveries", "LinkErrorRecoveryCounter", COUNTS_LINK_ERRORS },
	{ "link_downed", "LinkDownedCounter", COUNTS_LINK_ERRORS },
	{ "rcv_errors", "PortRcvErrors", COUNTS_LINK_ERRORS },
	{ "rcv_remote_errors", "PortRcvRemotePhysicalErrors", COUNTS_DROPS },
	{ "rcv_relay_errors", "PortRcvSwitchRelayErrors", COUNTS_DROPS },
	{ "xmit_discards", "PortXmitDiscards", COUNTS_DROPS },
	{ "xmit_constraint_errors", "PortXmitConstraintErrors", COUNTS_DROPS },
	{ "rcv_constraint_errors", "PortRcvConstraintErrors", COUNTS_DROPS },
	{ "link_integrity_errors", "LocalLinkIntegrityErrors", COUNTS_LINK_ERRORS },
	{ "buffer_overruns", "ExcessiveBufferOverrunErrors", COUNTS_LINK_ERRORS },
	{ "vl15_dropped", "VL15Dropped", COUNTS_DROPS },
	{ "xmit_bytes", "PortXmitData", COUNTS_TRAFFIC },
	{ "rcv_bytes", "PortRcvData", COUNTS_TRAFFIC },
	{ "xmit_packets", "PortXmitPkts", COUNTS_TRAFFIC },
	{ "rcv_packets", "PortRcvPkts", COUNTS_TRAFFIC },
	{ "xmit_wait", "PortXmitWait", COUNTS_WAITING },
	{ "qp1_dropped", "QP1Dropped", COUNTS_DROPS },
	{ "unicast_xmit_packets", "PortUnicastXmitPkts", COUNTS_TRAFFIC },
	{ "unicast_rcv_packets", "PortUnicastRcvPkts", COUNTS_TRAFFIC },
	{ "multicast_xmit_packets", "PortMulticastXmitPkts", COUNTS_TRAFFIC },
	{ "multicast_rcv_packets", "PortMulticastRcvPkts", COUNTS_TRAFFIC },
	{ "fec_corrected_blocks", "PortFECCorrectableBlockCounter", COUNTS_CORRECTIONS },
	{ "fec_uncorrectable_blocks", "PortFECUncorrectableBlockCounter", COUNTS_LINK_ERRORS },
	{ "local_physical_errors", "PortLocalPhysicalErrors", COUNTS_REASONS },
	{ "malformed_packets", "PortMalformedPktErrors", COUNTS_REASONS },
	{ "rcv_buffer_overruns", "PortBufferOverrunErrors", COUNTS_REASONS },
	{ "dlid_mapping_errors", "PortDLIDMappingErrors", COUNTS_REASONS },
	{ "vl_mapping_errors", "PortVLMappingErrors", COUNTS_REASONS },
	{ "looping_errors", "PortLoopingErrors", COUNTS_REASONS },
	{ "inactive_discards", "PortInactiveDiscards", COUNTS_REASONS },
	{ "mtu_discards", "PortNeighborMTUDiscards", COUNTS_REASONS },
	{ "lifetime_discards", "PortSwLifetimeLimitDiscards", COUNTS_REASONS },
	{ "hoq_discards", "PortSwHOQLifetimeLimitDiscards", COUNTS_REASONS },
};

const char *fec_mode_name(unsigned mode)
{
	static const char *const names[] = { "none", "fire-code", "rs", "rs-low-latency", "rs2" };

	if (mode == FEC_UNKNOWN)
		return NULL;
	return mode <= FEC_RS2 ? names[mode] : "other";
}

const char *reading_name(enum reading reading)
{
	static const char *const names[] = { "pending", "ok", "silent", "refused", "down" };

	return names[reading];
}
