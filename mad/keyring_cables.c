/* Who is at the end of which cable, which must be known before a port with its own key answers. */
#include "mad/keyring.h"

#include <inttypes.h>
#include <string.h>

#include "util/alloc.h"
#include "util/hash.h"
#include "util/line_reader.h"
#include "util/pack.h"
#include "util/replace_file.h"
#include "util/text.h"

#define CABLES_MAX_MIB 256
#define PACKED_SIZE    18

/* With a from of 0, the number is a LID. */
struct cable {
	uint64_t from, to; /* GUIDs of end ports */
	uint16_t number;
};

static uint64_t find(const struct keyring *ring, uint64_t from, unsigned number)
{
	const struct cable *cable =
		ring ? guid_map_get(&ring->cables, hash_number(from, number)) : NULL;

	return cable ? cable->to : 0;
}

static void note(struct keyring *ring, uint64_t from, unsigned number, uint64_t to)
{
	struct cable *cable = guid_map_get(&ring->cables, hash_number(from, number));

	if (!to || (cable && cable->to == to))
		return;
	if (!cable) {
		cable = xmalloc(sizeof(*cable));
		guid_map_put(&ring->cables, hash_number(from, number), cable);
	}
	*cable = (struct cable){ from, to, number };
	ring->cable_changes++;
}

void keyring_note_cables(struct keyring *ring, const struct node_set *nodes)
{
	for_each_node(node, nodes) {
		for_each_port(port, node) {
			if (port->peer && end_port_of(port)->guid)
				note(ring, end_port_of(port)->guid, port->num,
				     end_port_of(port->peer)->guid);
			if (is_end_port(port) && lid_is_unicast(port->info.lid))
				note(ring, 0, port->info.lid, port->guid);
		}
	}
}

uint64_t keyring_guid_at(const struct keyring *ring, uint64_t local_guid,
			 const struct smp_route *route)
{
	uint64_t guid = local_guid;

	if (route->lid)
		return find(ring, 0, route->lid);
	for (unsigned hop = 1; guid && hop <= route->path.hops; hop++)
		guid = find(ring, guid, route->path.ports[hop]);
	return guid;
}

/* Neighbours nearly always hold the same generation of key. */
static uint64_t key_nearby(const struct port *end)
{
	for_each_external_port(port, end->node)
		if (port->peer && end_port_of(port->peer)->info.m_key)
			return end_port_of(port->peer)->info.m_key;
	return 0;
}

struct key_search keyring_search_for(const struct keyring *ring, const struct port *port,
				     bool beyond, uint64_t local_guid)
{
	const struct port *end = port ? end_port_of(port) : NULL;

	if (!end)
		return (struct key_search){ .port_guid = local_guid };
	if (beyond)
		return (struct key_search){ .port_guid = find(ring, end->guid, port->num),
					    .likely = end->info.m_key };
	if (end->info.m_key)
		return (struct key_search){ .port_guid = end->guid,
					    .likely = end->info.m_key,
					    .is_sure = true };
	return (struct key_search){ .port_guid = end->guid,
				    .likely = end->info.state ? 0 : key_nearby(end) };
}

static int compare_cables(const void *a, const void *b)
{
	const struct cable *one = a, *other = b;

	if (one->from != other->from)
		return one->from < other->from ? -1 : 1;
	return one->number - other->number;
}

/* A new array, to be freed. */
static struct cable *sort_cables(const struct keyring *ring)
{
	struct cable *sorted = xcalloc(ring->cables.count + 1, sizeof(*sorted));
	const struct cable *cable;
	size_t count = 0;

	for (size_t cursor = 0; (cable = guid_map_next(&ring->cables, &cursor));)
		sorted[count++] = *cable;
	qsort(sorted, count, sizeof(*sorted), compare_cables);
	return sorted;
}

static void write_cables(FILE *out, const void *arg)
{
	const struct keyring *ring = arg;
	struct cable *cables = sort_cables(ring);

	fputs("# Weft cables, version 1\n# Port GUID, port number, neighbour; or 0, LID, port GUID.\n",
	      out);
	for (size_t i = 0; i < ring->cables.count; i++)
		fprintf(out, "%#" PRIx64 " %u %#" PRIx64 "\n", cables[i].from, cables[i].number,
			cables[i].to);
	free(cables);
}

int keyring_store_cables(const struct keyring *ring, const char *state_dir, struct error *err)
{
	char *path = xasprintf("%s/" STATE_CABLES, state_dir);
	int result = replace_file(path, 0644, write_cables, ring, err);

	free(path);
	return result;
}

/* What is missing only costs time: a port that is asked with the wrong key ends its lease. */
void keyring_read_cables(struct keyring *ring, const char *state_dir)
{
	char *path = xasprintf("%s/" STATE_CABLES, state_dir), *line;
	struct line_reader reader;
	uint64_t from, number, to;
	struct error err;

	if (!line_reader_open_path(&reader, path, CABLES_MAX_MIB, &err)) {
		while ((line = line_reader_next_content(&reader)))
			if (text_take_number(&line, UINT64_MAX, &from) &&
			    text_take_number(&line, UINT16_MAX, &number) &&
			    text_take_number(&line, UINT64_MAX, &to))
				note(ring, from, number, to);
		line_reader_close(&reader);
	}
	free(path);
}

void keyring_pack_cables(const struct keyring *ring, struct packer *out)
{
	struct cable *cables = sort_cables(ring);

	for (size_t i = 0; i < ring->cables.count; i++) {
		pack_number(out, cables[i].from, 8);
		pack_number(out, cables[i].number, 2);
		pack_number(out, cables[i].to, 8);
	}
	free(cables);
}

int keyring_unpack_cables(struct keyring *ring, struct unpacker *in)
{
	if (in->left % PACKED_SIZE)
		return -1;
	while (in->left) {
		uint64_t from = unpack_number(in, 8), number = unpack_number(in, 2);

		note(ring, from, number, unpack_number(in, 8));
	}
	return 0;
}
