/* Tells by MasterSMLID who has set a port up, and by the policy's log what it may still lack. */
#include "sm/ha/takeover/missed.h"

#include "sm/ha/replication/known.h"
#include "sm/ha/role.h"
#include "sm/policy/archive.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/state_dir.h"

/* A port may be gone for so long before its LID record says so. */
#define LEAVING_MS 2000

struct missed {
	struct policy *latest;
	/* The last generation that the suspects have applied too. NULL if none is known. */
	struct policy *base;
	uint64_t base_generation;
	char *state_dir;
	struct guid_map witnesses; /* by port GUID */
	uint64_t digest;
	uint64_t *suspects;
	size_t num_suspects, suspect_capacity;
	int64_t in_step_at_ms;
	unsigned wide_items; /* a bit for each of which all ports are witnesses */
	bool has_ports_in_use;
	bool is_final; /* no manager is left that could tell more */
};

/* The master that has set up some ports. */
struct last_master {
	unsigned lid;
	uint64_t guid;	/* KNOWN_NOBODY if it is not known */
	bool is_cabled; /* or else the GUID is that of a LID record */
	int64_t base;	/* -1 if there is no doubt about what it has written */
};

bool manages_a_part(const struct ha *ha)
{
	return managed(subnet_fabric(ha->subnet)->sm_port->node);
}

static int likelihood_of(const struct ha *ha, uint64_t guid)
{
	return guid == core_self(ha->core)->guid ? 1 : known_shared_with(ha, guid) >= 0 ? 2 : 0;
}

/* Two parts of a subnet may have given out the same LID, so it looks at the ports first. */
static struct last_master identify(const struct ha *ha, unsigned lid)
{
	const struct lid_assignment *assignment = lid_table_owner(subnet_lids(ha->subnet), lid);
	struct last_master writer = { lid, assignment ? assignment->record.port_guid : KNOWN_NOBODY,
				      false, -1 };

	for_each_node(node, subnet_fabric(ha->subnet))
		for_each_port(port, node)
			if (!managed(node) && is_end_port(port) && port->info.lid == lid &&
			    (!writer.is_cabled ||
			     likelihood_of(ha, port->guid) > likelihood_of(ha, writer.guid)))
				writer = (struct last_master){ lid, port->guid, true, -1 };
	return writer;
}

/* Only one of our own managers may change a subnet that we manage already. */
static struct last_master judge(const struct ha *ha, unsigned lid, uint64_t followed)
{
	struct last_master writer = identify(ha, lid);
	int64_t shared = known_shared_with(ha, writer.guid);
	bool is_self = writer.guid == core_self(ha->core)->guid;

	if (is_self && !known_has_managed(ha)) {
		writer.guid = KNOWN_NOBODY;
		writer.base = (int64_t)known_applied(ha);
	} else if (is_self || (followed && writer.guid == followed)) {
		if (keeper_doubt(ha->keeper))
			writer.base = is_self ? (int64_t)known_applied(ha) : MAX(shared, 0);
	} else if (!known_has_told_all(ha, writer.guid)) {
		writer.base =
			shared >= 0 || manages_a_part(ha) ? shared : (int64_t)known_applied(ha);
	}
	return writer;
}

/* Switches from another subnet may bring along a LID that one of our managers has had. */
static bool is_suspect(const struct ha *ha, const struct last_master *writer,
		       const struct port *port)
{
	return writer->base >= 0 && (writer->is_cabled || !manages_a_part(ha) ||
				     lid_table_find(subnet_lids(ha->subnet), port->guid));
}

/* A master may have acted while such a link was down, before its standbys noticed. */
static bool has_fresh_link(const struct fabric *fabric)
{
	for_each_node(node, fabric)
		for_each_external_port(port, node)
			if (port_is_isl(port) && port->info.state != PORT_ACTIVE)
				return true;
	return false;
}

static void add_witness(struct missed *missed, const struct port *port,
			const struct last_master *writer)
{
	size_t i = 0;

	guid_map_put(&missed->witnesses, port->guid, missed);
	missed->digest += hash_number(0, port->guid);
	missed->base_generation = MIN(missed->base_generation, (uint64_t)writer->base);
	while (i < missed->num_suspects && missed->suspects[i] != writer->guid)
		i++;
	missed->suspects =
		xgrow(missed->suspects, &missed->suspect_capacity, i + 1, sizeof(writer->guid));
	missed->suspects[i] = writer->guid;
	missed->num_suspects = MAX(missed->num_suspects, i + 1);
}

struct missed *missed_find(const struct ha *ha, uint64_t followed, int64_t in_step_at_ms)
{
	struct missed *missed = xmalloc(sizeof(*missed));
	struct node_set nodes = subnet_new_nodes(ha->subnet);
	struct last_master writer = { 0 };

	*missed =
		(struct missed){ .latest = policy_hold(keeper_latest(ha->keeper)),
				 .base_generation = known_awaited_base(ha),
				 .in_step_at_ms = in_step_at_ms,
				 .state_dir = xstrdup(state_dir_path(ha->core->config->state_dir)),
				 .is_final =
					 known_awaits_any(ha) && known_hearing(ha) != HEARD_SOME };
	if (followed && has_fresh_link(subnet_fabric(ha->subnet)))
		followed = 0;
	for_each_node(node, &nodes) {
		if (managed(node) || !discovery_knows(node))
			continue;
		for_each_port(port, node) {
			if (!port_is_in_service(port) || !lid_is_unicast(port->info.sm_lid))
				continue;
			missed->has_ports_in_use = true;
			if (writer.lid != port->info.sm_lid)
				writer = judge(ha, port->info.sm_lid, followed);
			if (is_suspect(ha, &writer, port))
				add_witness(missed, port, &writer);
		}
	}
	node_set_clear(&nodes);
	return missed;
}

void missed_free(struct missed *missed)
{
	if (!missed)
		return;
	policy_release(missed->latest);
	policy_release(missed->base);
	guid_map_clear(&missed->witnesses);
	free(missed->suspects);
	free(missed->state_dir);
	free(missed);
}

uint64_t missed_digest(const struct missed *missed)
{
	return missed->digest;
}

bool missed_has_ports_in_use(const struct missed *missed)
{
	return missed->has_ports_in_use;
}

void missed_widen(struct missed *missed, enum item item)
{
	missed->wide_items |= 1U << item;
}

/* Without a suspect, this manager has itself kept what it found, and has forgotten why. */
void missed_await(const struct missed *missed, struct ha *ha)
{
	for (size_t i = 0; i < missed->num_suspects; i++)
		if (missed->suspects[i] != core_self(ha->core)->guid)
			known_await(ha, missed->suspects[i]);
	if (known_awaits_any(ha))
		return;
	known_await_absent(ha);
	known_await(ha, KNOWN_NOBODY);
}

void missed_load(struct missed *missed)
{
	struct error unused;

	missed->base = missed->base_generation == missed->latest->generation ?
			       policy_hold(missed->latest) :
			       archive_read(missed->state_dir, missed->base_generation, &unused);
}

bool missed_has_witness(const struct missed *missed, const struct port *port, enum item item)
{
	return missed->wide_items >> item & 1 || guid_map_get(&missed->witnesses, port->guid);
}

/* A part that was cut off has not been given the acts since, though they have been applied. */
static bool may_lack_act(const struct missed *missed, const struct port *port,
			 const struct policy_topic *topic)
{
	return policy_has_act_since(missed->latest, topic, missed->base,
				    surveyed(port)->seen_until_ms - LEAVING_MS);
}

bool missed_is_news(const struct missed *missed, const struct port *port, enum item item,
		    uint64_t value)
{
	return value != item_number(missed->latest->settings, item) &&
	       !may_lack_act(missed, port, &(struct policy_topic){ .item = item });
}

bool missed_may_adopt(const struct missed *missed, enum item item)
{
	return missed->wide_items >> item & 1 &&
	       (!missed->base ||
		missed->base->settings->digests[item] == missed->latest->settings->digests[item]);
}

static bool was_master(const struct missed *missed, const struct port *port)
{
	for (size_t i = 0; i < missed->num_suspects; i++)
		if (missed->suspects[i] == port->guid)
			return true;
	return false;
}

/* A grant that a suspect has had may have been withdrawn since, so it waits while one can ask. */
static enum membership settle(const struct missed *missed, const struct port *port, uint16_t pkey,
			      enum membership ours, enum membership held)
{
	struct policy_topic topic = { ITEM_PARTITIONS, pkey, port->guid };
	int64_t unshared_ms = surveyed(port)->seen_until_ms ?
				      MIN(surveyed(port)->seen_until_ms, missed->in_step_at_ms) :
				      missed->in_step_at_ms;

	/* It was a full member as the master, whatever the policy said. */
	if (pkey == PKEY_DEFAULT && was_master(missed, port))
		return ours;
	if (ours == held || !may_lack_act(missed, port, &topic))
		return held;
	if (missed->is_final ||
	    policy_has_act_since(missed->latest, &topic, missed->latest, unshared_ms))
		return ours;
	return MIN(ours, held);
}

bool missed_rules_witness(const struct missed *missed, const struct port *port)
{
	return missed_has_witness(missed, port, ITEM_PARTITIONS) &&
	       partitions_rule_port(missed->latest->settings->partitions, port->guid);
}

void missed_amend_keys(const struct missed *missed, const struct partition_port *end,
		       const struct port *port, struct key_list *keys)
{
	struct key_list latest, kept = { .first = keys->first };

	if (!missed_rules_witness(missed, port))
		return;
	latest = key_list_of(missed->latest->settings->partitions, end);
	kept.keys = xcalloc(2 * (latest.count + keys->count), sizeof(*kept.keys));
	for (size_t i = 0; i < latest.count + keys->count; i++) {
		uint16_t pkey = (i < latest.count ? latest.keys[i] : keys->keys[i - latest.count]) &
				PKEY_NUMBER_MASK;
		enum membership membership =
			settle(missed, port, pkey, key_list_membership(&latest, pkey),
			       key_list_membership(keys, pkey));

		kept.keys[kept.count++] = membership & MEMBER_FULL ? pkey | PKEY_FULL_MEMBER : 0;
		kept.keys[kept.count++] = membership & MEMBER_LIMITED ? pkey : 0;
	}
	key_list_sort(&kept);
	key_list_clear(&latest);
	key_list_clear(keys);
	*keys = kept;
}
