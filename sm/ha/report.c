/* What weft status says about the election and the copy, and weft priority's request. */
#include "sm/ha/role.h"

#include "sm/ha/replication/replica.h"
#include "sm/ha/takeover/preview.h"
#include "util/json.h"

/* An older copy is worth a warning. That of a master other than Weft is renewed less often. */
#define COPY_STALE_MS	      10000
#define FOREIGN_COPY_STALE_MS 120000

static const char *why_ignored(const struct peer *peer)
{
	if (!peers_allow(peer->ha->peers, peer->info.guid) && !core_is_observer(peer->ha->core))
		return "it is not in allowed_sm_guids";
	return peer->trust == PEER_OTHER_KEY ? "its sm_key is not ours" : NULL;
}

static json_t *copy_json(const struct replica_status *copy)
{
	return json_pack("{s:o, s:o}", "age_ms",
			 copy->age_ms == COPY_NONE ? json_null() : json_integer(copy->age_ms),
			 "configuration_differs",
			 json_line(copy->differences[0] ? copy->differences : NULL));
}

static json_t *describe_peer(struct peer *peer, json_t *status)
{
	bool answering = peer->presence == PEER_ANSWERING;
	struct replica_status copy;
	bool copies = replica_status_of(peer, &copy);

	peer_locate(peer);
	if (peer->presence == PEER_LOST) {
		status_warn(
			status,
			"the subnet manager on %s does not answer; check that it is not stuck, and that both have the same m_key",
			peer_label(peer).text);
	}
	if (answering && peer->stamp.is_present && !peer->stamp.is_signed)
		status_warn(
			status,
			"the policy of the weftd on %s is ignored, because it has another m_key",
			peer_label(peer).text);
	if (copies && copy.differences[0]) {
		status_warn(status, "the standby on %s is configured differently: %s",
			    peer_label(peer).text, copy.differences);
	}
	return json_pack("{s:o, s:o, s:i, s:i, s:s, s:b, s:b, s:s?, s:o}", "name",
			 json_line(peer->name), "guid", json_guid(peer->info.guid), "lid",
			 peer->lid, "priority", peer->info.priority, "state",
			 sm_state_name(peer->info.state), "answering", answering, "weft",
			 peer->is_weft, "ignored", why_ignored(peer), "copy",
			 copies ? copy_json(&copy) : json_null());
}

/* The best of those that could be master instead. */
static const struct sm_info *runner_up(const struct ballot *ballot, const struct sm_info *master)
{
	const struct sm_info *best = NULL;

	for (size_t i = 0; i <= ballot->num_remote_sms; i++) {
		const struct sm_info *other =
			i < ballot->num_remote_sms ? &ballot->remote_sms[i].info : &ballot->self;

		if (other->guid != master->guid && other->state != SM_NOT_ACTIVE &&
		    (!best || election_outranks(other, best)))
			best = other;
	}
	return best;
}

static json_t *reason_json(const struct ha *ha, const struct sm_info *master,
			   const struct sm_info *next)
{
	if (!next)
		return json_string("no other subnet manager takes part");
	if (election_outranks(next, master) && next->guid == core_self(ha->core)->guid)
		return json_string("this weftd outranks it, but has not taken over");
	if (election_outranks(next, master))
		return json_sprintf("the manager on 0x%016" PRIx64
				    " outranks it, but has not taken over",
				    next->guid);
	if (master->priority > next->priority)
		return json_sprintf("its priority, %u, is the highest; the next is %u",
				    master->priority, next->priority);
	return json_sprintf("it has the lowest GUID of those with priority %u", master->priority);
}

const char *ha_master_name(struct ha *ha)
{
	struct ballot ballot = peers_ballot(ha->peers);
	const struct peer *peer = peers_find_remote_sm(ha->peers, election_master(&ballot));

	return peer ? peer->name : NULL;
}

static json_t *master_json(struct ha *ha)
{
	struct ballot ballot = peers_ballot(ha->peers);
	const struct peer *peer = peers_find_remote_sm(ha->peers, election_master(&ballot));
	const struct port *sm_port = subnet_fabric(ha->subnet)->sm_port;
	const char *name = sm_port ? sm_port->node->name : "";
	const struct sm_info *master = &ballot.self;

	if (core_self(ha->core)->state != SM_MASTER && !peer)
		return json_null();
	if (core_self(ha->core)->state != SM_MASTER) {
		master = &peer->info;
		name = peer->name;
	}
	return json_pack("{s:o, s:o, s:o}", "name", json_line(name), "guid",
			 json_guid(master->guid), "reason",
			 reason_json(ha, master, runner_up(&ballot, master)));
}

static json_t *describe_own_copy(struct ha *ha, json_t *status)
{
	const struct peer *master = replica_master(ha->replica);
	struct replica_status copy = replica_status(ha->replica);
	const char *trouble = replica_trouble(ha->replica);

	if (!master)
		return json_null();
	if (trouble || (copy.age_ms > (master->is_weft ? COPY_STALE_MS : FOREIGN_COPY_STALE_MS) &&
			!replica_is_warming(ha->replica))) {
		status_warn(status,
			    "the copy of the master's state is not complete and current: %s",
			    trouble ? trouble : "the master cannot be reached by its LID");
	}
	if (replica_m_key_differs(ha->replica)) {
		status_warn(
			status,
			"m_key is not the master's, so a takeover would fail or would change the ports' protection; give both the same");
	}
	return copy_json(&copy);
}

void role_describe(void *arg, json_t *status)
{
	struct ha *ha = arg;
	json_t *others = json_array();

	for_each_peer(peer, ha->peers)
		if (peer->presence != PEER_UNASKED)
			json_array_append_new(others, describe_peer(peer, status));
	json_object_set_new(status, "other_managers", others);
	json_object_set_new(status, "master", master_json(ha));
	json_object_set_new(status, "copy", describe_own_copy(ha, status));
	if (core_self(ha->core)->state == SM_STANDBY && config_differences(ha)[0])
		status_warn(status, "the master is configured differently: %s",
			    config_differences(ha));
	if (ha->unsteady_until)
		status_warn(
			status,
			"this weftd keeps stalling, so it manages the subnet only if no steadier weftd can; check the load on this host");
	for_each_peer(peer, ha->peers) {
		if (!why_ignored(peer) || peer->presence != PEER_ANSWERING)
			continue;
		status_warn(
			status,
			"the subnet manager on %s, which is %s, takes no part in the election: %s. Stop it, or give both the same setting",
			peer_label(peer).text, sm_state_name(peer->info.state), why_ignored(peer));
	}
}

static json_t *set_priority(void *arg, const json_t *request, struct error *err)
{
	struct ha *ha = arg;
	const json_t *value = json_object_get(request, "priority");
	json_int_t priority = json_integer_value(value);
	unsigned previous = core_self(ha->core)->priority;

	if (!json_is_integer(value) || priority < 0 || priority > SM_PRIORITY_MAX) {
		error_format(err, "the priority must be a number from 0 to %d", SM_PRIORITY_MAX);
		return NULL;
	}
	if (core_role(ha->core) == ROLE_LEAVING || core_is_observer(ha->core)) {
		error_format(err, "this weftd is %s",
			     core_is_observer(ha->core) ?
				     "an observer, which takes no part in the election" :
				     "stopping");
		return NULL;
	}
	preview_consent(ha->preview);
	role_set_priority(ha, priority);
	return json_pack("{s:i, s:i}", "priority", core_self(ha->core)->priority, "previous",
			 previous);
}

const struct control_command role_commands[] = {
	{ .name = "priority", .changes = true, .run = set_priority },
	{ 0 },
};
