/*
 * Forward error correction on the wire: the active mode in PortInfoExtended, and the blocks that
 * PortExtendedSpeedsCounters has counted.
 */
#ifndef MAD_FEC_H
#define MAD_FEC_H

#include "mad/pma.h"

/* PortInfo.CapabilityMask2 */
#define CAP2_PORT_INFO_EXTENDED 0x0002

/* In bytes from the start of PortInfoExtended. Each speed has 16 bits supported, and 16 enabled. */
#define FEC_AT_ACTIVE	 4
#define FEC_AT_FDR_MODES 6
#define FEC_AT_HDR_MODES 14

/* PortInfoExtended.CapabilityMask, in its first 32 bits */
#define FEC_CAP_MODES 0x1

/* Whether @port has a link whose mode is worth asking for. */
bool fec_may_be_active(const struct port *port);

/* The FECModeActive of a PortInfoExtended, or FEC_UNKNOWN if it does not tell. */
unsigned fec_mode_decode(const void *wire);

/* Whether the counters have their Reed-Solomon form, which counts blocks for the whole port. */
bool fec_counts_by_port(const struct pma_agent *agent, unsigned mode);

/* Whether a link in @mode has blocks to count, in a form that is known. */
bool fec_has_counters(unsigned mode);

/* Enters the corrected and uncorrectable blocks of all lanes into @counters. */
void fec_decode(const struct pma_agent *agent, unsigned mode, const uint8_t *data,
		struct pma_counters *counters);

#endif
