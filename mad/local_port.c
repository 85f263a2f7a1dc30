/* Lists the local ports through libibumad and picks the one that the user means. */
#include "mad/local_port.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "fabric/attributes.h"
#include "util/alloc.h"

static int compare_ports(const void *a, const void *b)
{
	const struct local_port *x = a, *y = b;
	int by_name = strverscmp(x->device, y->device);

	return by_name ? by_name : x->num - y->num;
}

static struct local_port describe(const umad_port_t *found)
{
	struct local_port port = {
		.num = found->portnum,
		.guid = be64toh(found->port_guid),
		.capabilities = be32toh(found->capmask),
		/* libibumad says "IB" where the kernel is too old to tell. */
		.infiniband = !strcmp(found->link_layer, "InfiniBand") ||
			      !strcmp(found->link_layer, "IB"),
		.has_link = found->phys_state == PHYS_LINK_UP,
		.active = found->state == PORT_ACTIVE,
		.gid_prefix = be64toh(found->gid_prefix),
		.lid = found->base_lid,
		.sm_lid = found->sm_lid,
		.sm_sl = found->sm_sl,
	};

	memcpy(port.device, found->ca_name, sizeof(port.device) - 1);
	return port;
}

size_t local_ports_list(struct local_port **ports)
{
	struct umad_device_node *devices = umad_get_ca_device_list();
	size_t count = 0, capacity = 0;

	*ports = xgrow(NULL, &capacity, 1, sizeof(**ports));
	for (const struct umad_device_node *device = devices; device; device = device->next) {
		umad_ca_t ca;

		if (umad_get_ca(device->ca_name, &ca) < 0)
			continue;
		for (int i = 0; i < UMAD_CA_MAX_PORTS; i++) {
			if (!ca.ports[i])
				continue;
			*ports = xgrow(*ports, &capacity, count + 1, sizeof(**ports));
			(*ports)[count++] = describe(ca.ports[i]);
		}
		umad_release_ca(&ca);
	}
	umad_free_ca_device_list(devices);
	qsort(*ports, count, sizeof(**ports), compare_ports);
	return count;
}

static bool matches(const struct local_port *port, const struct port_wish *wish)
{
	return (!wish->guid || wish->guid == port->guid) &&
	       (!wish->device || !strcmp(wish->device, port->device)) &&
	       (!wish->num || (int)wish->num == port->num);
}

/* The face of @port, itself or another device with its GUID, that can or cannot send SMPs. */
static const struct local_port *face_of(const struct local_port *ports, size_t count,
					const struct local_port *port, bool smi)
{
	if (!(port->capabilities & CAP_SM_DISABLED) == smi)
		return port;
	for (const struct local_port *other = ports; other < ports + count; other++)
		if (other->infiniband && other->guid == port->guid &&
		    !(other->capabilities & CAP_SM_DISABLED) == smi)
			return other;
	return NULL;
}

static int explain_no_match(const struct local_port *ports, size_t count,
			    const struct port_wish *wish, struct error *err)
{
	error_format(err, "no local port matches");
	if (wish->guid)
		error_format(err, "%s GUID 0x%016" PRIx64, err->text, wish->guid);
	if (wish->device)
		error_format(err, "%s device %.40s", err->text, wish->device);
	if (wish->num)
		error_format(err, "%s port %u", err->text, wish->num);
	error_format(err, "%s; choose from", err->text);
	for (size_t i = 0; i < count; i++)
		error_format(err, "%s%s %s port %d (0x%016" PRIx64 "%s)", err->text, i ? "," : "",
			     ports[i].device, ports[i].num, ports[i].guid,
			     ports[i].infiniband ? "" : ", Ethernet");
	return -1;
}

static int explain_unusable(const struct local_port *port, struct error *err)
{
	if (!port->infiniband)
		return error_set(
			err,
			"%s port %d is Ethernet (RoCE), not InfiniBand; choose another port, or change this one's link type",
			port->device, port->num);
	return error_set(
		err,
		"%s port %d does not allow subnet management; use the physical function, or add its SMI device with 'rdma dev add'",
		port->device, port->num);
}

int local_port_choose(const struct local_port *ports, size_t count, const struct port_wish *wish,
		      struct port_choice *choice, struct error *err)
{
	const struct local_port *best = NULL, *unusable = NULL, *gsi;

	if (!count)
		return error_set(
			err,
			"no InfiniBand device found; load the adapter's driver, or try Weft without hardware: weft-sim demo");
	for (const struct local_port *port = ports; port < ports + count; port++) {
		const struct local_port *smi;

		if (!matches(port, wish))
			continue;
		smi = port->infiniband ? face_of(ports, count, port, true) : NULL;
		if (!smi && port->infiniband && wish->gsi_suffices)
			smi = port;
		if (!smi && (!unusable || port->infiniband > unusable->infiniband))
			unusable = port;
		if (smi && (!best || smi->has_link > best->has_link))
			best = smi;
	}
	if (!best)
		return unusable ? explain_unusable(unusable, err) :
				  explain_no_match(ports, count, wish, err);
	gsi = face_of(ports, count, best, false);
	*choice = (struct port_choice){ *best, gsi ? *gsi : *best, 0, wish->gsi_suffices };
	for (const struct local_port *port = ports; port < ports + count; port++)
		choice->planes += port->guid == best->guid && !strcmp(port->device, best->device);
	return 0;
}

int local_port_check_manageable(const struct port_choice *choice, struct error *err)
{
	if (choice->planes <= 1)
		return 0;
	return error_set(
		err,
		"%s port %d has %u planes, and Weft cannot manage a subnet with several planes: routing them needs NVIDIA's adaptive routing. Use NVIDIA's manager there, or choose another port with -g",
		choice->gsi.device, choice->gsi.num, choice->planes);
}

int local_port_find(const struct port_wish *wish, struct port_choice *choice, struct error *err)
{
	struct local_port *ports;
	size_t count = local_ports_list(&ports);
	int result = local_port_choose(ports, count, wish, choice, err);

	free(ports);
	return result;
}
