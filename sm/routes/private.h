/* What routes.c, which decides on rounds and computes them, shares with rollout.c. */
#ifndef SM_ROUTES_PRIVATE_H
#define SM_ROUTES_PRIVATE_H

#include "sm/routes/routes.h"
#include "sm/routes/table.h"

enum phase {
	PHASE_IDLE,
	PHASE_READ,
	PHASE_COMPUTE,
	/* From here on, rollout.c is in charge. */
	PHASE_FILL,
	PHASE_CABLES,
	PHASE_PAUSE,
	PHASE_WAVES,
	PHASE_COMPLETE,
};

/* How far the round's plan is written. */
struct rollout {
	struct timer pause;
	bool *has_steps; /* by switch */
	uint32_t ready_switches;
	size_t wave, step;
	bool cables_let_in, hosts_let_in;
	bool whole; /* every wave has reached every switch that it was for */
};

struct routes {
	struct manager *sm;
	struct quarantine *quarantine;
	struct forecasts *forecasts;
	struct rebalancer *rebalancer;
	/* For the next round, if its graph is the published one. */
	struct route_tables *target;
	struct timer check, proceed;
	enum phase phase;
	int pending;
	bool forced, rebalance, is_held;
	bool follows_another; /* the last master that we saw was not Weft */
	bool retrying;	      /* the next round asks again the switches that refused a write */
	bool missed_check;    /* the fabric may have changed while the job ran */

	struct route_plan *round; /* the last that began; it has a result once it is computed */
	const struct route_graph *graph; /* the round's */
	const struct route_plan *published;
	unsigned plan; /* counts results */
	bool written;
	struct routes_watcher *watchers;
	struct rollout rollout;
	struct route_history history;
	uint64_t history_changes;
	struct route_policy *policy; /* of the last job */

	/* While the job runs it has these to itself, and reads the graph, history and policy. */
	struct job *job;
	struct route_tables *installed, *intended;
	struct error error;
	bool job_rebalances, job_finds_foreign;

	const char *engine;
	struct error choice, warning, failure;
	uint64_t packet_life_time; /* that the switches were last told */
};

/* routes.c */
/* The round's switch @sw, or its table; NULL if it has gone. */
struct node *routes_switch_at(const struct routes *routes, uint32_t sw);
struct table *routes_table_at(const struct routes *routes, uint32_t sw);
/* The lease that @end was made from, if it is still the same. */
struct lease *routes_lease_of(const struct routes *routes, const struct route_end *end);
/* Goes on from @phase once nothing is pending. */
void routes_enter(struct routes *routes, enum phase phase);
/* Makes routes_are_written() true. */
void routes_note_written(struct routes *routes);
/* No more of the published plan is going to be written. */
void routes_finish_round(struct routes *routes);
/* Rebalances to @tables, which it takes over and are for the published plan; or with NULL afresh.
 */
void routes_move_to(struct routes *routes, struct route_tables *tables);
/* Gives the plan up for a new one, from the tables as they are now. */
void routes_start_over(struct routes *routes);
/*
 * New tables with what the switches of @graph are known to hold, or NULL if all are blank. They
 * borrow rows from the published plan, which must outlast them.
 */
struct route_tables *routes_copy_installed(const struct manager *sm,
					   const struct route_graph *graph);

/* rollout.c */
void rollout_init(struct routes *routes);
void rollout_start(struct routes *routes);
void rollout_proceed(struct routes *routes);
/* Forgets the progress, for a new round or none. */
void rollout_clear(struct routes *routes);
/* Steps the cables between switches that are not Active. */
void rollout_step_cables(struct routes *routes);
/* Whether a cable between switches must not become Active yet. */
bool rollout_holds_cable(const struct routes *routes, const struct port *port);

#endif
