/* A header, each node with a list of its ports, and then each port. Numbers are little-endian. */
#include "diag/classic/cache.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "fabric/nearby.h"
#include "mad/wire.h"
#include "util/alloc.h"

#define MAGIC	      0x8fe7832b
#define CACHE_VERSION 1

#define PACKED __attribute__((packed))

struct header {
	uint32_t magic, version, num_nodes, num_ports;
	uint64_t origin;
	uint32_t max_hops;
} PACKED;

struct port_key {
	uint64_t guid; /* of its end port */
	uint8_t num;
} PACKED;

/* A port_key follows for each stored port. */
struct node_entry {
	uint16_t lid;
	uint8_t lmc, enhanced_port0;
	uint8_t switch_info[SMP_DATA_SIZE];
	uint64_t guid;
	uint8_t type, num_ports;
	uint8_t node_info[SMP_DATA_SIZE];
	char description[SMP_DATA_SIZE];
	uint8_t stored_ports;
} PACKED;

struct port_entry {
	struct port_key key;
	uint8_t label; /* on the front of a chassis */
	uint16_t lid;
	uint8_t lmc;
	uint8_t port_info[SMP_DATA_SIZE];
	uint64_t node_guid;
	uint8_t has_peer;
	struct port_key peer;
} PACKED;

/* Of an adapter, a scan sees only the ports by which it comes in. */
static bool is_stored(const struct port *port)
{
	return node_is_switch(port->node) || port->guid;
}

static unsigned count_stored(const struct node *node)
{
	unsigned count = 0;

	for_each_port(port, node)
		count += is_stored(port);
	return count;
}

static struct port_key key_of(const struct port *port)
{
	return (struct port_key){ htole64(end_port_of(port)->guid), port->num };
}

static void write_node(FILE *out, const struct node *node, const struct port *origin)
{
	const struct port *end = &node->ports[!node_is_switch(node)];
	struct node_entry entry = { .guid = htole64(node->guid),
				    .type = node->type,
				    .num_ports = node->num_ports,
				    .stored_ports = count_stored(node) };
	struct node_info info;

	while (!is_stored(end) && end->num < node->num_ports)
		end++;
	if (origin && origin->node == node)
		end = origin;
	info = node_info_of(end);
	node_info_encode(&info, entry.node_info);
	if (node_is_switch(node)) {
		entry.lid = htole16(end->info.lid);
		entry.lmc = end->info.lmc;
		entry.enhanced_port0 = node->switch_info.enhanced_port0;
		switch_info_encode(&node->switch_info, entry.switch_info);
	}
	memcpy(entry.description, node->description, strlen(node->description));
	fwrite(&entry, sizeof(entry), 1, out);
	for_each_port(port, node) {
		struct port_key key = key_of(port);

		if (is_stored(port))
			fwrite(&key, sizeof(key), 1, out);
	}
}

static void write_port(FILE *out, const struct port *port)
{
	struct port_info info = port->info;
	struct port_entry entry = { .key = key_of(port),
				    .lid = htole16(end_port_of(port)->info.lid),
				    .lmc = end_port_of(port)->info.lmc,
				    .node_guid = htole64(port->node->guid),
				    .has_peer = port->peer != NULL };

	if (port->peer)
		entry.peer = key_of(port->peer);
	info.m_key = 0;
	port_info_encode(&info, entry.port_info);
	fwrite(&entry, sizeof(entry), 1, out);
}

unsigned cache_max_hops(const struct fabric *fabric)
{
	size_t before = 0;
	unsigned hops = 0;

	for (; fabric->sm_port; hops++) {
		size_t count;

		free(fabric_nearby(fabric, fabric->sm_port, hops, &count));
		if (count == before)
			return hops - 1;
		before = count;
	}
	return 0;
}

int cache_write(const char *path, const struct fabric *fabric, struct error *err)
{
	struct header header = {
		.magic = htole32(MAGIC),
		.version = htole32(CACHE_VERSION),
		.num_nodes = htole32(fabric->num_nodes),
		.origin = htole64(fabric->sm_port ? fabric->sm_port->node->guid : 0),
		.max_hops = htole32(cache_max_hops(fabric)),
	};
	FILE *out = fopen(path, "we");
	uint32_t num_ports = 0;
	bool failed;

	if (!out)
		return error_set(err, "cannot write %s: %s", path, strerror(errno));
	for_each_node(node, fabric)
		num_ports += count_stored(node);
	header.num_ports = htole32(num_ports);
	fwrite(&header, sizeof(header), 1, out);
	for_each_node(node, fabric)
		write_node(out, node, fabric->sm_port);
	for_each_node(node, fabric)
		for_each_port(port, node)
			if (is_stored(port))
				write_port(out, port);
	failed = ferror(out);
	if (fclose(out) || failed)
		return error_set(err, "cannot write %s: %s", path, strerror(errno));
	return 0;
}

static bool read_node(FILE *in, struct fabric *fabric, uint64_t origin)
{
	struct port_key keys[UINT8_MAX];
	struct node_entry entry;
	struct node_info info;
	struct node *node;

	if (!fread(&entry, sizeof(entry), 1, in) ||
	    fread(keys, sizeof(*keys), entry.stored_ports, in) != entry.stored_ports)
		return false;
	node_info_decode(entry.node_info, &info);
	if (!info.node_guid || fabric_find_node(fabric, info.node_guid) || info.type < NODE_CA ||
	    info.type > NODE_ROUTER || !info.num_ports || info.num_ports > NODE_MAX_PORTS ||
	    info.local_port > info.num_ports)
		return false;
	node = fabric_add_node(fabric, info.node_guid, info.type, info.num_ports);
	node->system_guid = info.system_guid;
	node->vendor_id = info.vendor_id;
	node->device_id = info.device_id;
	node->revision = info.revision;
	node->partition_cap = info.partition_cap;
	switch_info_decode(entry.switch_info, &node->switch_info);
	node_set_description(node, entry.description);
	if (node->guid == origin)
		fabric->sm_port = &node->ports[node_is_switch(node) ? 0 : MAX(info.local_port, 1)];
	return true;
}

static struct port *port_of(const struct node *node, unsigned num)
{
	if (!node || num > node->num_ports || (!num && !node_is_switch(node)))
		return NULL;
	return (struct port *)&node->ports[num];
}

/* A cable is joined when the second of its ends is read. */
static bool read_port(FILE *in, struct fabric *fabric)
{
	struct port *port, *far;
	struct port_entry entry;
	uint64_t guid;

	if (!fread(&entry, sizeof(entry), 1, in))
		return false;
	guid = le64toh(entry.key.guid);
	port = port_of(fabric_find_node(fabric, le64toh(entry.node_guid)), entry.key.num);
	if (!port)
		return false;
	port_info_decode(entry.port_info, &port->info);
	port->info.m_key = 0;
	if (guid && !end_port_of(port)->guid && !fabric_find_port(fabric, guid))
		fabric_set_port_guid(fabric, end_port_of(port), guid);
	far = entry.has_peer ? fabric_find_port(fabric, le64toh(entry.peer.guid)) : NULL;
	far = far ? port_of(far->node, entry.peer.num) : NULL;
	if (far && far->num && port->num)
		port_link(port, far);
	return true;
}

struct fabric *cache_read(const char *path, struct error *err)
{
	FILE *in = fopen(path, "re");
	struct fabric *fabric;
	struct header header;
	bool sound = true;

	if (!in) {
		error_format(err, "cannot read %s: %s", path, strerror(errno));
		return NULL;
	}
	if (!fread(&header, sizeof(header), 1, in) || le32toh(header.magic) != MAGIC ||
	    le32toh(header.version) != CACHE_VERSION) {
		error_format(err, "%s was not written by ibnetdiscover --cache", path);
		fclose(in);
		return NULL;
	}
	fabric = fabric_create();
	for (uint32_t i = 0; sound && i < le32toh(header.num_nodes); i++)
		sound = read_node(in, fabric, le64toh(header.origin));
	for (uint32_t i = 0; sound && i < le32toh(header.num_ports); i++)
		sound = read_port(in, fabric);
	fclose(in);
	if (sound)
		return fabric;
	error_format(err, "%s is damaged or cut short; write it again with ibnetdiscover --cache",
		     path);
	fabric_destroy(fabric);
	return NULL;
}
