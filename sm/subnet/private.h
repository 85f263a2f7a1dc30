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
	struct vports *vports;
	struct watch *watch; /* of an observer */
	struct touch_log touches;
	enum role touched_role; /* when that was last read */
	struct timer tick;
	uint64_t next_sweep, sweep_interval;
	unsigned lid_floor, lid_limit; /* see struct lid_rules */
	struct guid_map master_lids;   /* what ports named before our first write, as keys */
	uint64_t addressing;	       /* a digest of the prefix and LMC in force */
	uint32_t assignments;
	uint64_t manage_cursor;
	uint64_t all_managed_cursor; /* no node that was touched before it is new */
	struct node_sum table_sizes; /* a digest of those of the managed switches */
	bool is_limit_tight;	     /* a table is too small, or may be once its switch is idle */
	bool explored, up, invalid;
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
/* Discovery has nothing left to do, and nor may vports.c. @arg is the subnet. */
void observe_idle(void *arg);
/* Tells the node's LID assignments its present name. */
void observe_name(const struct node *node);

/* manage.c: the port has lost its cable, or the node is leaving the model. */
void manage_release_port(struct subnet *subnet, struct port *port);
void manage_release_node(struct subnet *subnet, struct node *node);

/* lid_records.c: loads the stored reservations, and has them replicated. */
void lid_records_load(struct subnet *subnet);

/* Dates the departure of each port that has a LID record, and is not in the model. */
void lid_records_date_absences(struct subnet *subnet);

/* watch.c: an observer's sweeps, and its events for what appears. */
struct watch *watch_create(struct subnet *subnet);
void watch_destroy(struct watch *watch);

/* vports.c */
void vports_start(struct subnet *subnet);
void vports_stop(struct subnet *subnet);
/* Whether some that may be in use, and are to be managed, are still being read. */
bool vports_are_awaited(const struct subnet *subnet);
/* The port has lost its cable, or is leaving the model. */
void vports_forget_port(struct subnet *subnet, struct port *port);
/* This physical port is about to get a LID, so no virtual one may have its GUID. */
void vports_yield_guid(struct subnet *subnet, const struct port *port);
bool vport_wants_lid(struct subnet *subnet, struct port *vport);
/* Starts managing those of its virtual ports that have, or share, a LID assignment. */
void vports_manage(struct subnet *subnet, struct port *physical);

/* problems.c */
void subnet_find_problems(void *self, struct problem_search *search);

#endif
