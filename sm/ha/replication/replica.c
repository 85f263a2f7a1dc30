/* Copies in rounds, one at a time, and knows how old the copy is. */
#include "sm/ha/replication/private.h"

#include <stdarg.h>

#include "sm/ha/replication/protocol.h"
#include "sm/ha/role.h"
#include "sm/sa/sa.h"
#include "sm/subnet/keys.h"
#include "util/alloc.h"

/* Without progress. A master that has just started needs a while before its SA answers. */
#define WARMING_PATIENCE   (10 * NS_PER_SEC)
#define FINISHING_PATIENCE (500 * NS_PER_MS)

static void cancel_round(struct replica *replica)
{
	fetch_cancel(replica->fetch);
	replication_query_cancel(replica->query);
	replica->busy = false;
	replica->next_round = 0;
}

static void stop_waiting(void *arg)
{
	struct replica *replica = arg;

	timer_stop(&replica->give_up);
	if (replica->finishing) {
		replica->finishing = false;
		replica_follow(replica, NULL);
	}
	core_post(replica->ha->core, CHANGE_ROUND_DUE);
}

static void on_give_up(void *arg)
{
	const struct replica *replica = arg;

	if (replica->finishing)
		log_warning("the old master did not send its last state; going on with the copy");
	stop_waiting(arg);
}

/* Both ports say so once the master has set them up. Until then a LID may be someone else's. */
static bool can_reach_master(struct replica *replica)
{
	struct ha *ha = replica->ha;
	const struct port *sm_port = subnet_fabric(ha->subnet)->sm_port,
			  *port = peer_locate(replica->master);

	if (replica->master == &replica->unseen && sm_port) {
		replica->sl = sm_port->info.sm_sl;
		replica->unseen.lid = sm_port->info.sm_lid;
		return sm_port->info.state == PORT_ACTIVE && lid_is_unicast(sm_port->info.sm_lid) &&
		       sm_port->info.sm_lid != sm_port->info.lid;
	}
	if (!subnet_is_explored(ha->subnet) || subnet_is_alone(ha->subnet) || !sm_port || !port)
		return false;
	replica->sl = sm_port->info.sm_sl;
	if (replica->master->lid && replica->master->lid == sm_port->info.sm_lid &&
	    (!sm_port->num || sm_port->info.state == PORT_ACTIVE))
		return true;
	discovery_poll(sm_port->node, POLL_SELF);
	discovery_poll(port->node, POLL_SELF);
	return false;
}

static void begin_round(struct replica *replica)
{
	replica->busy = true;
	replica->round_began = loop_now(replica->ha->core->loop);
	if (replica->recognised)
		fetch_start(replica->fetch);
	else
		replication_query_start(replica->query);
}

void replica_tick(struct replica *replica)
{
	const struct peer *master = replica->master;

	if (!master || replica->busy || loop_now(replica->ha->core->loop) < replica->next_round)
		return;
	if (replica->finishing ||
	    (master->presence == PEER_ANSWERING && master->info.state == SM_MASTER &&
	     (replica->recognised || can_reach_master(replica))))
		begin_round(replica);
}

static void follow(struct replica *replica, struct peer *master)
{
	if (master == replica->master)
		return;
	cancel_round(replica);
	timer_stop(&replica->give_up);
	replica->master = master;
	replica->recognised = replica->finishing = false;
	replica->trouble.text[0] = '\0';
	if (master)
		replica_hurry(replica);
}

void replica_follow(struct replica *replica, struct peer *master)
{
	follow(replica, master && master->trust == PEER_TRUSTED ? master : NULL);
}

void replica_ask_for_cables(struct replica *replica)
{
	follow(replica, &replica->unseen);
}

const struct peer *replica_master(const struct replica *replica)
{
	return replica->master == &replica->unseen ? NULL : replica->master;
}

void replica_hurry(struct replica *replica)
{
	if (!replica->master || replica->finishing)
		return;
	replica->hurried_at = loop_now(replica->ha->core->loop);
	replica->next_round = 0;
	timer_start(&replica->give_up, WARMING_PATIENCE);
	replica_tick(replica);
}

bool replica_has_copy(const struct replica *replica)
{
	return replica->has_copy;
}

bool replica_is_warming(const struct replica *replica)
{
	return timer_pending(&replica->give_up) && !replica->finishing;
}

void replica_finish(struct replica *replica, struct peer *old_master)
{
	replica_follow(replica, NULL);
	if (!old_master || !old_master->is_weft)
		return;
	replica->master = old_master;
	replica->recognised = replica->finishing = true;
	replica->hurried_at = loop_now(replica->ha->core->loop);
	timer_start(&replica->give_up, FINISHING_PATIENCE);
	begin_round(replica);
}

bool replica_is_finishing(const struct replica *replica)
{
	return replica->finishing;
}

void replica_progressed(struct replica *replica)
{
	if (timer_pending(&replica->give_up))
		timer_start(&replica->give_up,
			    replica->finishing ? FINISHING_PATIENCE : WARMING_PATIENCE);
}

void replica_copied(struct replica *replica, uint64_t age_ns, uint64_t pause_ns)
{
	if (replica->master == &replica->unseen) {
		replica->busy = false;
		replica->next_round = loop_now(replica->ha->core->loop) + WARMING_PATIENCE;
		subnet_invalidate(replica->ha->subnet, "the master has sent the list of cables");
		return;
	}
	if (!replica->has_copy)
		journal(replica->ha->core, LOG_INFO, "copied", NULL, NULL,
			"this manager now has a copy of the state of %s",
			peer_label(replica->master).text);
	replication_server_forget_snapshot(replica->server);
	replica->busy = false;
	replica->has_copy = true;
	replica->trouble.text[0] = '\0';
	replica->copied_at = replica->round_began - MIN(age_ns, replica->round_began);
	if (replica->round_began < replica->hurried_at)
		return;
	replica->next_round = loop_now(replica->ha->core->loop) + pause_ns;
	if (timer_pending(&replica->give_up))
		stop_waiting(replica);
}

void replica_failed(struct replica *replica, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(replica->trouble.text, sizeof(replica->trouble.text), format, args);
	va_end(args);
	replica->busy = false;
	replica->recognised = replica->finishing;
	/* Nobody is waiting, so there is no need to press a master that is in trouble. */
	if (!timer_pending(&replica->give_up))
		replica->next_round = loop_now(replica->ha->core->loop) + NS_PER_SEC;
}

void replica_recognised(struct replica *replica)
{
	replica->recognised = true;
	begin_round(replica);
}

void replica_forget_peer(struct replica *replica, struct peer *peer)
{
	replication_server_forget_reader(peer);
	if (peer != replica->master)
		return;
	replica_follow(replica, NULL);
	core_post(replica->ha->core, CHANGE_ROUND_DUE);
}

void replica_forget_model(struct replica *replica)
{
	if (replication_query_cancel(replica->query))
		replica->busy = false;
}

void replica_note_writing(struct replica *replica)
{
	if (!replica->advertised)
		sa_offer_service(replica->ha->sa, REPLICATION_SERVICE_ID, REPLICATION_SERVICE_NAME);
	replica->advertised = true;
	snapshot_release(replica->held);
	replica->held = NULL;
	replica->has_copy = false;
	replica->import_trouble.text[0] = '\0';
}

/* No key is copied, but the master has given its own to our port. */
bool replica_m_key_differs(const struct replica *replica)
{
	const struct port *sm_port = subnet_fabric(replica->ha->subnet)->sm_port;

	if (!replica->master || !sm_port || !discovery_knows(sm_port->node) ||
	    !sm_port->info.sm_lid)
		return false;
	return (!sm_port->info.m_key && sm_port->info.m_key_protection) ||
	       sm_port->info.m_key != keys_setting(replica->ha->subnet, sm_port).key;
}

struct replica_status replica_status(const struct replica *replica)
{
	const char *settings = replica->has_copy ? config_differences(replica->ha) : "";
	struct replica_status status = { .age_ms = COPY_NONE };
	bool key_differs = replica_m_key_differs(replica);

	if (replica->has_copy)
		status.age_ms =
			MIN((loop_now(replica->ha->core->loop) - replica->copied_at) / NS_PER_MS,
			    COPY_NONE - 1);
	snprintf(status.differences, sizeof(status.differences), "%s%s%s",
		 key_differs ? "m_key" : "", key_differs && *settings ? ", " : "", settings);
	return status;
}

const char *replica_trouble(const struct replica *replica)
{
	if (replica->trouble.text[0])
		return replica->trouble.text;
	return replica->import_trouble.text[0] ? replica->import_trouble.text : NULL;
}

struct replica *replica_create(struct ha *ha)
{
	struct replica *replica = xcalloc(1, sizeof(*replica));

	replica->ha = ha;
	replica->unseen =
		(struct peer){ .ha = ha, .info.state = SM_MASTER, .presence = PEER_ANSWERING };
	replica->fetch = fetch_create(replica);
	replica->query = replication_query_create(replica);
	replica->server = replication_server_create(ha);
	timer_init(&replica->give_up, ha->core->loop, on_give_up, replica);
	return replica;
}

void replica_destroy(struct replica *replica)
{
	timer_stop(&replica->give_up);
	fetch_destroy(replica->fetch);
	replication_query_destroy(replica->query);
	replication_server_destroy(replica->server);
	snapshot_release(replica->held);
	free(replica);
}
