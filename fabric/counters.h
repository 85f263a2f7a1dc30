/* The counters of a port, and their names. mad/pma.h reads them. */
#ifndef FABRIC_COUNTERS_H
#define FABRIC_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

/* Up to COUNTER_QP1_DROPPED, in the order of the bits that clear them in PortCounters. */
enum counter {
	COUNTER_SYMBOL_ERRORS,
	COUNTER_LINK_RECOVERIES,
	COUNTER_LINK_DOWNED,
	COUNTER_RCV_ERRORS,
	COUNTER_RCV_REMOTE_ERRORS,
	COUNTER_RCV_RELAY_ERRORS,
	COUNTER_XMIT_DISCARDS,
	COUNTER_XMIT_CONSTRAINT_ERRORS,
	COUNTER_RCV_CONSTRAINT_ERRORS,
	COUNTER_LINK_INTEGRITY_ERRORS,
	COUNTER_BUFFER_OVERRUNS,
	COUNTER_VL15_DROPPED,
	COUNTER_XMIT_DATA, /* in words of COUNTER_WORD_BYTES */
	COUNTER_RCV_DATA,
	COUNTER_XMIT_PACKETS,
	COUNTER_RCV_PACKETS,
	COUNTER_XMIT_WAIT,
	COUNTER_QP1_DROPPED,
	COUNTER_UNICAST_XMIT_PACKETS,
	COUNTER_UNICAST_RCV_PACKETS,
	COUNTER_MULTICAST_XMIT_PACKETS,
	COUNTER_MULTICAST_RCV_PACKETS,
	COUNTER_FEC_CORRECTED, /* blocks, from PortExtendedSpeedsCounters */
	COUNTER_FEC_UNCORRECTABLE,
	COUNTER_LOCAL_PHYSICAL_ERRORS, /* these six are PortRcvErrorDetails */
	COUNTER_MALFORMED_PACKETS,
	COUNTER_RCV_BUFFER_OVERRUNS,
	COUNTER_DLID_MAPPING_ERRORS,
	COUNTER_VL_MAPPING_ERRORS,
	COUNTER_LOOPING_ERRORS,
	COUNTER_INACTIVE_DISCARDS, /* these four are PortXmitDiscardDetails */
	COUNTER_MTU_DISCARDS,
	COUNTER_LIFETIME_DISCARDS,
	COUNTER_HOQ_DISCARDS,
	NUM_COUNTERS
};

#define COUNTER_WORD_BYTES 4

#define COUNTER_BIT(counter) (UINT64_C(1) << (counter))

enum counter_kind {
	COUNTS_TRAFFIC,
	COUNTS_WAITING,
	COUNTS_CORRECTIONS, /* nothing was lost, and fast links always have some */
	COUNTS_LINK_ERRORS, /* the cable or one of its two ports is at fault */
	COUNTS_DROPS,	/* the cause is elsewhere: routes, partitions, congestion, another cable */
	COUNTS_REASONS, /* a part of what another counter has counted already */
};

struct counter_info {
	const char *name;      /* in JSON and SQL, where data is in bytes: "symbol_errors" */
	const char *spec_name; /* as perfquery prints it: "SymbolErrorCounter" */
	enum counter_kind kind;
};

extern const struct counter_info counter_info[NUM_COUNTERS];

static inline bool counter_is_error(enum counter counter)
{
	return counter_info[counter].kind >= COUNTS_LINK_ERRORS;
}

static inline bool counter_is_data(enum counter counter)
{
	return counter == COUNTER_XMIT_DATA || counter == COUNTER_RCV_DATA;
}

static inline bool counter_is_fec(enum counter counter)
{
	return counter == COUNTER_FEC_CORRECTED || counter == COUNTER_FEC_UNCORRECTABLE;
}

/* The counter that includes what @reason counts. */
static inline enum counter counter_explained_by(enum counter reason)
{
	if (reason >= COUNTER_INACTIVE_DISCARDS)
		return COUNTER_XMIT_DISCARDS;
	return reason >= COUNTER_DLID_MAPPING_ERRORS ? COUNTER_RCV_RELAY_ERRORS :
						       COUNTER_RCV_ERRORS;
}

/* @count as JSON and SQL show it: data in bytes, and at most what a signed integer holds. */
static inline int64_t counter_in_units(enum counter counter, uint64_t count)
{
	unsigned unit = counter_is_data(counter) ? COUNTER_WORD_BYTES : 1;

	return count > (uint64_t)INT64_MAX / unit ? INT64_MAX : (int64_t)(count * unit);
}

/* PortInfoExtended's FECModeActive. Newer devices have more. */
enum fec_mode {
	FEC_NONE,
	FEC_FIRE_CODE,
	FEC_RS,
	FEC_RS_LOW_LATENCY,
	FEC_RS2,
	FEC_UNKNOWN = 0xffff /* the port does not tell */
};

/* "rs", or "other" for a mode that is newer than these; NULL for FEC_UNKNOWN. */
const char *fec_mode_name(unsigned mode);

/* How the last attempt to read a port's counters went. */
enum reading {
	READING_PENDING, /* none has been made */
	READING_OK,
	READING_SILENT,
	READING_REFUSED,
	READING_DOWN, /* an adapter's port without link, which cannot be asked */
};

const char *reading_name(enum reading reading);

#endif
