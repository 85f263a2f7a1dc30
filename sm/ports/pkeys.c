/*
 * Makes sure that each port is in the default partition, without which it cannot reach the SA.
 * No key is ever removed or moved, and none is widened but the manager's own, so partitions that
 * an earlier manager set up stay as they are.
 */
#include "sm/private.h"

static unsigned capacity_of(const struct port *port)
{
	return port_is_end(port) ? port->node->partition_cap :
				   port->node->switch_info.enforcement_cap;
}

bool pkeys_needed(const struct port *port)
{
	/* A switch port's table matters only while the port enforces it. */
	bool enforces =
		!port_is_trunk(port) && (port->info.enforce_inbound || port->info.enforce_outbound);

	return !managed_port(port)->keyed && capacity_of(port) && (port_is_end(port) || enforces);
}

static bool serves_manager(const struct port *port)
{
	const struct port *origin = managed(port->node)->sm->fabric->origin;

	return port == origin || (port->peer == origin && !port_is_end(port));
}

static void on_written(const struct smp_request *request, const struct smp_reply *reply)
{
	struct port *port = request->arg;

	managed_port(port)->keyed = port_take_reply(port, request, reply);
	port_go_on(port);
}

static void write_key(struct port *port, uint32_t modifier, uint16_t *keys, unsigned index)
{
	bool full = serves_manager(port) || !managed_port(port)->partitioned;
	struct smp_request request = {
		.done = on_written,
		.method = UMAD_METHOD_SET,
		.attribute = UMAD_SM_ATTR_PKEY_TABLE,
		.modifier = modifier,
	};

	keys[index] = PKEY_DEFAULT | (full ? PKEY_FULL_MEMBER : 0);
	pkey_block_encode(keys, request.data);
	port_send(port, &request);
}

/* The table is searched twice if need be: for the default key, then for room to put it. */
static void search_block(struct port *port, uint32_t modifier, uint16_t *keys)
{
	struct managed_port *state = managed_port(port);
	unsigned left = capacity_of(port) - state->pkey_block * PKEY_BLOCK_SIZE;

	for (unsigned i = 0; i < MIN(left, PKEY_BLOCK_SIZE); i++) {
		unsigned partition = keys[i] & ~PKEY_FULL_MEMBER;

		if (partition == PKEY_DEFAULT &&
		    (keys[i] & PKEY_FULL_MEMBER || !serves_manager(port))) {
			state->keyed = true;
			return;
		}
		if (partition == PKEY_DEFAULT || (!partition && state->pkey_missing)) {
			write_key(port, modifier, keys, i);
			return;
		}
		state->partitioned |= partition != 0;
	}
	if (left > PKEY_BLOCK_SIZE) {
		state->pkey_block++;
		return;
	}
	if (state->pkey_missing) {
		state->keyed = true;
		journal(managed(port->node)->sm, LOG_WARNING, "pkey_table_full", port, NULL,
			"the P_Key table of %s is full and lacks the default key, so the port cannot reach the SA; remove one of its partitions",
			port_label(port).text);
	}
	state->pkey_block = 0;
	state->pkey_missing = true;
}

static uint32_t next_modifier(const struct port *port)
{
	return (port_is_end(port) ? 0 : port->num << 16) | managed_port(port)->pkey_block;
}

static void on_read(const struct smp_request *request, const struct smp_reply *reply)
{
	struct port *port = request->arg;
	uint16_t keys[PKEY_BLOCK_SIZE];

	if (port_take_reply(port, request, reply) && request->modifier == next_modifier(port)) {
		pkey_block_decode(reply->data, keys);
		search_block(port, request->modifier, keys);
	}
	port_go_on(port);
}

void pkeys_step(struct port *port)
{
	port_send(port, &(struct smp_request){
				.done = on_read,
				.method = UMAD_METHOD_GET,
				.attribute = UMAD_SM_ATTR_PKEY_TABLE,
				.modifier = next_modifier(port),
			});
}
