/*
 * How the election's files see each other.
 *
 *   peers.c     who the other managers are, and whether they live
 *   election.c  who should be master
 *   role.c      acts on that, after each change and on a clock
 *   stall.c     what it does after not having run
 *   handover.c  SMInfo requests, received and sent; the clean stop
 *   replication/ the standby's copy of the master's state, and the exchange of policies
 *   takeover/   what a new master would change, and what it keeps of the live fabric
 *   settings.c  whether a standby is configured as its master is
 *   report.c    weft status and weft priority
 */
#ifndef SM_HA_ROLE_H
#define SM_HA_ROLE_H

#include "sm/ha/peers.h"

/* A master is polled, and asked for changes, this often. */
#define ROLE_TICK (250 * NS_PER_MS)

/* A Weft master answers from a loop that never blocks, so it is not given long. */
#define WEFT_PATIENCE (5 * NS_PER_SEC)

struct ha {
	struct core *core;
	struct subnet *subnet;
	struct keeper *keeper;
	struct routes *routes;
	struct sa *sa;
	struct peers *peers;
	struct replica *replica;
	struct exchange *exchange;
	struct event_log *events;
	struct preview *preview;
	struct takeover *takeover;
	struct inheritance *inheritance;
	struct settings *settings;
	struct handover *handover;
	struct smp_queue *own_port;
	struct timer tick;
	uint64_t last_tick;		/* when it last ran as far as stall_check() is concerned */
	uint64_t ticked_at, late_since; /* of the ticks that have come late in a row */
	unsigned late_ticks;
	uint64_t stalled_at;	 /* the end of the last long stall */
	uint64_t unsteady_until; /* it keeps stalling; 0 if not */
	uint64_t retries_seen;	 /* of SMPs, when the local port was last checked for them */
	uint64_t vacant_since;	 /* when a standby last knew of a master */
	uint64_t discovered_at;
	uint64_t claimed, next_claim; /* the GUID of a master that should hand over to us */
	uint64_t configured_priority;
	bool vacant, overdue;
	bool asked_all;	       /* the peers, since this discovery became whole */
	bool overwritten;      /* another manager may have written since this discovery began */
	bool checked_own_port; /* for such writes, once this discovery was whole */
	bool sought_stranger;  /* by a discovery, since it last was standby or managed the subnet */
	bool outdated;	       /* the master has said that the fabric changed */
	bool holds_back;       /* it outranks a master that it must not displace unasked */
	bool stalled;	       /* it was frozen, and has not yet seen who is master */
	bool checking_port;    /* its own, after a short stall; writes wait */
	bool has_no_relief; /* in this vacancy, so it stands for election though it is unsteady */
};

/* role.c */
/* The one way to change the role. If the state in SMInfo changes too, an event gives the reason. */
void role_enter(struct ha *ha, enum role role, const struct peer *cause, const char *format, ...)
	PRINTF_LIKE(4, 5);
/* The role that a manager in @state has before it may write. */
enum role role_for_state(enum sm_state state);
void role_set_priority(struct ha *ha, unsigned priority);

/* stall.c */
void stall_note_tick(struct ha *ha);
/* Sets ballot->yields. */
void stall_fill_ballot(struct ha *ha, struct ballot *ballot);
/* A manager that yields says that it is not active, so that no other waits for it. */
struct sm_info stall_self_for_others(struct ha *ha);
enum smp_permission stall_guard_write(void *arg);

/* handover.c */
struct handover *handover_create(struct ha *ha);
void handover_destroy(struct handover *handover);
/* Tells @target that it is master now. Call it while we still are. */
void handover_give(struct handover *handover, struct peer *target);
/* Whether we have handed over to @guid, and it has not acknowledged that yet. */
bool handover_is_target(const struct handover *handover, uint64_t guid);
/* The handover target is reading our state, so a clean stop waits for it a little longer. */
void handover_note_progress(struct handover *handover);
/* Sends the Acknowledge that is owed, if any, once we have the old master's state. */
void handover_acknowledge(struct handover *handover);
/* An election has been held, so a poll that waited for it can be answered. */
void handover_note_decision(struct handover *handover);
/* Tells a lesser master, by trap 144, that it should look at our priority. */
void handover_claim(struct handover *handover, const struct peer *master);

/* settings.c */
struct settings *settings_create(struct ha *ha);
/* The configuration has new values. */
void settings_note_reload(struct ha *ha);
/* Where we differ from the master whose settings were last imported, such as "max_op_vls"; or "".
 */
const char *config_differences(const struct ha *ha);

/* report.c */
void role_describe(void *arg, json_t *status);
extern const struct control_command role_commands[];

#endif
