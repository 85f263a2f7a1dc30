/* What the files of this folder share. */
#ifndef SM_SUBNET_PRIVATE_H
#define SM_SUBNET_PRIVATE_H

#include "sm/subnet/subnet.h"
#include "util/touch_log.h"

struct subnet {
	struct core *core;
	struct discovery *discovery;
	struct fabric *fabric; /* the discovery's */
	struct lid_table *lids;
	struct keys *keys;
	struct resets *resets;
	struct watch *watch; /* of an observer */
	struct touch_log touches;
	enum role touched_role; /* when that was last read */
	struct timer tick;
	uint64_t next_sweep, sweep_interval;
	unsigned lid_floor, lid_limit; /* see struct lid_rules */
	uint64_t addressing;	       /* a digest of the prefix and LMC in force */
	uint32_t assignments;
	uint64_t manage_cursor;
	uint64_t all_managed_cursor; /* no node that was touched before it is new */
	struct node_sum table_sizes; /* a digest of those of the managed switches */
	bool is_limit_tight;	     /* a table is too small, or may be once its switch is idle */
	bool explored, up, invalid, stray_writes;
	bool owns_sm_port;  /* the local port has been seen to name us as its master */
	bool reassign_lids; /* at the next assignment */
	uint64_t traps, stray_traps;
	unsigned stray_lid; /* the last that was logged */
	struct log_limit trap_limit, stray_limit;
};

/* touched.c */
void touched_note_change(struct subnet *subnet, const struct change *change);

/* observe.c */
extern const struct discovery_hooks observe_hooks;
/* Tells the node's LID assignments its present name. */
void observe_name(const struct node *node);

/* manage.c: the port has lost its cable, or the node is leaving the model. */
void manage_release_port(struct port *port);
void manage_release_node(struct node *node);

/* lid_records.c: loads the stored reservations, and has them replicated. */
void lid_records_load(struct subnet *subnet);

/* Dates the departure of each port that has a LID record, and is not in the model. */
void lid_records_date_absences(struct subnet *subnet);

/* watch.c: an observer's sweeps, and its events for what appears. */
struct watch *watch_create(struct subnet *subnet);
void watch_destroy(struct watch *watch);

/* problems.c */
void subnet_find_problems(void *self, struct problem_search *search);

#endif
