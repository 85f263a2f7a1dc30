/* One port's P_Key table: reads it, and writes the blocks that differ from what it may hold now. */
#include "sm/ports/private.h"

#include <string.h>

#include "sm/ports/pkeys.h"
#include "util/alloc.h"
#include "util/work.h"

unsigned pkeys_capacity(const struct port *port)
{
	return is_end_port(port) ? port->node->partition_cap :
				   port->node->switch_info.enforcement_cap;
}

static unsigned blocks_for(unsigned entries)
{
	return (entries + PKEY_BLOCK_SIZE - 1) / PKEY_BLOCK_SIZE;
}

struct pkey_table *pkey_table_of(const struct port *port)
{
	struct managed_port *state = managed_port(port);

	if (!state->pkeys) {
		state->pkeys = xcalloc(1, sizeof(*state->pkeys));
		state->pkeys->held = xcalloc(PKEY_BLOCK_SIZE, sizeof(uint16_t));
	}
	return state->pkeys;
}

void pkey_table_free(struct pkey_table *table)
{
	if (!table)
		return;
	key_list_clear(&table->wanted);
	key_list_clear(&table->counted);
	free(table->held);
	free(table);
}

unsigned pkey_table_size(const struct port *port)
{
	const struct pkey_table *table = managed_port(port)->pkeys;

	return table ? MIN(table->blocks_known * PKEY_BLOCK_SIZE, pkeys_capacity(port)) : 0;
}

/* The first block is enough to tell that a fabric has no partitions. */
static unsigned blocks_needed(const struct port *port)
{
	const struct access *access = access_of(port);
	unsigned all = blocks_for(pkeys_capacity(port));

	if (port_is_isl(port))
		return 0;
	if (!is_end_port(port) && !access_rules_port(port) && !port->info.enforce_inbound &&
	    !port->info.enforce_outbound)
		return 0;
	return access->mode == ACCESS_KEPT || access->ports->core->policy->partitions->text ?
		       all :
		       MIN(all, 1);
}

bool pkey_table_is_read(const struct port *port)
{
	unsigned needed = blocks_needed(port);

	return !needed || pkey_table_of(port)->blocks_known >= needed;
}

bool pkey_table_holds(const struct port *port, uint16_t key)
{
	return pkey_table_covers(pkey_table_of(port)->held, pkey_table_size(port), key);
}

bool pkey_table_guards(const struct port *end)
{
	const struct port *facing = facing_of(end);

	return facing && facing->info.enforce_inbound && facing->info.enforce_outbound &&
	       pkey_table_size(facing) && pkey_table_is_read(facing);
}

/* Of @wanted, what the port has already or may be given now. Returns whether that is all of it. */
static bool find_allowed(const struct port *port, const struct key_list *wanted,
			 struct key_list *allowed)
{
	uint8_t covered[(UINT16_MAX + 1) / NBBY] = { 0 };
	const uint16_t *held = pkey_table_of(port)->held;
	bool all = true;

	for (unsigned i = pkey_table_size(port); i--;) {
		setbit(covered, held[i]);
		setbit(covered, held[i] & PKEY_NUMBER_MASK);
	}
	*allowed = (struct key_list){ .keys = xcalloc(wanted->count, sizeof(*wanted->keys)),
				      .first = wanted->first };
	for (size_t i = 0; i < wanted->count; i++) {
		uint16_t key = wanted->keys[i];

		if (isclr(covered, key) && !access_may_grant(port, key)) {
			all = false;
			key &= PKEY_NUMBER_MASK;
			if (isclr(covered, key))
				continue;
		}
		allowed->keys[allowed->count++] = key;
	}
	work_steps += 2 * wanted->count;
	key_list_sort(allowed);
	return all;
}

/*
 * Returns the block to write, and fills @keys with it; or -1. Later blocks go first, so that a key
 * which leaves index 0 is never missing. Marks the table as right if it is.
 */
static int find_difference(const struct port *port, uint16_t keys[PKEY_BLOCK_SIZE])
{
	struct pkey_table *table = pkey_table_of(port);
	const struct key_list *wanted = access_wanted(port);
	struct layout_rules rules = { .size = pkey_table_size(port),
				      .unused_from = table->unused_from,
				      .additive = !access_rules_port(port) };
	int block = (int)table->blocks_known - 1;
	size_t bytes = PKEY_BLOCK_SIZE * sizeof(*keys);
	struct key_list allowed = { 0 };
	uint16_t *target;

	if (!wanted)
		return -1;
	rules.partial =
		!access_grants_all(access_of(port)) && !find_allowed(port, wanted, &allowed);
	if (rules.partial)
		access_note_denial(port);
	target = xmemdup(table->held, table->blocks_known * bytes);
	table->left_out = pkey_layout(target, rules.partial ? &allowed : wanted, &rules);
	for (; block >= 0; block--) {
		size_t first = (size_t)block * PKEY_BLOCK_SIZE;

		memcpy(keys, target + first, bytes);
		if (memcmp(keys, table->held + first, bytes) != 0)
			break;
	}
	if (block < 0 && !rules.partial && access_of(port)->mode != ACCESS_SURVEY)
		table->right_epoch = access_of(port)->epoch;
	key_list_clear(&allowed);
	free(target);
	return block;
}

bool pkey_table_is_right(const struct port *port)
{
	uint16_t keys[PKEY_BLOCK_SIZE];
	struct pkey_table *table;

	if (!blocks_needed(port))
		return access_of(port)->mode != ACCESS_SURVEY || port_is_isl(port);
	table = pkey_table_of(port);
	if (!pkey_table_is_read(port) || table->blocks_to_check || table->blocks_to_restore ||
	    table->is_being_written)
		return false;
	if (table->right_epoch != access_of(port)->epoch)
		find_difference(port, keys);
	return table->right_epoch == access_of(port)->epoch;
}

static void outdate(const struct port *port)
{
	struct pkey_table *table = managed_port(port)->pkeys;

	if (table)
		table->right_epoch = table->counted_epoch = table->clean_epoch = 0;
	table = port->peer && managed(port->peer->node) ? managed_port(port->peer)->pkeys : NULL;
	if (!table)
		return;
	table->counted_epoch = 0;
	for_each_vport(vport, port->peer)
		if (port_assignment(vport))
			pkey_table_of(vport)->counted_epoch = 0;
}

static void take_block(struct port *port, unsigned block, const uint8_t *data)
{
	struct pkey_table *table = pkey_table_of(port);
	unsigned first = block * PKEY_BLOCK_SIZE;

	if (block == table->blocks_known)
		table->held = xreallocarray(table->held, ++table->blocks_known,
					    PKEY_BLOCK_SIZE * sizeof(*table->held));
	pkey_block_decode(data, table->held + first);
	for (unsigned i = first; i < first + PKEY_BLOCK_SIZE; i++) {
		if (i >= pkeys_capacity(port) || !(table->held[i] & PKEY_NUMBER_MASK))
			table->held[i] = 0;
	}
	if (table->blocks_to_check == block + 1)
		table->blocks_to_check--;
	outdate(port);
	access_note_table(port);
}

static void judge_write(struct port *port, const struct smp_request *request)
{
	size_t first = (size_t)pkey_table_of(port)->block * PKEY_BLOCK_SIZE;
	uint16_t sent[PKEY_BLOCK_SIZE];

	pkey_block_decode(request->data, sent);
	if (memcmp(sent, pkey_table_of(port)->held + first, sizeof(sent)) != 0)
		port_note_refusal(port, request->attribute);
	else
		writer_reset_retries(&managed_port(port)->writer);
}

/* The reply to a Set may only echo it, so each block is read back. */
static void take_virtual_block(struct port *port, const struct smp_request *request,
			       const struct smp_reply *reply)
{
	struct pkey_table *table = pkey_table_of(port);
	size_t first = (size_t)table->block * PKEY_BLOCK_SIZE;
	bool is_check = table->block < table->blocks_known;
	uint16_t expected[PKEY_BLOCK_SIZE];

	if (!port_take_reply(port, request, reply)) {
		pkey_table_invalidate(port);
	} else if (request->method == UMAD_METHOD_SET) {
		take_block(port, table->block, request->data);
		table->blocks_to_check = MAX(table->blocks_to_check, table->block + 1);
	} else {
		if (is_check)
			memcpy(expected, table->held + first, sizeof(expected));
		take_block(port, table->block, reply->data);
		if (!is_check || !memcmp(expected, table->held + first, sizeof(expected)))
			return;
		vport_probe_doubt(physical_of(port));
		vports_note_surprise(physical_of(port),
				     "does not keep the P_Keys that it is given");
	}
}

static void on_block(const struct smp_request *request, const struct smp_reply *reply)
{
	bool is_set = request->method == UMAD_METHOD_SET;
	struct port *port = request->arg;
	struct pkey_table *table = managed_port(port)->pkeys;
	unsigned block = table ? table->block : 0;

	if (table)
		table->is_being_written = false;
	if (port_is_virtual(port)) {
		take_virtual_block(port, request, reply);
	} else if (port_take_reply(port, request, reply) && table && block <= table->blocks_known) {
		take_block(port, block, reply->data);
		if (is_set)
			judge_write(port, request);
	} else if (table && is_set && block < table->blocks_known) {
		/* It may have been applied all the same. */
		table->blocks_to_check = MAX(table->blocks_to_check, block + 1);
		outdate(port);
	}
	port_go_on(port);
}

static unsigned entries_in_use(const struct port *port)
{
	unsigned size = pkey_table_size(port);

	while (size && !pkey_table_of(port)->held[size - 1])
		size--;
	return size;
}

uint32_t pkeys_modifier(const struct port *port, unsigned block)
{
	if (port_is_virtual(port))
		return vport_pkey_modifier(port, block);
	return (is_end_port(port) ? 0 : port->num << 16) | block;
}

bool pkey_table_step(struct port *port)
{
	struct smp_request request = { .done = on_block,
				       .method = UMAD_METHOD_GET,
				       .attribute = UMAD_SM_ATTR_PKEY_TABLE };
	uint16_t keys[PKEY_BLOCK_SIZE];
	struct pkey_table *table;
	int block;

	if (!blocks_needed(port) || pkey_table_is_right(port))
		return false;
	table = pkey_table_of(port);
	if (!pkey_table_is_read(port)) {
		block = (int)table->blocks_known;
	} else if (table->blocks_to_restore) {
		block = (int)--table->blocks_to_restore;
		request.method = UMAD_METHOD_SET;
		table->is_being_written = true;
		pkey_block_encode(table->held + (size_t)block * PKEY_BLOCK_SIZE, request.data);
	} else if (table->blocks_to_check) {
		block = (int)table->blocks_to_check - 1;
	} else {
		if (table->layout_epoch != access_of(port)->epoch)
			table->unused_from = MAX(table->unused_from, entries_in_use(port));
		table->layout_epoch = access_of(port)->epoch;
		block = find_difference(port, keys);
		if (block < 0)
			return false;
		if (port_is_virtual(port) && vport_confirm(port))
			return true;
		request.method = UMAD_METHOD_SET;
		table->is_being_written = true;
		pkey_block_encode(keys, request.data);
		outdate(port);
	}
	table->block = block;
	request.modifier = pkeys_modifier(port, block);
	if (port_is_virtual(port))
		request.attribute = ATTR_VPORT_PKEY_TABLE;
	port_send(port, &request);
	return true;
}

void pkey_table_invalidate(struct port *port)
{
	struct pkey_table *table = managed_port(port)->pkeys;

	if (table)
		table->layout_epoch = table->blocks_known = table->blocks_to_check =
			table->blocks_to_restore = table->unused_from = 0;
	outdate(port);
}

unsigned pkeys_blocks_known(const struct port *port)
{
	const struct pkey_table *table = managed_port(port)->pkeys;

	return table && !table->blocks_to_check && blocks_needed(port) ? table->blocks_known : 0;
}

void pkeys_write_again(struct port *port, unsigned block)
{
	struct pkey_table *table = pkey_table_of(port);

	/* Another function may have taken its place, which a plain write would give our keys. */
	if (port_is_virtual(port))
		pkey_table_invalidate(port);
	else
		table->blocks_to_restore = MAX(table->blocks_to_restore, block + 1);
	ports_step(port);
}

void pkey_table_check(struct port *port)
{
	/* A reboot leaves a table as an open fabric wants it. */
	if (access_of(port)->mode != ACCESS_OPEN && managed_port(port)->pkeys)
		pkey_table_of(port)->blocks_to_check = blocks_for(entries_in_use(port));
}

unsigned pkey_table_enforcement(const struct port *port)
{
	if (port_is_isl(port))
		return 0;
	/* On a table that is not ready, enforcing would stop traffic that is meant to flow. */
	if (is_end_port(port) || !pkeys_capacity(port) || !access_rules_port(port) ||
	    (port_is_live(port) && !pkey_table_is_right(port)))
		return (port->info.enforce_inbound ? ENFORCE_INBOUND : 0) |
		       (port->info.enforce_outbound ? ENFORCE_OUTBOUND : 0);
	if (access_of(port)->mode == ACCESS_KEPT)
		return ENFORCE_INBOUND | ENFORCE_OUTBOUND;
	return ports_of(port)->core->policy->part_enforce;
}
