/* Compares three values of each setting and membership: the base's, our latest, and the port's. */
#include "sm/ha/takeover/missed.h"

#include "sm/ha/role.h"
#include "sm/policy/archive.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"
#include "util/state_dir.h"

#define NOTE_SUSPECT "suspect"

struct missed {
	struct policy *latest, *base; /* the base is NULL if it is not known */
	uint64_t base_generation;
	unsigned sm_lid; /* of the suspect */
	char *state_dir;
	bool is_healing;
};

static bool manages_a_part(const struct ha *ha)
{
	return managed(subnet_fabric(ha->subnet)->sm_port->node);
}

/* The master that has set up some ports. */
struct last_master {
	unsigned lid;
	uint64_t guid;	/* 0 if it is not known */
	bool is_cabled; /* or else the GUID is that of a LID record */
	int64_t base;	/* -1 if there is no doubt about what it has written */
};

/* Two parts of a subnet may have given out the same LID, so it looks in the new one. */
static struct last_master identify(const struct subnet *subnet, unsigned lid)
{
	const struct lid_assignment *assignment = lid_table_owner(subnet_lids(subnet), lid);

	for_each_node(node, subnet_fabric(subnet))
		for_each_port(port, node)
			if (!managed(node) && is_end_port(port) && port->info.lid == lid)
				return (struct last_master){ lid, port->guid, true, -1 };
	return (struct last_master){ lid, assignment ? assignment->record.port_guid : 0, false,
				     -1 };
}

static bool has_told_all(const struct ha *ha, uint64_t guid)
{
	const struct peer *peer = peers_find(ha->peers, guid);

	return peer && !exchange_has_lost_state(ha->exchange, guid) &&
	       peer->presence == PEER_ANSWERING && peer->stamp.is_signed && peer->stamp.id &&
	       !peer->stamp.failed_at && !(peer->stamp.flags >> STAMP_DOUBT_SHIFT);
}

/* Only one of our own managers may change a subnet that we manage already. */
static struct last_master judge(const struct ha *ha, unsigned lid, uint64_t followed)
{
	struct last_master writer = identify(ha->subnet, lid);
	int64_t shared = exchange_shared_with(ha->exchange, writer.guid);

	if (!writer.guid || (writer.guid != core_self(ha->core)->guid && writer.guid != followed &&
			     !has_told_all(ha, writer.guid)))
		writer.base = shared >= 0 || manages_a_part(ha) ?
				      shared :
				      (int64_t)exchange_applied(ha->exchange);
	return writer;
}

/* Switches from another subnet may bring along a LID that one of our managers has had. */
static bool is_suspect(const struct ha *ha, const struct last_master *writer,
		       const struct port *port)
{
	return writer->base >= 0 && (writer->is_cabled || !manages_a_part(ha) ||
				     lid_table_find(subnet_lids(ha->subnet), port->guid));
}

uint64_t missed_suspect(struct ha *ha, uint64_t followed)
{
	const json_t *noted = keeper_doubt(ha->keeper) == DOUBT_MISSED ?
				      keeper_note(ha->keeper, NOTE_SUSPECT) :
				      NULL;
	int64_t base = json_is_object(noted) ? json_number_of(noted, "base") : INT64_MAX;
	struct last_master writer = { 0 }, suspect = { 0 };
	uint64_t digest = 0;

	for_each_node(node, subnet_fabric(ha->subnet)) {
		if (managed(node) || !discovery_knows(node))
			continue;
		for_each_port(port, node) {
			if (!port_is_in_service(port) || !lid_is_unicast(port->info.sm_lid))
				continue;
			if (writer.lid != port->info.sm_lid)
				writer = judge(ha, port->info.sm_lid, followed);
			if (!is_suspect(ha, &writer, port))
				continue;
			suspect = writer;
			base = MIN(base, writer.base);
			digest += hash_number(0, port->guid);
		}
	}
	if (digest)
		keeper_set_note(ha->keeper, NOTE_SUSPECT,
				json_pack("{s:o, s:i, s:I}", "guid", json_guid(suspect.guid), "lid",
					  suspect.lid, "base", (json_int_t)base));
	else if (!noted && json_is_object(keeper_note(ha->keeper, NOTE_SUSPECT)))
		keeper_set_note(ha->keeper, NOTE_SUSPECT, json_null());
	return digest;
}

void missed_check_restore(struct ha *ha)
{
	if (!json_is_true(keeper_note(ha->keeper, STATE_POLICY_RESTORED)))
		return;
	if (keeper_latest(ha->keeper) && !keeper_doubt(ha->keeper)) {
		keeper_set_note(
			ha->keeper, NOTE_SUSPECT,
			json_pack("{s:I}", "base", (json_int_t)exchange_applied(ha->exchange)));
		keeper_set_doubt(ha->keeper, DOUBT_MISSED);
	}
	keeper_set_note(ha->keeper, STATE_POLICY_RESTORED, json_false());
}

bool missed_blames(const struct ha *ha, uint64_t guid)
{
	return strtoull(json_text_of(keeper_note(ha->keeper, NOTE_SUSPECT), "guid"), NULL, 0) ==
	       guid;
}

bool missed_nothing(const struct ha *ha)
{
	const json_t *noted = keeper_note(ha->keeper, NOTE_SUSPECT);

	return (!json_is_object(noted) ||
		exchange_shared_with(ha->exchange,
				     strtoull(json_text_of(noted, "guid"), NULL, 0)) >= 0) &&
	       exchange_is_complete(ha->exchange);
}

struct missed *missed_create(const struct ha *ha, bool is_healing)
{
	const json_t *noted = keeper_note(ha->keeper, NOTE_SUSPECT);
	struct missed *missed = xmalloc(sizeof(*missed));

	*missed = (struct missed){
		.latest = policy_hold(keeper_latest(ha->keeper)),
		.base_generation = json_is_object(noted) ? (uint64_t)json_number_of(noted, "base") :
							   exchange_applied(ha->exchange),
		.sm_lid = json_number_of(noted, "lid"),
		.state_dir = xstrdup(state_dir_path(ha->core->config->state_dir)),
		.is_healing = is_healing
	};
	return missed;
}

void missed_free(struct missed *missed)
{
	if (!missed)
		return;
	policy_release(missed->latest);
	policy_release(missed->base);
	free(missed->state_dir);
	free(missed);
}

void missed_load(struct missed *missed)
{
	struct error unused;

	missed->base = missed->base_generation == missed->latest->generation ?
			       policy_hold(missed->latest) :
			       archive_read(missed->state_dir, missed->base_generation, &unused);
}

/* A part that was cut off when the base was applied has not been given it. */
static bool has_had_base(const struct missed *missed, const struct port *port)
{
	int64_t left_ms = surveyed(port)->left_ms;

	return missed->base &&
	       (!left_ms || left_ms >= json_number_of(policy_last_change(missed->base), "time_ms"));
}

bool missed_has_witness(const struct missed *missed, const struct port *port)
{
	if (!missed->is_healing)
		return true;
	return !((const struct surveyed_node *)port->node->owner)->is_managed &&
	       port->info.sm_lid == missed->sm_lid && (!missed->base || has_had_base(missed, port));
}

static bool have_we_changed(const struct missed *missed, enum item item)
{
	return missed->base &&
	       missed->base->settings->digests[item] != missed->latest->settings->digests[item];
}

/* If an act of ours may not have reached the ports, they may as well hold the value before it. */
bool missed_is_news(const struct missed *missed, enum item item, uint64_t value)
{
	if (!missed->base)
		return !missed->is_healing && !policy_has_act_on(missed->latest, item);
	return value != item_number(missed->base->settings, item) && !have_we_changed(missed, item);
}

bool missed_may_adopt(const struct missed *missed, enum item item)
{
	return !missed->is_healing && !have_we_changed(missed, item);
}

/* Where both have changed, or that cannot be told, the lesser counts. */
static enum membership settle(const struct key_list *base, const struct key_list *latest,
			      const struct key_list *held, uint16_t pkey)
{
	enum membership ours = key_list_membership(latest, pkey),
			theirs = key_list_membership(held, pkey);

	if (base && key_list_membership(base, pkey) == ours)
		return theirs;
	if (base && key_list_membership(base, pkey) == theirs)
		return ours;
	return MIN(ours, theirs);
}

void missed_amend_keys(const struct missed *missed, const struct partition_port *end,
		       const struct port *port, struct key_list *keys)
{
	struct key_list base = { 0 }, latest, kept = { .first = keys->first };

	if (!partitions_rule_port(missed->latest->settings->partitions, port->guid))
		return;
	latest = key_list_of(missed->latest->settings->partitions, end);
	if (has_had_base(missed, port))
		base = key_list_of(missed->base->settings->partitions, end);
	kept.keys = xcalloc(2 * (latest.count + keys->count), sizeof(*kept.keys));
	for (size_t i = 0; i < latest.count + keys->count; i++) {
		uint16_t pkey = (i < latest.count ? latest.keys[i] : keys->keys[i - latest.count]) &
				PKEY_NUMBER_MASK;
		enum membership membership = settle(base.keys ? &base : NULL, &latest, keys, pkey);

		kept.keys[kept.count++] = membership & MEMBER_FULL ? pkey | PKEY_FULL_MEMBER : 0;
		kept.keys[kept.count++] = membership & MEMBER_LIMITED ? pkey : 0;
	}
	key_list_sort(&kept);
	key_list_clear(&base);
	key_list_clear(&latest);
	key_list_clear(keys);
	*keys = kept;
}
