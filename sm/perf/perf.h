/*
 * The performance manager: the master reads every port's counters in passes, when it has nothing
 * better to do, and keeps their totals and rates. This is what other subsystems may ask of it.
 */
#ifndef SM_PERF_PERF_H
#define SM_PERF_PERF_H

#include "db/counters.h"
#include "sm/unicast/routes.h"

struct perf_port {
	struct packed_tally *tally;   /* NULL until it has been read */
	struct recent_errors *recent; /* NULL if there are none */
	int64_t time_ms;	      /* of the tally */
	uint64_t read_at;	      /* the same by loop_now(); 0 if it is from an earlier run */
	int64_t told_ms; /* of the last rise that an earlier run or another master has read */
	struct port_rates rates;
	float read_at_gbps;    /* the link's capacity at the last reading */
	uint32_t full;	       /* a bit for each counter of link errors that can count no further */
	float corrected_share; /* blocks that FEC corrected between two readings, for each bit */
	uint16_t fec_mode;     /* valid if has_fec_mode */
	bool has_fec_mode;
	uint8_t reading; /* enum reading */
	bool is_mute;	 /* silent, and not merely because it was asked during a fault */
	bool unstored;
	bool urgent; /* more than traffic is unstored */
};

/* Upper bounds in seconds; the last bucket has none. */
#define REPAIR_BUCKETS 9
extern const double repair_bounds[REPAIR_BUCKETS - 1];

struct perf_stats {
	uint64_t passes;
	uint64_t clears;    /* by us */
	uint64_t saturated; /* readings of a counter at its limit, after which counts were lost */
	uint64_t rises[NUM_COUNTERS]; /* of all ports together */
	/* Of the last whole pass. */
	size_t ports, failed_ports;
	double pass_seconds;
	int64_t pass_end_ms;
	/* From a change in the fabric until the master was at rest again. */
	uint64_t repairs[REPAIR_BUCKETS];
	double repair_seconds;
};

struct perf *perf_create(struct core *core, struct subnet *subnet, struct routes *routes);
void perf_destroy(struct perf *perf);

/* Whether this manager is the one that reads counters. If not, what it has is old. */
bool perf_is_running(const struct perf *perf);

/* Whether it is an observer's, whose port may not talk to every other. */
bool perf_lacks_membership(const struct perf *perf);
#define NO_MEMBERSHIP \
	"this port is no full member of the default partition, so there are no port counters; make it one, or observe from the master's port"

/* Seconds from one pass to the next: as configured, or by the fabric's size at the last pass. */
uint64_t perf_interval_s(const struct perf *perf);

const struct perf_stats *perf_stats(const struct perf *perf);

/* Of an external port; never NULL. Valid until the loop runs again. */
const struct perf_port *perf_port(const struct perf *perf, const struct port *port);

enum reading perf_reading(const struct perf *perf, const struct port *port);

/* Of its present link, as last read; or FEC_UNKNOWN. */
unsigned perf_fec_mode(const struct perf *perf, const struct port *port);

/* What a port can send, and what its lanes signal, in Gb/s; 0 if that is unknown. */
double perf_data_gbps(const struct port *port);
double perf_signal_gbps(const struct port *port);

/* The share of its capacity that a port sent between its last two readings. */
double perf_load(const struct port *port, const struct perf_port *record);

/* A port's errors of about the last hour. */
struct hourly_errors {
	uint64_t count[NUM_COUNTERS];
	uint64_t link_errors, drops; /* sums by enum counter_kind */
	bool alarming;		     /* one is at its threshold */
};

void perf_hourly_errors(const struct perf *perf, const struct perf_port *record,
			struct hourly_errors *errors);

/* A port, its cable, rates and recent errors, as in weft top. */
json_t *perf_port_json(const struct perf *perf, const struct port *port);

#endif
