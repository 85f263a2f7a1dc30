/* Asks the owner of each attribute what it believes, and has that one mend it. */
#include "sm/audit/items.h"

#include <endian.h>
#include <string.h>

#include "sm/multicast/multicast.h"
#include "sm/ports/intent.h"
#include "sm/ports/pkeys.h"
#include "sm/ports/vls.h"
#include "sm/subnet/vports.h"
#include "sm/unicast/table.h"

static bool is_in_service(const struct port *port)
{
	return port_assignment(port) &&
	       (!port->num || (port->peer && port->info.state == PORT_ACTIVE));
}

/* Each cable once, from a switch. */
static unsigned count_neighbours(const struct port *port)
{
	return port->num && node_is_switch(port->node) && is_in_service(port) &&
	       !discovery_is_failing(port->peer->node) &&
	       (!port_is_isl(port) || port->node->guid < port->peer->node->guid);
}

static uint32_t no_modifier(const struct port *port, unsigned index)
{
	return 0;
}

static bool neighbour_differs(struct port *port, unsigned index, const uint8_t *data)
{
	struct node_info info;

	node_info_decode(data, &info);
	return info.node_guid != port->peer->node->guid || info.local_port != port->peer->num;
}

/* Whatever was sent over that cable has gone astray. */
static void mend_neighbour(struct port *port, unsigned index)
{
	subnet_note_stray_writes(managed(port->node)->subnet,
				 "a cable leads elsewhere than it did");
}

static unsigned count_port_info(const struct port *port)
{
	return is_in_service(port);
}

static uint32_t port_info_modifier(const struct port *port, unsigned index)
{
	return discovery_port_modifier(port);
}

/* A link that has changed without a trap is news for discovery, and no fault of the settings. */
static bool port_info_differs(struct port *port, unsigned index, const uint8_t *data)
{
	struct port_info info;

	port_info_decode(data, &info);
	if (!port_info_has_same_link(&info, &port->info)) {
		discovery_poll(port->node, POLL_PORTS);
		return false;
	}
	/* Discovery may have read the difference into the model already. */
	return intent_mismatch(port, &info) ||
	       (!port_is_given_up(port) && port_lacks_parameters(port));
}

static void mend_port(struct port *port, unsigned index)
{
	ports_recheck(port);
}

static unsigned count_pkey_blocks(const struct port *port)
{
	return is_in_service(port) ? pkeys_blocks_known(port) : 0;
}

static bool pkeys_differ(struct port *port, unsigned block, const uint8_t *data)
{
	unsigned first = block * PKEY_BLOCK_SIZE;
	uint16_t keys[PKEY_BLOCK_SIZE];

	pkey_block_decode(data, keys);
	for (unsigned i = 0; i < PKEY_BLOCK_SIZE && first + i < pkeys_capacity(port); i++)
		if ((keys[i] & PKEY_NUMBER_MASK ? keys[i] : 0) != pkeys_entry(port, first + i))
			return true;
	return false;
}

static unsigned count_vport_blocks(const struct port *port)
{
	unsigned count = 0;

	for_each_vport(vport, port)
		count += count_pkey_blocks(vport);
	return count;
}

/* The blocks of all its virtual ports are numbered through. Makes *@index that within the one. */
static struct port *vport_at(const struct port *port, unsigned *index)
{
	struct port *vport = port->vports;

	while (*index >= count_pkey_blocks(vport)) {
		*index -= count_pkey_blocks(vport);
		vport = vport->node->vport->next;
	}
	return vport;
}

static uint32_t vport_block_modifier(const struct port *port, unsigned index)
{
	const struct port *vport = vport_at(port, &index);

	return pkeys_modifier(vport, index);
}

static bool vport_keys_differ(struct port *port, unsigned index, const uint8_t *data)
{
	struct port *vport = vport_at(port, &index);

	return !port_is_busy(vport) && pkeys_differ(vport, index, data);
}

static void mend_vport_keys(struct port *port, unsigned index)
{
	struct port *vport = vport_at(port, &index);

	pkeys_write_again(vport, index);
}

static bool has_qos(const struct port *port)
{
	return is_in_service(port) && vls_are_in_place(port);
}

/* Of a switch port's mappings, that from the last input, as vls.c checks it. */
static unsigned count_mappings(const struct port *port)
{
	uint8_t vls[QOS_SLS];

	return has_qos(port) && vls_mapping(port, vls);
}

static uint32_t mapping_modifier(const struct port *port, unsigned index)
{
	return node_is_switch(port->node) ? port->node->num_ports << 8 | port->num : 0;
}

static bool mapping_differs(struct port *port, unsigned index, const uint8_t *data)
{
	uint8_t vls[QOS_SLS];

	vls_mapping(port, vls);
	for (size_t i = 0; i < QOS_SLS / 2; i++)
		if (data[i] != (vls[2 * i] << 4 | vls[2 * i + 1]))
			return true;
	return false;
}

/* The first block of the low table, and of the high one. */
static unsigned count_arbitration(const struct port *port)
{
	return has_qos(port) && port->info.vl_cap > 1 ? 1 + !!port->info.vl_arb_high_cap : 0;
}

static uint32_t arbitration_modifier(const struct port *port, unsigned index)
{
	return (2 * index + 1) << 16 | (node_is_switch(port->node) ? port->num : 0);
}

static bool arbitration_differs(struct port *port, unsigned index, const uint8_t *data)
{
	size_t entries = index ? port->info.vl_arb_high_cap : port->info.vl_arb_low_cap;
	uint8_t wanted[SMP_DATA_SIZE];

	return vls_arbitration(port, 2 * index + 1, wanted) &&
	       memcmp(data, wanted, MIN(2 * entries, SMP_DATA_SIZE)) != 0;
}

static unsigned count_lft_blocks(const struct port *port)
{
	const struct managed *state = managed(port->node);

	return port->num || !state->table ? 0 : table_blocks_in_service(state->table);
}

static uint32_t lft_modifier(const struct port *port, unsigned block)
{
	return block;
}

static bool lft_differs(struct port *port, unsigned block, const uint8_t *data)
{
	return table_block_differs(managed(port->node)->table, block, data);
}

static void mend_lft(struct port *port, unsigned block)
{
	table_note_drift(managed(port->node)->table);
}

static unsigned mft_positions(const struct port *port)
{
	return port->node->num_ports / MFT_MASK_BITS + 1;
}

static unsigned count_mft_blocks(const struct port *port)
{
	return port->num ? 0 : multicast_blocks_known(port->node) * mft_positions(port);
}

static uint32_t mft_modifier(const struct port *port, unsigned index)
{
	return index % mft_positions(port) << MFT_POSITION_SHIFT | index / mft_positions(port);
}

static bool mft_differs(struct port *port, unsigned index, const uint8_t *data)
{
	uint16_t believed[MFT_BLOCK_SIZE], held[MFT_BLOCK_SIZE];

	multicast_table_block(port->node, index / mft_positions(port), index % mft_positions(port),
			      believed);
	memcpy(held, data, sizeof(held));
	for (unsigned i = 0; i < MFT_BLOCK_SIZE; i++)
		if (be16toh(held[i]) != believed[i])
			return true;
	return false;
}

static void mend_mft(struct port *port, unsigned index)
{
	multicast_invalidate(port->node);
}

const struct audit_kind audit_kinds[] = {
	{ "PortInfo", UMAD_SM_ATTR_PORT_INFO, false, count_port_info, port_info_modifier,
	  port_info_differs, mend_port },
	{ "neighbour", UMAD_SM_ATTR_NODE_INFO, true, count_neighbours, no_modifier,
	  neighbour_differs, mend_neighbour },
	{ "P_Key table", UMAD_SM_ATTR_PKEY_TABLE, false, count_pkey_blocks, pkeys_modifier,
	  pkeys_differ, pkeys_write_again },
	{ "P_Key table of a virtual port", ATTR_VPORT_PKEY_TABLE, false, count_vport_blocks,
	  vport_block_modifier, vport_keys_differ, mend_vport_keys },
	{ "SL-to-VL table", UMAD_SM_ATTR_SLVL_TABLE, false, count_mappings, mapping_modifier,
	  mapping_differs, mend_port },
	{ "VL arbitration table", UMAD_SM_ATTR_VL_ARB_TABLE, false, count_arbitration,
	  arbitration_modifier, arbitration_differs, mend_port },
	{ "forwarding table", UMAD_SM_ATTR_LINEAR_FT, false, count_lft_blocks, lft_modifier,
	  lft_differs, mend_lft },
	{ "multicast table", UMAD_SM_ATTR_MCAST_FT, false, count_mft_blocks, mft_modifier,
	  mft_differs, mend_mft },
	{ 0 },
};

bool audit_awaits_link(const struct audit_kind *kind, const struct port *port, const uint8_t *data)
{
	struct port_info info;

	if (kind->attribute != UMAD_SM_ATTR_PORT_INFO || !port->num)
		return false;
	port_info_decode(data, &info);
	return info.neighbor_mtu != port->info.neighbor_mtu ||
	       info.operational_vls != port->info.operational_vls;
}
