/* Virtual ports in the model. */
#include "fabric/vports.h"

#include "util/alloc.h"

static struct port **link_to(const struct port *physical, unsigned index)
{
	struct port **link = (struct port **)&physical->vports;

	while (*link && vport_index(*link) < index)
		link = &(*link)->node->vport->next;
	return link;
}

struct port *vport_find(const struct port *physical, unsigned index)
{
	struct port *found = *link_to(physical, index);

	return found && vport_index(found) == index ? found : NULL;
}

struct port *vport_add(struct port *physical, unsigned index, uint64_t guid, uint64_t node_guid)
{
	struct node *node = node_create(node_guid, NODE_CA, 1);
	struct port **link = link_to(physical, index), *port = &node->ports[1];
	struct vport vport = { .physical = physical, .next = *link, .index = index };

	node->vport = xmemdup(&vport, sizeof(vport));
	node->scan = physical->node->scan;
	port->guid = guid;
	port->peer = physical->peer;
	return *link = port;
}

void vport_remove(struct fabric *fabric, struct port *vport)
{
	*link_to(physical_of(vport), vport_index(vport)) = vport->node->vport->next;
	if (guid_map_get(&fabric->by_vport_guid, vport->guid) == vport)
		guid_map_remove(&fabric->by_vport_guid, vport->guid);
	node_free(vport->node);
}

bool vport_claim_guid(struct fabric *fabric, struct port *vport)
{
	if (vport->guid && !fabric_find_end(fabric, vport->guid))
		guid_map_put(&fabric->by_vport_guid, vport->guid, vport);
	return fabric_find_end(fabric, vport->guid) == vport;
}

struct port *fabric_find_end(const struct fabric *fabric, uint64_t port_guid)
{
	struct port *port = fabric_find_port(fabric, port_guid);

	return port ? port : guid_map_get(&fabric->by_vport_guid, port_guid);
}

struct port *vport_lid_holder(const struct port *vport)
{
	const struct vport *own = vport->node->vport;
	struct port *named =
		vport_find(own->physical, own->lid_required ? own->index : own->lid_index);

	return named && named->node->vport->lid_required ? named : own->physical;
}
