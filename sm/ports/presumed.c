/* The keys that the policy says ports hold, for the time before their tables have been read. */
#include "sm/ports/pkeys.h"

#include "sm/ports/private.h"
#include "util/alloc.h"

struct presumption {
	const struct fabric *fabric;
	struct managed *owner; /* of all its nodes: it leads to us, and gives no port a LID */
	struct guid_map keys;  /* by port GUID, as they are asked for */
};

void pkeys_presume(struct ports *ports, struct fabric *fabric)
{
	struct managed *owner =
		xcalloc(1, sizeof(*owner) + (NODE_MAX_PORTS + 1) * sizeof(*owner->ends));

	owner->subnet = ports->subnet;
	owner->ports = xmemdup(&(struct node_ports){ .ports = ports }, sizeof(struct node_ports));
	for_each_node(node, fabric)
		node->owner = owner;
	ports->presumption = xmemdup(&(struct presumption){ .fabric = fabric, .owner = owner },
				     sizeof(struct presumption));
	ports->access->presumes_open = !ports->core->policy->partitions->text;
	ports->access->changes++;
}

void pkeys_stop_presuming(struct ports *ports, bool was_right)
{
	struct presumption *presumption = ports->presumption;

	key_lists_clear(&presumption->keys);
	free(presumption->owner->ports);
	free(presumption->owner);
	free(presumption);
	ports->presumption = NULL;
	ports->access->presumes_open &= was_right;
	ports->access->changes++;
}

bool pkeys_are_presumed(const struct ports *ports)
{
	return ports->presumption || (ports->access->presumes_open && !ports->access->surveyed);
}

static const struct key_list *keys_by_policy(struct ports *ports, const struct port *end)
{
	struct presumption *presumption = ports->presumption;
	struct key_list *list = guid_map_get(&presumption->keys, end->guid);

	if (list)
		return list;
	list = xmalloc(sizeof(*list));
	*list = access_keys_by_file(end, end == presumption->fabric->sm_port);
	guid_map_put(&presumption->keys, end->guid, list);
	return list;
}

const struct key_list *presumed_keys(const struct port *end)
{
	struct ports *ports = managed(end->node) ? ports_of(end) : NULL;

	if (!ports || !pkeys_are_presumed(ports))
		return NULL;
	if (ports->presumption ? managed(end->node) != ports->presumption->owner :
				 !port_assignment(end))
		return NULL;
	return ports->access->presumes_open ? &access_full_default : keys_by_policy(ports, end);
}
