/*
 * Partitions on ports:
 *
 *   wanted.c      which keys each port is to hold
 *   access.c      when they may be given
 *   pkey_table.c  reads and writes one port's table
 *   pkeys.c       what the SA is told
 *   member_state.c  what those are told who have changed a membership
 *   presumed.c    what it is told before a new master has read the tables
 *   vport_keys.c  what the switch port in front of virtual ports is to hold
 *   vport_probe.c  how their tables are addressed
 */
#ifndef SM_PORTS_PRIVATE_H
#define SM_PORTS_PRIVATE_H

#include "routing/shared.h"
#include "sm/ports/pkey_layout.h"
#include "sm/ports/ports.h"
#include "sm/ports/uneven.h"
#include "sm/subnet/vports.h"
#include "sm/subnet/writer.h"

/* Whether a switch takes one SL-to-VL table for all input ports, as it says that it does. */
enum wildcards {
	WILDCARDS_UNTRIED,
	WILDCARDS_ON_TRIAL,
	WILDCARDS_WORK,
	WILDCARDS_FAIL
};

/* How far vls.c has come with the tables that have this digest. */
struct vl_work {
	uint64_t digest;
	uint16_t item;
	bool must_write, refused;
};

struct managed_port {
	struct pkey_table *pkeys;
	struct vl_work vls;
	uint64_t tolerated;    /* the mismatch that was left after the last good Set */
	bool keeps_mtu_or_vls; /* one of those is part of it */
	struct writer writer;
	enum evenness evenness;
	/* Of a physical port that has virtual ones. */
	struct vport_probe *probe;
	bool vports_skip_armed;
	/* Of a virtual port. */
	bool lacks_room; /* its keys do not all fit into the table of its switch port */
	bool is_just_read, must_be_read;
	struct smp_transaction *transaction;
};

struct ports {
	struct core *core;
	struct subnet *subnet;
	struct access *access;
	struct presumption *presumption; /* NULL unless the SA goes by an inherited model */
	struct port_routing gates;
	const struct routing *routing; /* the latest, or NULL */
	unsigned work;		       /* busy ports and deferred nodes */
	struct uneven *uneven;
};

struct node_ports {
	struct ports *ports;
	enum wildcards wildcards;
	uint64_t trial_began;
	unsigned busy_ports;
	bool deferred;		/* ports_step() waits for a poll of it to end */
	bool may_have_rebooted; /* a port was armed since it was last seen not to have rebooted */
	struct managed_port by_number[];
};

enum access_mode {
	ACCESS_SURVEY, /* the live tables are being read, to choose among the others */
	ACCESS_FILE,   /* as the policy says */
	ACCESS_OPEN,   /* neither the policy nor the fabric has partitions */
	ACCESS_KEPT,   /* as the tables were found, now or by an earlier master */
};

struct access {
	struct ports *ports;
	enum access_mode mode;
	uint64_t digest; /* of the partitions and names in force */
	uint64_t epoch;	 /* grows when what ports are to hold may have changed */
	uint64_t changes;
	/* While this is closed, keys are only taken away. */
	bool gate_closed;
	bool begun;	    /* this discovery has begun to manage nodes */
	bool surveyed;	    /* and has chosen a mode since */
	bool presumes_open; /* the last master found no partitions, nor has this one so far */
	struct timer watch;
	size_t cursor; /* the node that last held the gate */
	struct timer stepping;
	size_t unstepped; /* the nodes below this index wait for ports_step_all() */
	/* When the gate opens, all ports are stepped; or else the end ports that were denied a key.
	 */
	bool steps_all;
	struct guid_map denied;
	uint64_t last_progress;
	uint64_t unread_cursor; /* of the search for live ports whose tables are not read */
	/* Partitions in which a port that does not answer holds more than it should. */
	uint8_t blocked[(PKEY_NUMBER_MASK + 1) / 8];
	bool any_blocked;
	struct guid_map found;		/* port GUID to the key_list that it keeps */
	struct guid_map unconfirmed;	/* those whose links no whole sweep has vouched for */
	bool swept;			/* since the last of them was found */
	size_t unenforced, vls_refused; /* ports, at the last convergence check */
};

/* Made when first needed, for a port with a LID assignment. */
struct pkey_table {
	struct key_list wanted;	 /* of an end port, or of one that faces virtual ports */
	struct key_list counted; /* the same, less what a table is known to lack */
	uint64_t wanted_epoch, counted_epoch, right_epoch, layout_epoch;
	uint64_t clean_epoch; /* it holds nothing that it should not */
	uint64_t name_hash;   /* of the name that wanted was matched against */
	size_t left_out;
	unsigned blocks_known; /* from block 0 on */
	unsigned blocks_to_check, blocks_to_restore;
	unsigned unused_from; /* as of layout_epoch, so that it stands still while blocks are
				 written */
	uint16_t *held;
	unsigned block; /* of the SMP that is under way */
	bool is_being_written;
};

/* Whether a manager has set the port up since it was switched on. */
static inline bool port_is_configured(const struct port *port)
{
	return end_port_of(port)->info.sm_lid || (port->num && port->info.state > PORT_INIT);
}

/* Whether data can pass through it. Port 0 has no link that could keep it out. */
static inline bool port_is_live(const struct port *port)
{
	if (!port->num)
		return port_carries_traffic(port);
	if (port_is_virtual(port))
		return port->info.state >= PORT_ARMED;
	return port->info.state == PORT_ACTIVE ||
	       (port->peer && port->peer->info.state == PORT_ACTIVE);
}

/* Whether it can be set up. */
static inline bool port_is_in_reach(const struct port *port)
{
	return port_assignment(port) &&
	       (!port->num || (port->peer && port_assignment(port->peer))) &&
	       !discovery_is_failing(port->node) && !port_is_given_up(port);
}

/* The switch port that an end port is cabled to, if that is managed; or NULL. */
static inline const struct port *facing_of(const struct port *end)
{
	return end->peer && !is_end_port(end->peer) && port_assignment(end->peer) ? end->peer :
										    NULL;
}

/* Whether that port checks P_Keys in either direction, so that a member needs its key there too. */
static inline bool port_is_filtered(const struct port *end)
{
	const struct port *facing = facing_of(end);

	return facing && (facing->info.enforce_inbound || facing->info.enforce_outbound);
}

/* These need a managed node. */
static inline struct node_ports *node_ports(const struct node *node)
{
	return managed(node)->ports;
}

static inline struct managed_port *managed_port(const struct port *port)
{
	return &node_ports(port->node)->by_number[port->num];
}

static inline struct ports *ports_of(const struct port *port)
{
	return node_ports(port->node)->ports;
}

static inline struct access *access_of(const struct port *port)
{
	return ports_of(port)->access;
}

static inline const struct partitions *access_partitions(const struct access *access)
{
	return access->ports->core->policy->partitions;
}

/* wanted.c */
extern const struct key_list access_full_default;
/* What the policy gives an end port, to be cleared. */
struct key_list access_keys_by_file(const struct port *port, bool is_self);
/* Empties a map whose values are allocated key lists. */
void key_lists_clear(struct guid_map *lists);
/* The virtual ports of this one have changed, and so may what its switch port is to hold. */
void access_note_vports(struct port *physical);
void access_note_link_down(struct access *access, const struct port *port);
void access_note_sweep(struct access *access);
/* Whether its table is made to hold what is wanted and nothing else. */
bool access_rules_port(const struct port *port);
/* NULL while that depends on a table that is not yet read. */
const struct key_list *access_wanted(const struct port *port);
/* Whether it is this manager's port, or the switch port in front of that. */
bool port_serves_manager(const struct port *port);
/* Whether its table, as far as it is read, is evidence that the fabric has partitions. */
bool port_shows_partitions(const struct port *port);
/* What an end port and its switch port are to hold is worked out anew. */
void access_forget_wanted(struct port *end);
/* These drop the keys that one port was found with, and those of all. */
void access_forget_port(struct access *access, uint64_t guid);
void access_forget_found(struct access *access);

/* access.c */
struct access *access_create(struct ports *ports);
void access_destroy(struct access *access);
void access_forget(struct access *access);
void access_note_new_nodes(struct access *access);
void access_note_reload(struct access *access);
void access_note_tenants(struct access *access, const struct subnet_settings *old);
/* The port lacks a key that it may not be given yet. */
void access_note_denial(const struct port *port);
void access_note_name(struct node *node);
/* Blocks of the port's table have been read or written. */
void access_note_table(const struct port *port);
bool access_may_grant(const struct port *port, uint16_t key);
/* Whether that is so for every port and key. */
bool access_grants_all(const struct access *access);
/* Whether grants in this partition wait for a port that does not answer. */
bool access_is_blocked(const struct access *access, uint16_t key);

/* presumed.c: NULL unless the keys of this end port are presumed. */
const struct key_list *presumed_keys(const struct port *end);

/* pkey_table.c */
struct pkey_table *pkey_table_of(const struct port *port);
/* The entries of held that are known. */
unsigned pkey_table_size(const struct port *port);
bool pkey_table_is_read(const struct port *port);
bool pkey_table_is_right(const struct port *port);
/* Whether the entries that are known cover @key. */
bool pkey_table_holds(const struct port *port, uint16_t key);
/* Whether its switch port checks P_Keys in both directions, by a table that is known. */
bool pkey_table_guards(const struct port *end);
/* Returns whether it sent an SMP. */
bool pkey_table_step(struct port *port);
/* The port may have lost its table. */
void pkey_table_invalidate(struct port *port);
/* The blocks in use are to be read again. */
void pkey_table_check(struct port *port);
void pkey_table_free(struct pkey_table *table);
/* The ENFORCE_ bits that a switch port is to have now. */
unsigned pkey_table_enforcement(const struct port *port);

/* vport.c, for a virtual port that is managed */
void vport_begin(struct ports *ports, struct port *vport);
void vport_end(struct port *vport);
void vport_step(struct port *vport);
/* Asks whether the function is still the same, unless it has just answered. Returns whether it did.
 */
bool vport_confirm(struct port *vport);
bool vport_is_as_intended(const struct port *vport);
void vports_find_problems(struct problem_search *search, const struct port *physical);

/*
 * vport_keys.c: adds to @all the keys of the virtual ports that @facing has room for. Returns false
 * if that may change when more has been read.
 */
bool vport_keys_add(const struct port *facing, struct key_list *all);

/* vport_probe.c */
/* Returns whether the table of this virtual port must not be used yet. */
bool vport_probe_step(const struct port *vport);
/* Once it may. */
uint32_t vport_pkey_modifier(const struct port *vport, unsigned block);
bool vport_probe_is_undecided(const struct port *physical);
/* Has its tables probed again. */
void vport_probe_doubt(const struct port *physical);
void vport_probe_free(struct vport_probe *probe);

/* vls.c */
bool vls_await_routing(const struct ports *ports);
/* Whether routes depend on a mapping of their own. */
bool vls_are_routed(const struct ports *ports);
bool vls_are_right(const struct port *port);
/* Returns whether it sent an SMP, or waits to. */
bool vls_step(struct port *port);
unsigned vls_high_limit(const struct port *port);

/* ports.c */
/* A poll of the node has ended, or failed. */
void ports_resume(struct node *node, bool changed);
void ports_suspend(struct node *node);
/* Forgets what was written to the port. */
void ports_invalidate(struct port *port);
/* Forgets all about it, but that an SMP may still be under way. */
void ports_release(struct port *port);
/* Tries again what devices have refused. */
void ports_reset_retries(struct ports *ports);
bool port_is_as_intended(const struct port *port);
/* If that is much work, later callbacks go on with it. */
void ports_step_all(struct ports *ports);
void ports_step_more(void *arg);
/*
 * A port has one SMP under way at a time; its callback begins with port_take_reply(), which says
 * whether there is data, and ends with port_go_on().
 */
void port_send(struct port *port, struct smp_request *request);
bool port_take_reply(struct port *port, const struct smp_request *request,
		     const struct smp_reply *reply);
/* The device reported success, but does not hold what it was sent. */
void port_note_refusal(struct port *port, uint16_t attribute);
void port_go_on(struct port *port);

#endif
