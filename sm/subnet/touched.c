/* Keeps the log of touched nodes, and turns it into sets and sums. */
#include "sm/subnet/touched.h"

#include "sm/subnet/private.h"
#include "util/alloc.h"

static void touch_neighbours(struct subnet *subnet, const struct node *node)
{
	for_each_external_port(port, node)
		if (port->peer)
			touch_log_add(&subnet->touches, port->peer->node->guid);
}

void subnet_touch(struct subnet *subnet, const struct node *node)
{
	touch_log_add(&subnet->touches, node->guid);
	if (!node_is_switch(node))
		touch_neighbours(subnet, node);
}

void subnet_touch_port(struct subnet *subnet, const struct port *port)
{
	port = physical_of(port);
	touch_log_add(&subnet->touches, port->node->guid);
	if (!port->num)
		touch_neighbours(subnet, port->node);
	else if (port->peer)
		touch_log_add(&subnet->touches, port->peer->node->guid);
}

void subnet_touch_all(struct subnet *subnet)
{
	touch_log_add_all(&subnet->touches);
}

void touched_note_change(struct subnet *subnet, const struct change *change)
{
	switch (change->kind) {
	case CHANGE_POLICY:
	case CHANGE_CONFIG:
		if (!change->flag)
			subnet_touch_all(subnet);
		break;
	case CHANGE_NODE_READ:
		if (change->flag)
			subnet_touch(subnet, change->node);
		break;
	case CHANGE_NODE_WRITABLE:
	case CHANGE_TRAP:
	case CHANGE_BRANCH_FOUND:
		break;
	default:
		if (change->node)
			subnet_touch_port(subnet, change->node->ports);
		if (change->port)
			subnet_touch_port(subnet, change->port);
		if (change->peer)
			subnet_touch_port(subnet, change->peer);
	}
}

struct node_set subnet_touched(struct subnet *subnet, uint64_t *cursor)
{
	struct node_set set = { 0 };
	size_t count;

	if (subnet->touched_role != core_role(subnet->core))
		subnet_touch_all(subnet);
	subnet->touched_role = core_role(subnet->core);
	set.gone = touch_log_read(&subnet->touches, cursor, &count);
	if (!set.gone)
		return node_set_of_all(subnet->fabric);
	for (size_t i = 0; i < count; i++) {
		struct node *node = fabric_find_node(subnet->fabric, set.gone[i]);

		if (node)
			node_set_add(&set, node);
		else
			set.gone[set.num_gone++] = set.gone[i];
	}
	node_set_sort(&set);
	return set;
}

static void set_part(struct node_sum *sum, uint64_t guid, uintptr_t part)
{
	sum->total += part - (uintptr_t)guid_map_get(&sum->parts, guid);
	if (part)
		guid_map_put(&sum->parts, guid,
			     (void *)part); /* NOLINT(performance-no-int-to-ptr) */
	else
		guid_map_remove(&sum->parts, guid);
}

uintptr_t node_sum_update(struct node_sum *sum, struct subnet *subnet,
			  uintptr_t (*part_of)(const struct node *node))
{
	struct node_set touched = subnet_touched(subnet, &sum->cursor);

	if (touched.is_all) {
		guid_map_clear(&sum->parts);
		sum->total = 0;
	}
	for (size_t i = 0; i < touched.num_gone; i++)
		set_part(sum, touched.gone[i], 0);
	for_each_node(node, &touched)
		set_part(sum, node->guid, part_of(node));
	node_set_clear(&touched);
	return sum->total;
}

void node_sum_clear(struct node_sum *sum)
{
	guid_map_clear(&sum->parts);
	*sum = (struct node_sum){ 0 };
}
