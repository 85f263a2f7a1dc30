/* GUIDInfoRecord, and writing alias GUIDs to their ports. Ports without any are left alone. */
#include "sm/sa/aliases.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "sm/sa/groups.h"
#include "sm/sa/reports.h"
#include "sm/sa/subscriptions.h"
#include "sm/subnet/writer.h"
#include "util/rng.h"

/* GUIDs that the manager makes up: OpenIB's OUI, sm_assigned_guid, and 32 bits of its choice. */
#define ASSIGNED_OUI (UINT64_C(0x001405) << 40)

enum guid_component {
	GUID_LID,
	GUID_BLOCK,
	GUID_FIRST_SLOT = 4,
};

static const uint16_t guid_components[] = {
	16, 8, 8 | MATCH_ANY, 32 | MATCH_ANY, 64, 64, 64, 64, 64, 64, 64, 64,
};

struct aliases {
	struct sa *sa;
	struct sa_port *port;
	uint64_t *guids;
	unsigned num_slots;
	uint32_t to_read, to_write; /* by block */
	struct smp_transaction *smp;
	struct writer writer;
};

uint64_t alias_get(const struct sa_port *port, unsigned slot)
{
	if (!slot)
		return port->guid;
	return port->aliases && slot < port->aliases->num_slots ? port->aliases->guids[slot] : 0;
}

static uint32_t blocks_below(unsigned slots)
{
	return (UINT64_C(1) << howmany(slots, GUID_BLOCK_SIZE)) - 1;
}

static bool is_taken(const struct sa *sa, uint64_t guid)
{
	return guid_map_get(&sa->by_alias, guid) || sa_find_guid(sa, guid);
}

static struct aliases *make_slot(struct sa *sa, struct sa_port *port, unsigned slot)
{
	struct aliases *aliases = port->aliases;

	if (!aliases) {
		aliases = port->aliases = xmalloc(sizeof(*aliases));
		*aliases = (struct aliases){ .sa = sa, .port = port };
	}
	if (slot >= aliases->num_slots)
		aliases->guids = xreallocarray(aliases->guids, slot + 1, sizeof(*aliases->guids));
	while (aliases->num_slots <= slot)
		aliases->guids[aliases->num_slots++] = 0;
	return aliases;
}

bool alias_put(struct sa *sa, struct sa_port *port, unsigned slot, uint64_t guid)
{
	uint64_t old = alias_get(port, slot);
	struct aliases *aliases;

	if (guid == old)
		return true;
	if (is_taken(sa, guid))
		return false;
	if (old) {
		subscriptions_drop(port, old);
		groups_drop_guid(sa, port, old);
		guid_map_remove(&sa->by_alias, old);
		reports_announce_port(sa, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, port, old);
	}
	if (guid) {
		guid_map_put(&sa->by_alias, guid, port);
		reports_announce_port(sa, UMAD_SM_GID_IN_SERVICE_TRAP, port, guid);
	}
	aliases = make_slot(sa, port, slot);
	aliases->guids[slot] = guid;
	aliases->to_write |= 1U << slot / GUID_BLOCK_SIZE;
	sa->counters.aliases = sa->by_alias.count;
	state_changed(sa);
	return true;
}

static void encode_block(const struct sa_port *port, unsigned block, uint8_t wire[SMP_DATA_SIZE])
{
	uint64_t guids[GUID_BLOCK_SIZE];

	for (unsigned i = 0; i < GUID_BLOCK_SIZE; i++)
		guids[i] = htobe64(alias_get(port, block * GUID_BLOCK_SIZE + i));
	memcpy(wire, guids, SMP_DATA_SIZE);
}

static bool locate(const struct smp_request *request, struct smp_route *route)
{
	const struct aliases *aliases = request->arg;

	return subnet_locate_port(&(struct smp_request){ .arg = aliases->port->port }, route);
}

static void on_block(const struct smp_request *request, const struct smp_reply *reply)
{
	struct aliases *aliases = request->arg;
	uint32_t bit = 1U << request->modifier;

	aliases->smp = NULL;
	aliases->sa->alias_smps--;
	core_post(aliases->sa->core, aliases->writer.refused_status != reply->status ?
					     CHANGE_STATUS :
					     CHANGE_WORK_ENDED);
	writer_reset_retries(&aliases->writer);
	if (!writer_take_reply(&aliases->writer, aliases->port->port->node, request, reply)) {
		aliases->to_write |= bit;
		return;
	}
	if (request->method == UMAD_METHOD_GET &&
	    memcmp(reply->data, request->data, SMP_DATA_SIZE) != 0)
		aliases->to_write |= bit;
	aliases_write(aliases->port, false);
}

void aliases_write(struct sa_port *port, bool invalidate)
{
	struct smp_request request = { .locate = locate, .done = on_block, .arg = port->aliases };
	struct aliases *aliases = port->aliases;
	uint32_t due;

	if (!aliases || !port->port)
		return;
	if (invalidate)
		aliases->to_read = blocks_below(aliases->num_slots);
	due = (aliases->to_read | aliases->to_write) & blocks_below(port->port->info.guid_cap);
	if (!due || aliases->smp)
		return;
	request.attribute = UMAD_SM_ATTR_GUID_INFO;
	request.modifier = __builtin_ctz(due);
	request.method =
		aliases->to_read >> request.modifier & 1 ? UMAD_METHOD_GET : UMAD_METHOD_SET;
	encode_block(port, request.modifier, request.data);
	aliases->to_read &= ~(1U << request.modifier);
	aliases->to_write &= ~(1U << request.modifier);
	aliases->smp = writer_send(&aliases->writer, port->port, &request);
	aliases->sa->alias_smps++;
}

void aliases_suspend(struct sa_port *port)
{
	struct aliases *aliases = port->aliases;

	if (!aliases || !aliases->smp)
		return;
	smp_cancel(aliases->smp);
	aliases->writer.outstanding = 0;
	aliases->smp = NULL;
	aliases->sa->alias_smps--;
}

void aliases_drop(struct sa *sa, struct sa_port *port)
{
	if (!port->aliases)
		return;
	aliases_suspend(port);
	for (unsigned slot = 1; slot < port->aliases->num_slots; slot++)
		alias_put(sa, port, slot, 0);
	free(port->aliases->guids);
	free(port->aliases);
	port->aliases = NULL;
}

void aliases_find_problems(const struct sa_port *port, struct problem_search *search)
{
	if (port->port && port->aliases && port->aliases->writer.refused_status)
		problem_report(
			search, "alias_guids", port->port,
			"%s refuses its alias GUIDs with status 0x%04x, so its virtual functions cannot be reached",
			port_label(port->port).text, port->aliases->writer.refused_status);
}

static struct guid_record record_of(const struct sa_port *port, unsigned block)
{
	struct guid_record record = { .lid = port->lid, .block = block };

	for (unsigned i = 0; i < GUID_BLOCK_SIZE; i++)
		record.guids[i] = alias_get(port, block * GUID_BLOCK_SIZE + i);
	return record;
}

static void visit_guids(struct query *query, const struct sa_port *port)
{
	uint8_t wire[GUID_RECORD_SIZE];

	for (unsigned first = 0; first < port->port->info.guid_cap; first += GUID_BLOCK_SIZE) {
		struct guid_record record = record_of(port, first / GUID_BLOCK_SIZE);

		guid_record_encode(&record, wire);
		query_offer(query, wire);
	}
}

static bool scan_guids(struct query *query)
{
	if (query_is_restricted(query))
		return query_refuse(query, SA_STATUS(REQ_DENIED),
				    "with sa_enhanced_trust_model that takes the SA key");
	return query_scan_ports(query);
}

/* The same for the same slot each time, so that a virtual machine keeps its address. */
static uint64_t assign_guid(const struct sa *sa, const struct sa_port *port, unsigned slot)
{
	uint64_t base = ASSIGNED_OUI | (sa->core->config->sm_assigned_guid & 0xff) << 32;
	uint32_t number = mix64(mix64(port->guid) + slot);

	while (is_taken(sa, base | number))
		number++;
	return base | number;
}

static uint16_t check_right(struct query *query, const struct sa_port *port)
{
	const struct sm_config *config = query->sa->core->config;
	bool by_function = query->address.has_grh &&
			   gid_decode(query->address.gid).guid != query->requester->guid;

	if (port->is_virtual)
		return query_refuse(query, SA_STATUS(REQ_DENIED),
				    "a virtual port has no alias GUIDs");
	if (port != query->requester && !query->trusted)
		return query_refuse(query, SA_STATUS(REQ_DENIED),
				    "changing the GUIDs of %s takes the SA key",
				    port_label(port->port).text);
	if (query_is_restricted(query) &&
	    !(config->sa_etm_allow_untrusted_guidinfo_rec &&
	      (!by_function || config->sa_etm_allow_guidinfo_rec_by_vf)))
		return query_refuse(query, SA_STATUS(REQ_DENIED),
				    "with sa_enhanced_trust_model that takes the SA key");
	return 0;
}

/* The port whose GUIDs may be changed as @asked; or NULL, having refused. */
static struct sa_port *find_target(struct query *query, const struct guid_record *asked)
{
	struct sa_port *port = sa_find_lid(query->sa, asked->lid);

	if (!query_has(query, GUID_LID) || !query_has(query, GUID_BLOCK))
		query_refuse(query, SA_STATUS(INSUF_COMPS), "it lacks the LID or the block");
	else if (!port || !query_sees(query, port))
		query->status = SA_STATUS(NO_RECORDS);
	else if (asked->block * GUID_BLOCK_SIZE >= port->port->info.guid_cap)
		query_refuse(query, SA_STATUS(REQ_INVALID), "%s has room for only %u GUIDs",
			     port_label(port->port).text, port->port->info.guid_cap);
	else if (!asked->block && query_has(query, GUID_FIRST_SLOT))
		query_refuse(query, SA_STATUS(REQ_INVALID), "a port's own GUID cannot be changed");
	else
		check_right(query, port);
	return query->status ? NULL : port;
}

/* A virtual machine may have moved from a host that is out of reach, and taken its GUID along. */
static void take_from_absent_port(struct sa *sa, uint64_t guid)
{
	struct sa_port *holder = guid_map_get(&sa->by_alias, guid);

	for (unsigned slot = 1; holder && !holder->port && slot < ALIAS_SLOTS_MAX; slot++)
		if (alias_get(holder, slot) == guid)
			alias_put(sa, holder, slot, 0);
}

/* Returns what the slot now holds, or 0 to refuse it. Asking for 0 is asking for any. */
static uint64_t fill_slot(struct query *query, struct sa_port *port, unsigned slot, uint64_t guid)
{
	if (slot >= port->port->info.guid_cap)
		return 0;
	if (!guid)
		guid = alias_get(port, slot) ? alias_get(port, slot) :
					       assign_guid(query->sa, port, slot);
	take_from_absent_port(query->sa, guid);
	if (alias_put(query->sa, port, slot, guid))
		return guid;
	query_refuse(query, 0, "the GUID 0x%016" PRIx64 " is in use elsewhere", guid);
	return 0;
}

static uint16_t change_guids(struct query *query)
{
	struct guid_record asked, record;
	struct sa_port *port;

	guid_record_decode(query->asked, &asked);
	port = find_target(query, &asked);
	if (!port)
		return query->status;
	record = record_of(port, asked.block);
	for (unsigned i = 0, slot = asked.block * GUID_BLOCK_SIZE; i < GUID_BLOCK_SIZE;
	     i++, slot++) {
		if (!query_has(query, GUID_FIRST_SLOT + i))
			continue;
		record.guids[i] = 0;
		if (query->header.method == UMAD_METHOD_SET)
			record.guids[i] = fill_slot(query, port, slot, asked.guids[i]);
		else
			alias_put(query->sa, port, slot, 0);
	}
	aliases_write(port, false);
	guid_record_encode(&record, query->answer);
	return 0;
}

const struct record_kind guid_kind = {
	.name = "GUIDInfoRecord",
	.attribute = UMAD_SA_ATTR_GUID_INFO_REC,
	.size = GUID_RECORD_SIZE,
	.layout = LAYOUT(guid_components),
	.hosts_need_it = true,
	.scan = scan_guids,
	.visit = visit_guids,
	.set = change_guids,
	.remove = change_guids,
};
