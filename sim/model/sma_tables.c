/* The tables of a device. Each takes memory only as far as it has been written. */
#include <string.h>

#include "sim/model/sma.h"
#include "util/alloc.h"

#define MFT_BLOCK_SIZE	  32
#define GUID_BLOCK_SIZE	  8
#define VL_ARB_BLOCK_SIZE 32
#define VL_ARB_BLOCKS	  4
#define SL2VL_SIZE	  (NUM_SLS / 2)

static uint16_t reject_block(struct smp *smp, const char *table, unsigned block, unsigned capacity)
{
	return smp_reject(smp, "capacity", "%s block %u goes beyond a capacity of %u", table, block,
			  capacity);
}

/* Extends a table of *@size elements to at least @needed, filling the new bytes with @fill. */
static void *extend(void *table, size_t *size, size_t needed, size_t element, int fill)
{
	size_t old = *size;

	if (needed <= old)
		return table;
	*size = MAX(needed, old + old / 4);
	table = xreallocarray(table, *size, element);
	memset((char *)table + old * element, fill, (*size - old) * element);
	return table;
}

unsigned sim_lft(const struct node *node, unsigned lid)
{
	return lid < device_of(node)->lft_size ? device_of(node)->lft[lid] : LFT_NO_PORT;
}

void sim_overwrite_lft(struct node *node, unsigned lid, unsigned port)
{
	if (lid < device_of(node)->lft_size)
		device_of(node)->lft[lid] = port;
}

uint16_t sma_lft(struct smp *smp)
{
	struct device *device = device_of(smp->node);
	size_t first = (size_t)smp->modifier * LFT_BLOCK_SIZE;

	if (first >= device->model.linear_cap)
		return reject_block(smp, "LFT", smp->modifier, device->model.linear_cap);
	if (smp->is_set) {
		device->lft = extend(device->lft, &device->lft_size, first + LFT_BLOCK_SIZE, 1,
				     LFT_NO_PORT);
		memcpy(device->lft + first, smp->data, LFT_BLOCK_SIZE);
		if (device->adaptive_blocks)
			device->adaptive_blocks[smp->modifier] = false;
		return 0;
	}
	memset(smp->data, LFT_NO_PORT, LFT_BLOCK_SIZE);
	if (first < device->lft_size)
		memcpy(smp->data, device->lft + first,
		       MIN(LFT_BLOCK_SIZE, device->lft_size - first));
	return 0;
}

static unsigned mft_mask(const struct node *node, size_t entry, unsigned position)
{
	size_t index = entry * mft_positions(node) + position;

	return index < device_of(node)->mft_size ? device_of(node)->mft[index] : 0;
}

bool sim_mft(const struct node *node, unsigned mlid, unsigned port)
{
	return mlid >= LID_MULTICAST_BASE && port <= node->num_ports &&
	       mft_mask(node, mlid - LID_MULTICAST_BASE, port / MFT_MASK_BITS) >>
			       port % MFT_MASK_BITS &
		       1;
}

void sim_erase_mft(struct node *node)
{
	for (size_t i = 0; i < device_of(node)->mft_size; i++)
		device_of(node)->mft[i] = 0;
}

bool switch_replicates(const struct port *out, unsigned mlid)
{
	unsigned top = out->node->switch_info.multicast_top;

	/* A top of 0 is what a manager that does not know the field leaves there. */
	return (!top || mlid <= top) && sim_mft(out->node, mlid, out->num);
}

uint16_t sma_mft(struct smp *smp)
{
	struct device *device = device_of(smp->node);
	unsigned position = smp->modifier >> 28, block = smp->modifier & 0x0fffffff;
	size_t positions = mft_positions(smp->node), first = (size_t)block * MFT_BLOCK_SIZE;
	uint16_t masks[MFT_BLOCK_SIZE];

	if (first >= device->model.multicast_cap)
		return reject_block(smp, "MFT", block, device->model.multicast_cap);
	if (position >= positions)
		return smp_reject(smp, "port-number", "MFT position %u has no ports", position);
	if (smp->is_set) {
		device->mft = extend(device->mft, &device->mft_size,
				     (first + MFT_BLOCK_SIZE) * positions, sizeof(*device->mft), 0);
		memcpy(masks, smp->data, sizeof(masks));
		for (size_t i = 0; i < MFT_BLOCK_SIZE; i++)
			device->mft[(first + i) * positions + position] = be16toh(masks[i]);
	}
	for (size_t i = 0; i < MFT_BLOCK_SIZE; i++)
		masks[i] = htobe16(mft_mask(smp->node, first + i, position));
	memcpy(smp->data, masks, sizeof(masks));
	return 0;
}

uint16_t sim_pkey(const struct port *port, unsigned index)
{
	if (index >= pkey_capacity(port))
		return 0;
	if (hardware(port)->pkeys)
		return hardware(port)->pkeys[index];
	return index ? 0 : PKEY_DEFAULT | PKEY_FULL_MEMBER;
}

static void store_pkeys(struct port *port, unsigned first, const uint16_t *keys)
{
	struct device_port *hw = hardware(port);
	unsigned capacity = pkey_capacity(port);

	if (!hw->pkeys) {
		hw->pkeys = xcalloc(capacity, sizeof(*hw->pkeys));
		hw->pkeys[0] = PKEY_DEFAULT | PKEY_FULL_MEMBER;
	}
	memcpy(hw->pkeys + first, keys, MIN(PKEY_BLOCK_SIZE, capacity - first) * sizeof(*keys));
}

void sim_overwrite_pkey(struct port *port, unsigned index, uint16_t pkey)
{
	uint16_t keys[PKEY_BLOCK_SIZE];
	unsigned first = index - index % PKEY_BLOCK_SIZE;

	for (unsigned i = 0; i < PKEY_BLOCK_SIZE; i++)
		keys[i] = first + i == index ? pkey : sim_pkey(port, first + i);
	if (index < pkey_capacity(port))
		store_pkeys(port, first, keys);
}

uint16_t sma_pkeys(struct smp *smp)
{
	struct port *port = smp_port(smp, node_is_switch(smp->node) ? smp->modifier >> 16 : 0);
	unsigned block = smp->modifier & 0xffff, first = block * PKEY_BLOCK_SIZE;
	uint16_t keys[PKEY_BLOCK_SIZE];

	if (!port)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	if (first >= pkey_capacity(port))
		return reject_block(smp, "P_Key", block, pkey_capacity(port));
	if (smp->is_set) {
		pkey_block_decode(smp->data, keys);
		for (unsigned i = pkey_capacity(port) - first; i < PKEY_BLOCK_SIZE; i++)
			if (keys[i] & PKEY_MEMBER_MASK)
				return reject_block(smp, "P_Key", block, pkey_capacity(port));
		store_pkeys(port, first, keys);
	}
	for (unsigned i = 0; i < PKEY_BLOCK_SIZE; i++)
		keys[i] = sim_pkey(port, first + i);
	pkey_block_encode(keys, smp->data);
	return 0;
}

static const uint8_t *sl2vl_of(const struct port *out, unsigned in)
{
	static const uint8_t all_on_vl_0[SL2VL_SIZE];
	const uint8_t *table = hardware(out)->sl2vl;

	return table ? table + (node_is_switch(out->node) ? in * SL2VL_SIZE : 0) : all_on_vl_0;
}

unsigned sim_sl2vl(const struct port *out, unsigned in, unsigned sl)
{
	return sl2vl_of(out, in)[sl / 2] >> (sl % 2 ? 0 : 4) & 0xf;
}

static void store_sl2vl(struct port *out, unsigned in, bool all_inputs, const uint8_t *map)
{
	struct device_port *hw = hardware(out);
	unsigned inputs = node_is_switch(out->node) ? out->node->num_ports + 1 : 1;

	if (!hw->sl2vl)
		hw->sl2vl = xcalloc(inputs, SL2VL_SIZE);
	for (unsigned i = all_inputs ? 0 : in; i < (all_inputs ? inputs : in + 1); i++)
		memcpy(hw->sl2vl + i * SL2VL_SIZE, map, SL2VL_SIZE);
}

uint16_t sma_sl2vl(struct smp *smp)
{
	uint32_t modifier = node_is_switch(smp->node) ? smp->modifier : 0;
	unsigned in = modifier >> 8 & 0xff;
	struct port *out;

	if (!port_has(smp->end, CAP_SL_MAPPING))
		return smp_unsupported(smp);
	if (modifier > 0xffff && !(smp->node->switch_info.optimized_sl2vl & SL2VL_TAKES_WILDCARDS))
		return smp_reject(smp, "sl2vl", "the switch has no optimized SL2VL programming");
	if (modifier > 0xffff && device_of(smp->node)->model.rejects_sl2vl_wildcards) {
		refusal("sl2vl", smp->packet->from, smp->end,
			"the firmware rejects optimized SL2VL programming");
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	}
	out = smp_port(smp, modifier & 0xff);
	if (!out || !smp_port(smp, in))
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	if (smp->is_set && modifier & SL2VL_ALL_OUTPUTS) {
		for_each_port(port, smp->node)
			store_sl2vl(port, in, modifier & SL2VL_ALL_INPUTS, smp->data);
	} else if (smp->is_set) {
		store_sl2vl(out, in, modifier & SL2VL_ALL_INPUTS, smp->data);
	}
	memset(smp->data, 0, SMP_DATA_SIZE);
	memcpy(smp->data, sl2vl_of(out, in), SL2VL_SIZE);
	return 0;
}

const uint8_t *sim_vl_arbitration(const struct port *port, unsigned block)
{
	static const uint8_t empty[SMP_DATA_SIZE];
	const uint8_t *table = hardware(port)->vl_arbitration;

	return table ? table + (block - 1) * SMP_DATA_SIZE : empty;
}

uint16_t sma_vl_arbitration(struct smp *smp)
{
	struct port *port = smp_port(smp, node_is_switch(smp->node) ? smp->modifier & 0xffff : 0);
	unsigned block = smp->modifier >> 16, first = block % 2 ? 0 : VL_ARB_BLOCK_SIZE, capacity;
	struct device_port *hw;

	if (!port)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	hw = hardware(port);
	capacity = block <= 2 ? port->info.vl_arb_low_cap : port->info.vl_arb_high_cap;
	if (!block || block > VL_ARB_BLOCKS || first >= capacity)
		return reject_block(smp, "VLArbitration", block, capacity);
	if (smp->is_set) {
		for (unsigned i = capacity - first; i < VL_ARB_BLOCK_SIZE; i++)
			if (smp->data[2 * i + 1])
				return reject_block(smp, "VLArbitration", block, capacity);
		if (!hw->vl_arbitration)
			hw->vl_arbitration = xcalloc(VL_ARB_BLOCKS, SMP_DATA_SIZE);
		memcpy(hw->vl_arbitration + (block - 1) * SMP_DATA_SIZE, smp->data, SMP_DATA_SIZE);
	}
	memcpy(smp->data, sim_vl_arbitration(port, block), SMP_DATA_SIZE);
	return 0;
}

uint64_t sim_guid(const struct port *port, unsigned index)
{
	const struct endpoint *end = endpoint_of(port);

	if (!index)
		return end->guid;
	return end->aliases && index < end_port_of(port)->info.guid_cap ? end->aliases[index] : 0;
}

/* Slot 0 is read-only: what is written there is kept but never shown. */
uint16_t sma_guids(struct smp *smp)
{
	struct endpoint *end = endpoint_of(smp->end);
	size_t capacity = smp->end->info.guid_cap, first = (size_t)smp->modifier * GUID_BLOCK_SIZE;
	uint64_t guids[GUID_BLOCK_SIZE];

	if (first >= capacity)
		return reject_block(smp, "GUIDInfo", smp->modifier, capacity);
	if (smp->is_set) {
		if (!end->aliases)
			end->aliases = xcalloc(capacity, sizeof(*end->aliases));
		memcpy(guids, smp->data, sizeof(guids));
		for (size_t i = 0; i < GUID_BLOCK_SIZE && first + i < capacity; i++)
			end->aliases[first + i] = be64toh(guids[i]);
	}
	for (size_t i = 0; i < GUID_BLOCK_SIZE; i++)
		guids[i] = htobe64(sim_guid(smp->end, first + i));
	memcpy(smp->data, guids, sizeof(guids));
	return 0;
}
