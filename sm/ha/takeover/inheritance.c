/* Decides whether an old model may be inherited, and holds it against what discovery finds. */
#include "sm/ha/takeover/inheritance.h"

#include "db/load.h"
#include "sm/config/partitions.h"
#include "sm/ha/replication/known.h"
#include "sm/ha/replication/replica.h"
#include "sm/ha/role.h"
#include "sm/ha/takeover/announcement.h"
#include "sm/ha/takeover/takeover.h"
#include "sm/sa/sa.h"
#include "sm/unicast/table.h"
#include "util/alloc.h"

struct loading {
	struct inheritance *inheritance; /* for the loop alone */
	char *path;
	struct fabric *fabric;
};

struct inheritance {
	struct ha *ha;
	struct announcement *announcement;
	struct job *job;
	unsigned own_lid, old_sm_lid;
	bool has_started; /* so it is too late for the stored model */
};

static bool is_policy_settled(const struct ha *ha)
{
	const struct policy *policy = keeper_latest(ha->keeper);

	return policy && policy == keeper_in_force(ha->keeper) &&
	       policy == keeper_effective(ha->keeper) && !keeper_doubt(ha->keeper) &&
	       !keeper_is_catching_up(ha->keeper) && known_latest_is_applied(ha) &&
	       !policy->settings->partitions->is_found &&
	       !route_policy_may_use_vls(core_route_policy(ha->core));
}

static bool has_rival(const struct ha *ha)
{
	struct ballot ballot = peers_ballot(ha->peers);
	const struct remote_sm *successor = election_successor(&ballot);

	return election_master(&ballot) ||
	       (successor && election_outranks(&successor->info, &ballot.self));
}

static const struct lid_assignment *find_predecessor(const struct ha *ha)
{
	return lid_table_find(subnet_lids(ha->subnet), takeover_followed(ha->takeover));
}

bool inheritance_is_ready(const struct inheritance *inheritance)
{
	const struct ha *ha = inheritance->ha;

	return !inheritance->announcement && !sa_inherited(ha->sa) &&
	       subnet_is_explored(ha->subnet) && !subnet_is_invalid(ha->subnet) &&
	       !subnet_is_alone(ha->subnet) && !ha->unsteady_until &&
	       !peers_have_stranger(ha->peers) && is_policy_settled(ha) &&
	       replica_status(ha->replica).age_ms < WEFT_PATIENCE / NS_PER_MS &&
	       find_predecessor(ha) &&
	       sa_confirm_inherited(ha->subnet, subnet_fabric(ha->subnet)->sm_port);
}

/* A model that lacks the newest cables may lack the one way that is left to the master. */
static bool is_surely_cut_off(const struct ha *ha, const struct lid_record *master)
{
	const struct node *leaf = fabric_find_node(subnet_fabric(ha->subnet), master->switch_guid);

	return !ha->outdated || (leaf && master->switch_port <= leaf->num_ports &&
				 leaf->ports[master->switch_port].info.state == PORT_DOWN);
}

static void on_confirmed(void *arg)
{
	struct inheritance *inheritance = arg;
	struct ha *ha = inheritance->ha;

	known_note_managing(ha);
	role_enter(ha, ROLE_MASTER_ELECT, NULL, "no other subnet manager has a better claim");
	if (!subnet_is_invalid(ha->subnet))
		sa_inherit(ha->sa, fabric_copy(subnet_fabric(ha->subnet)));
}

/* No more is written from now on, and the announcement goes with the model. */
static void on_announced(void *arg)
{
	const struct inheritance *inheritance = arg;

	subnet_invalidate(inheritance->ha->subnet, NULL);
}

bool inheritance_claim(struct inheritance *inheritance)
{
	struct ha *ha = inheritance->ha;
	struct announcement_terms terms = { .confirmed = on_confirmed,
					    .ended = on_announced,
					    .arg = inheritance };
	const struct lid_record *master;
	const struct port *port;

	if (!inheritance_is_ready(inheritance) || has_rival(ha))
		return false;
	master = &find_predecessor(ha)->record;
	port = fabric_find_port(subnet_fabric(ha->subnet), master->port_guid);
	/* After a handover there is no question of whether it has gone. */
	if (core_self(ha->core)->state != SM_MASTER) {
		if (port && (port->peer || !port->num))
			terms.must_be_vacant = port->guid;
		else if (!is_surely_cut_off(ha, master))
			return false;
	}
	inheritance->own_lid = subnet_fabric(ha->subnet)->sm_port->info.lid;
	inheritance->old_sm_lid = terms.old_sm_lid = master->lid;
	inheritance->announcement = announcement_start(ha, &terms);
	return true;
}

bool inheritance_is_announcing(const struct inheritance *inheritance)
{
	return inheritance->announcement;
}

static void load(void *arg)
{
	struct loading *loading = arg;
	struct error unused;

	loading->fabric = fabric_load(loading->path, &unused);
	if (!loading->fabric)
		return;
	/* That is not stored. Without it, a path could get an SL that the QoS tables discard. */
	for_each_node(node, loading->fabric)
		for_each_port(port, node)
			port->info.capabilities |= CAP_SL_MAPPING;
}

static void free_loading(void *arg)
{
	struct loading *loading = arg;

	if (loading->fabric)
		fabric_destroy(loading->fabric);
	free(loading->path);
	free(loading);
}

static void stop_loading(struct inheritance *inheritance)
{
	if (inheritance->job)
		job_abandon(inheritance->job, free_loading);
	inheritance->job = NULL;
}

static void on_loaded(void *arg)
{
	struct loading *loading = arg;
	struct ha *ha = loading->inheritance->ha;
	const struct port *stored = loading->fabric ? loading->fabric->sm_port : NULL;

	loading->inheritance->job = NULL;
	if (stored && stored->guid == core_self(ha->core)->guid && is_policy_settled(ha)) {
		sa_inherit(ha->sa, loading->fabric);
		loading->fabric = NULL;
	}
	free_loading(loading);
}

/* Any other master that had been in reach would have written to our port. */
static void resume(struct inheritance *inheritance, const struct port *sm_port)
{
	struct ha *ha = inheritance->ha;
	struct loading *loading;

	inheritance->has_started = true;
	if (core_role(ha->core) != ROLE_DISCOVERING || !known_has_managed(ha) ||
	    !is_policy_settled(ha) || ha->core->config->reassign_lids ||
	    !port_carries_traffic(sm_port) || sm_port->info.sm_lid != sm_port->info.lid ||
	    sm_port->info.gid_prefix != ha->core->policy->subnet_prefix)
		return;
	inheritance->own_lid = inheritance->old_sm_lid = sm_port->info.lid;
	loading = xmalloc(sizeof(*loading));
	*loading = (struct loading){ inheritance, xstrdup(store_path(ha->core->store)), NULL };
	inheritance->job = job_start(ha->core->loop, load, on_loaded, loading);
}

/* Whether a node that has just been read shows the work of a master that we do not know of. */
static bool shows_other_master(const struct inheritance *inheritance, const struct node *node)
{
	for_each_port(port, node) {
		const struct lid_assignment *assignment;

		if (!is_end_port(port) || (port->num && !port->peer) || !port->info.sm_lid ||
		    !port_carries_traffic(port))
			continue;
		assignment = lid_table_find(subnet_lids(inheritance->ha->subnet), port->guid);
		if ((assignment && assignment->record.lid != port->info.lid) ||
		    (port->info.sm_lid != inheritance->own_lid &&
		     port->info.sm_lid != inheritance->old_sm_lid))
			return true;
	}
	return node_is_switch(node) && table_has_foreign_top(node);
}

static void give_up(struct inheritance *inheritance)
{
	stop_loading(inheritance);
	sa_disinherit(inheritance->ha->sa);
	if (inheritance->announcement)
		on_announced(inheritance);
}

static bool is_under_way(const struct inheritance *inheritance)
{
	return inheritance->job || inheritance->announcement || sa_inherited(inheritance->ha->sa);
}

void inheritance_review(struct inheritance *inheritance)
{
	const struct ha *ha = inheritance->ha;
	enum role role = core_role(ha->core);

	if (!is_under_way(inheritance))
		return;
	if ((role != ROLE_DISCOVERING && role != ROLE_MASTER_ELECT && role != ROLE_MASTER) ||
	    ha->stalled || !is_policy_settled(ha) || has_rival(ha) ||
	    (inheritance->announcement && peers_have_stranger(ha->peers)) ||
	    (subnet_is_explored(ha->subnet) && subnet_is_alone(ha->subnet)))
		give_up(inheritance);
}

static void on_change(void *self, const struct change *change)
{
	struct inheritance *inheritance = self;

	if (change->kind == CHANGE_NODE_READ) {
		const struct port *sm_port = subnet_fabric(inheritance->ha->subnet)->sm_port;

		if (!inheritance->has_started && change->node == sm_port->node)
			resume(inheritance, sm_port);
		if (is_under_way(inheritance) && shows_other_master(inheritance, change->node))
			give_up(inheritance);
	} else if (change->kind == CHANGE_MODEL_DROPPED) {
		announcement_free(inheritance->announcement);
		inheritance->announcement = NULL;
	} else if (change->kind == CHANGE_LIDS_ASSIGNED) {
		stop_loading(inheritance);
	}
}

static bool is_busy(void *inheritance)
{
	return inheritance_is_announcing(inheritance);
}

struct inheritance *inheritance_create(struct ha *ha)
{
	static const struct subsystem subsystem = { .on_change = on_change, .is_busy = is_busy };
	struct inheritance *inheritance = xcalloc(1, sizeof(*inheritance));

	inheritance->ha = ha;
	core_register(ha->core, &subsystem, inheritance);
	return inheritance;
}

void inheritance_destroy(struct inheritance *inheritance)
{
	stop_loading(inheritance);
	announcement_free(inheritance->announcement);
	free(inheritance);
}
