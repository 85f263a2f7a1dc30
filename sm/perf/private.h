/*
 * How the performance manager's files see each other.
 *
 *   pass.c -> ledger.c -> alarms.c      perf.c joins it to the manager, and top.c ranks links
 *   (reads)   (totals)    (events)
 */
#ifndef SM_PERF_PRIVATE_H
#define SM_PERF_PRIVATE_H

#include "mad/pma.h"
#include "sm/perf/perf.h"
#include "util/when.h"

struct perf {
	struct core *core;
	struct subnet *subnet;
	struct routes *routes;
	struct ledger *ledger;
	struct pass *pass;
	struct rises *rises;
	struct perf_stats stats;
	uint64_t new_master_at; /* or when the model was begun, since there may be one then */
	size_t alarms;		/* in this pass */
	uint64_t disturbed_at;	/* when the repair under way began; 0 if there is none */
	uint64_t repaired_at;	/* when the last one ended */
};

/* pass.c */
struct pass *pass_create(struct perf *perf);
void pass_destroy(struct pass *pass);
/* Makes sure that a pass is under way or due if one should be, and that none is if not. */
void pass_note_check(struct pass *pass);
void pass_abandon(struct pass *pass);

/* ledger.c: what is known of each port, by node GUID, so that it outlasts the model. */
struct ledger *ledger_create(struct perf *perf);
/* Stores what is not stored yet. */
void ledger_destroy(struct ledger *ledger);
/* Starts fetching the totals of earlier runs, unless it has them. */
void ledger_load(struct ledger *ledger);
bool ledger_is_loading(const struct ledger *ledger);
/* NULL if nothing is known. */
const struct perf_port *ledger_find(const struct ledger *ledger, const struct port *port);
/* Whether the link may have trained anew since its FEC mode was read, by its next @counters. */
bool ledger_needs_fec_mode(struct ledger *ledger, const struct port *port,
			   const struct pma_counters *counters);
void ledger_note_fec_mode(struct ledger *ledger, const struct port *port, unsigned mode);
/* Whether an error counter has moved whose reasons are in @attribute. */
bool ledger_needs_reasons(struct ledger *ledger, const struct port *port,
			  const struct pma_counters *counters, uint16_t attribute);
/* Returns a COUNTER_BIT() for each counter that is about to saturate. */
uint64_t ledger_note_counters(struct ledger *ledger, const struct port *port,
			      const struct pma_counters *counters);
void ledger_note_cleared(struct ledger *ledger, const struct port *port, uint64_t counters);
/* A node that has been rebooted, or answers SMPs again, is not silent until it shows that anew. */
void ledger_forget_silence(struct ledger *ledger, const struct port *port);
/* @is_calm says that nothing else in the fabric can be the cause. */
void ledger_note_failure(struct ledger *ledger, const struct port *port, enum reading reading,
			 bool is_calm);
/* Takes a rise that an earlier run or another master has read. */
void ledger_note_earlier(struct ledger *ledger, const struct error_rise *rise, bool is_telling);
/* Hands the pass that began at @start_ms to the store. */
void ledger_end_pass(struct ledger *ledger, int64_t start_ms);

/* alarms.c: takes the rise of each counter since the port's last reading. */
void alarms_note(struct perf *perf, const struct port *port, struct perf_port *record,
		 const uint64_t rises[NUM_COUNTERS]);
void alarms_end_pass(struct perf *perf);
/* Whether the rise of @counter says anything about the cable, given those of the same reading. */
bool alarms_rise_is_telling(const uint64_t rises[NUM_COUNTERS], enum counter counter);
void alarms_note_earlier(struct perf *perf, struct perf_port *record,
			 const struct error_rise *rise);

/* rises.c: the latest rises of error counters, which outlast a restart and a failover. */
struct rises *rises_create(struct perf *perf);
void rises_destroy(struct rises *rises);
void rises_add(struct rises *rises, const struct error_rise *rise, bool is_telling);

/* top.c */
json_t *top_run(void *arg, const json_t *request, struct error *err);

/* perf.c */
json_t *perf_summary_json(const struct perf *perf);

#endif
