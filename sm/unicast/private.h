/* What the files of this folder share. */
#ifndef SM_UNICAST_PRIVATE_H
#define SM_UNICAST_PRIVATE_H

#include "sm/unicast/routes.h"
#include "sm/unicast/table.h"

enum phase {
	PHASE_IDLE,
	PHASE_FIRST_AID,
	PHASE_READ,
	PHASE_COMPUTE,
	/* From here on, rollout.c is in charge. */
	PHASE_FILL,
	PHASE_CABLES,
	PHASE_PAUSE,
	PHASE_WAVES,
	PHASE_COMPLETE,
};

/* How far the round's routing is written. */
struct rollout {
	struct timer pause;
	bool *has_steps; /* by switch */
	uint32_t ready_switches;
	size_t wave, step;
	bool cables_let_in, hosts_let_in;
	bool whole; /* every wave has reached every switch that it was for */
};

struct routes {
	struct core *core;
	struct subnet *subnet;
	struct keeper *keeper;
	struct multicast_view multicast;
	struct drains *drains;
	struct quarantine *quarantine;
	struct forecasts *forecasts;
	struct jobs *jobs;
	struct rebalancer *rebalancer;
	struct preparer *preparer;
	struct first_aid *first_aid;
	/* For the next round, if its graph is the published one. */
	struct route_tables *target;
	struct timer check, proceed;
	enum phase phase;
	int pending;
	bool forced, rebalance, is_held;
	bool only_places;      /* the round began because jobs had changed, and nothing else */
	bool follows_another;  /* the last master that we saw was not Weft */
	bool retrying;	       /* the next round asks again the switches that refused a write */
	bool missed_check;     /* the fabric may have changed while the job ran */
	bool may_be_adaptive;  /* some switch may have adaptive routing on */
	bool is_graph_doubted; /* a cable has gone, and may have left the graph */
	uint64_t fault_seen_at;
	uint64_t cursor; /* see subnet_touched() */

	struct routing *round; /* the last that began; it has a result once it is computed */
	const struct route_graph *graph; /* the round's */
	const struct routing *published;
	bool *is_routed; /* by its end ports: the switches forward to it */
	bool written;
	struct rollout rollout;
	struct node_sum idle_cables; /* ends of cables between switches that are not Active */
	struct route_history history;
	uint64_t history_changes;
	struct route_policy *job_policy; /* of the last job */

	/* While the job runs it has these to itself, and reads the graph, history and policy. */
	struct job *job;
	struct route_tables *installed, *intended;
	struct route_doubts doubts;
	uint64_t doubts_awaited_until; /* or 0 */
	const struct route_jobs *job_jobs;
	struct route_basis *basis;
	struct error error;
	bool job_rebalances, job_finds_foreign;

	const char *engine;
	struct line choice, warning;
	struct error failure;
	uint64_t packet_life_time; /* that the switches were last told */
};

/* routes.c */
void routes_init(struct routes *routes);
void routes_release(struct routes *routes);
/* Forgets the round and the tables but keeps the history, for a new discovery. */
void routes_reset(struct routes *routes);
/* Whether the switches forward to this end port. */
bool routes_reach(void *routes, const struct port *end);
/* NULL unless the fabric could not be routed. */
const char *routes_failure(const struct routes *routes);
/* The round's switch @sw, or its table; NULL if it has gone. */
struct node *routes_switch_at(const struct routes *routes, uint32_t sw);
struct table *routes_table_at(const struct routes *routes, uint32_t sw);
/* The LID assignment that @end was made from, if it is still the same. */
struct lid_assignment *routes_assignment_of(const struct routes *routes,
					    const struct route_end_port *end);
/* Goes on from @phase once nothing is pending. */
void routes_enter(struct routes *routes, enum phase phase);
/* Makes the round, which has its result, routes_current(). */
void routes_publish(struct routes *routes);
/* Makes routes_are_written() true. */
void routes_note_written(struct routes *routes);
/* No more of the published routing is going to be written. */
void routes_finish_round(struct routes *routes);
/* Rebalances to @tables, which it takes over and are for the published routing; or with NULL
 * afresh.
 */
void routes_move_to(struct routes *routes, struct route_tables *tables);
/* Gives the routing up for a new one, from the tables as they are now. */
void routes_start_over(struct routes *routes);

/* Starts a round within @delay_ns, if the fabric is no longer what was last routed. */
void routes_request(struct routes *routes, uint64_t delay_ns);
/* The same if the reason shows in the touched nodes, so that the graph may be patched. */
void routes_request_for_touched(struct routes *routes, uint64_t delay_ns);
/* The same for a fault, more of which may be about to show. */
void routes_request_repair(struct routes *routes);

/* Starts one for the jobs, unless a round is under way. Ask again when that has ended. */
void routes_request_placement(struct routes *routes);

/* Starts one if a switch refused its part of the last. */
void routes_retry(struct routes *routes);

/* Something that the round may be waiting for has happened. */
void routes_poke(struct routes *routes);

/* Whether the last round left out no write that a switch was due. */
bool routes_are_whole(const struct routes *routes);

/* The round goes on when nothing is pending. Take back what you add, also if the work fails. */
void routes_add_pending(struct routes *routes, int change);

/* computation.c */
void computation_init(struct routes *routes);
/* Once the tables are read. It ends by starting the rollout, or by finishing the round. */
void computation_start(struct routes *routes);
void computation_cancel(struct routes *routes);
/*
 * New tables with what the switches of @graph are known to hold, or NULL if all are blank. They
 * borrow LFTs from the published routing, which must outlast them.
 */
struct route_tables *routes_copy_installed(const struct routes *routes,
					   const struct route_graph *graph);

/* graph.c: the graph to route; or, unless @without is NULL, what that failure would leave. */
struct route_graph *routes_graph_build(const struct routes *routes, const struct port *without);

/* A graph's top_lid is at least this. */
unsigned routes_highest_lid_forwarded(const struct routes *routes);

/*
 * Whether a new graph is sure to have this switch and its cables as the round's does; and this end
 * port, both with its cable and without.
 */
bool routes_graph_has_switch(const struct routes *routes, const struct node *node);
bool routes_graph_has_end(const struct routes *routes, const struct port *port);

/*
 * Takes the cables that this switch has lost out of @graph, which has the round's switches and end
 * ports. Returns false if anything else may have changed there.
 */
bool routes_graph_follow_switch(const struct routes *routes, struct route_graph *graph,
				const struct node *node);

/* What the "target" of a request to the master means: a cabled port, or port 0 for a switch. */
struct port *routes_find_target(const struct routes *routes, const json_t *request,
				struct error *err);

/* Whether a port that is not Active is not about to be. */
bool routes_port_is_stuck(const struct port *port);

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
