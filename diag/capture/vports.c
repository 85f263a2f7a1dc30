/* Chooses the Gets of virtual ports. The place of a number in the modifier is open, so both go. */
#include "diag/capture/steps.h"

#include "mad/virtualization.h"
#include "util/alloc.h"

/* Far more than any adapter has, so that wrong answers cannot make a capture endless. */
#define HIGHEST_INDEX	 4095
#define MOST_VPORTS	 512
#define MOST_PKEY_BLOCKS 8

struct choice {
	const struct capture_node *node;
	const struct port *port;
	uint32_t *modifiers;
	size_t count, capacity;
};

static bool get(const struct choice *choice, uint16_t attribute, uint32_t modifier, uint8_t *data)
{
	return capture_get(
		choice->node,
		(struct capture_key){ modifier, attribute, CAPTURE_SMA, choice->port->num }, data);
}

static void add(struct choice *choice, uint32_t modifier)
{
	for (size_t i = 0; i < choice->count; i++)
		if (choice->modifiers[i] == modifier)
			return;
	choice->modifiers =
		xgrow(choice->modifiers, &choice->capacity, choice->count + 1, sizeof(modifier));
	choice->modifiers[choice->count++] = modifier;
}

static void add_both_ways(struct choice *choice, uint32_t a, uint32_t b)
{
	add(choice, a << 16 | b);
	add(choice, b << 16 | a);
}

static bool is_up(const struct choice *choice, unsigned index)
{
	uint8_t data[CAPTURE_DATA_SIZE];

	for (unsigned shift = 0; shift <= 16; shift += 16)
		if (get(choice, ATTR_VPORT_STATE, index / VPORT_STATE_BLOCK_SIZE << shift, data) &&
		    vport_state_get(data, index % VPORT_STATE_BLOCK_SIZE) > PORT_DOWN)
			return true;
	return false;
}

static unsigned pkey_blocks(const struct choice *choice, unsigned index)
{
	uint8_t data[CAPTURE_DATA_SIZE];
	struct vnode_info info;
	unsigned keys = 1;

	for (unsigned shift = 0; shift <= 16; shift += 16) {
		if (!get(choice, ATTR_VNODE_INFO, index << shift, data))
			continue;
		vnode_info_decode(data, &info);
		keys = MAX(keys, info.partition_cap);
	}
	return MIN((keys - 1) / PKEY_BLOCK_SIZE + 1, MOST_PKEY_BLOCKS);
}

/* Index 0, those that are up, and the first that is not, to show how the firmware answers that. */
static void add_vports(struct choice *choice, uint16_t attribute, unsigned top)
{
	bool has_unused = false;

	for (unsigned index = 0, taken = 0; index <= top + 1 && taken < MOST_VPORTS; index++) {
		unsigned blocks;

		if (index && !is_up(choice, index)) {
			if (has_unused)
				continue;
			has_unused = true;
		}
		taken++;
		blocks = attribute == ATTR_VPORT_PKEY_TABLE ? pkey_blocks(choice, index) : 1;
		for (unsigned block = 0; block < blocks; block++)
			add_both_ways(choice, index, block);
	}
}

uint32_t *capture_vport_modifiers(struct capture_node *node, const struct port *port,
				  uint16_t attribute, size_t *count)
{
	struct choice choice = { .node = node, .port = port };
	struct virtualization_info info;
	uint8_t data[CAPTURE_DATA_SIZE];
	unsigned top;

	*count = 0;
	capture_sort(node);
	if (!get(&choice, ATTR_VIRTUALIZATION_INFO, 0, data))
		return NULL;
	virtualization_info_decode(data, &info);
	top = MIN(info.index_top, HIGHEST_INDEX);
	if (attribute != ATTR_VPORT_STATE)
		add_vports(&choice, attribute, top);
	/* Block 1 is what shows the place of the block. */
	for (unsigned block = 0;
	     attribute == ATTR_VPORT_STATE && block <= MAX(top / VPORT_STATE_BLOCK_SIZE, 1);
	     block++)
		add_both_ways(&choice, block, 0);
	*count = choice.count;
	return choice.modifiers;
}
