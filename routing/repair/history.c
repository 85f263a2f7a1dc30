/*
 * The stored form of history. Numbers are unsigned LEB128:
 *
 *	format, pristine, lfts_lost, switches, hub + 1, VLs
 *	for each switch: its GUID less that of the one before
 *	for each switch: for each cable to a later switch: port, how much later and flags, far port;
 *			 then 0; for each displaced entry: rise of the LID and due, port; then 0
 *	if VLs: a nibble for each pair of switches
 *	a checksum of all that, in eight bytes
 */
#include "routing/repair/history.h"

#include <endian.h>
#include <string.h>

#include "routing/engine/layered.h"
#include "util/alloc.h"
#include "util/rng.h"

#define FORMAT 0x577201

#define CABLE_USABLE	1
#define CABLE_ON_TREE	2
#define CABLE_FLAG_BITS 2

struct writer {
	uint8_t *data;
	size_t size, capacity;
};

struct reader {
	const uint8_t *at, *end;
	bool bad;
	const struct route_graph *graph;
	uint32_t num_switches;
	int32_t *present; /* by stored switch: its index in the graph, or ROUTE_NONE */
	bool *occupied;	  /* by port: an end port is there */
	uint32_t usable;  /* channels that were usable and still are */
	size_t capacity;  /* of displaced */
};

static uint64_t checksum(const uint8_t *data, size_t size)
{
	uint64_t sum = size;

	for (size_t at = 0; at < size; at += sizeof(sum)) {
		uint64_t word = 0;

		memcpy(&word, data + at, MIN(sizeof(word), size - at));
		sum = mix64(sum + le64toh(word));
	}
	return htole64(sum);
}

static void put_byte(struct writer *w, uint8_t byte)
{
	if (w->size == w->capacity)
		w->data = xgrow(w->data, &w->capacity, w->size + 1, 1);
	w->data[w->size++] = byte;
}

static void put(struct writer *w, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		put_byte(w, number | 0x80);
	put_byte(w, number);
}

static uint8_t get_byte(struct reader *r)
{
	r->bad |= r->at == r->end;
	return r->bad ? 0 : *r->at++;
}

/* After a fault, everything reads as 0. */
static uint64_t get(struct reader *r, uint64_t max)
{
	uint64_t number = 0;
	uint8_t byte = 0x80;

	for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
		byte = get_byte(r);
		number |= (uint64_t)(byte & 0x7f) << shift;
	}
	r->bad |= byte & 0x80 || number > max;
	return r->bad ? 0 : number;
}

static void put_cables(struct writer *w, const struct memory *memory,
		       const struct route_graph *graph, uint32_t sw)
{
	/* A missing cable matters only while some entry waits for it. */
	const struct route_graph *wiring = memory->num_displaced ? &memory->wiring : graph;

	for (unsigned port = 1; port <= graph->switches[sw].num_ports; port++) {
		uint32_t channel = channel_of(graph, sw, port);
		const struct route_port *cable = &wiring->ports[channel];

		if (cable->peer <= (int32_t)sw)
			continue;
		put(w, port);
		put(w, (uint64_t)(cable->peer - sw) << CABLE_FLAG_BITS |
			       (graph->ports[channel].peer != ROUTE_NONE ? CABLE_USABLE : 0) |
			       (memory->tree[channel] ? CABLE_ON_TREE : 0));
		put(w, cable->peer_port);
	}
	put(w, 0);
}

static void put_vls(struct writer *w, const struct route_vls *vls)
{
	size_t count = route_pair_index(vls->num_switches, 0);

	for (size_t i = 0; i < count; i += 2)
		put_byte(w, vls->of_pair[i] | (i + 1 < count ? vls->of_pair[i + 1] << 4 : 0));
}

struct route_history memory_save(const struct memory *memory, const struct route_graph *graph)
{
	struct writer w = { 0 };
	size_t next = 0;
	uint64_t sum;

	put(&w, FORMAT);
	put(&w, memory->pristine);
	put(&w, memory->lfts_lost);
	put(&w, graph->num_switches);
	put(&w, memory->hub + 1);
	put(&w, memory->vls ? memory->vls->num_vls : 0);
	for (uint32_t sw = 0; sw < graph->num_switches; sw++)
		put(&w, graph->switches[sw].guid - (sw ? graph->switches[sw - 1].guid : 0));
	for (uint32_t sw = 0; sw < graph->num_switches; sw++) {
		put_cables(&w, memory, graph, sw);
		for (unsigned lid = 0;
		     next < memory->num_displaced && memory->displaced[next].sw == sw;) {
			const struct displaced *entry = &memory->displaced[next++];

			put(&w, (entry->lid - lid) << 1 | entry->due);
			put_byte(&w, entry->port);
			lid = entry->lid;
		}
		put(&w, 0);
	}
	if (memory->vls)
		put_vls(&w, memory->vls);
	sum = checksum(w.data, w.size);
	for (size_t i = 0; i < sizeof(sum); i++)
		put_byte(&w, ((uint8_t *)&sum)[i]);
	return (struct route_history){ w.data, w.size };
}

static void get_switches(struct reader *r, struct memory *memory)
{
	uint64_t guid = 0;

	r->present = xcalloc(r->num_switches, sizeof(*r->present));
	for (uint32_t i = 0; i < r->num_switches; i++) {
		uint64_t rise = get(r, UINT64_MAX - guid);

		r->bad |= !rise;
		guid += rise;
		r->present[i] = route_graph_find_switch(r->graph, guid);
		memory->lfts_lost |= r->present[i] == ROUTE_NONE;
	}
}

static void recall_cable(struct reader *r, struct memory *memory, const int32_t sw[2],
			 const unsigned port[2], unsigned flags)
{
	struct route_port *ports = memory->wiring.ports;
	bool vacant = true;
	uint32_t at[2] = { 0 }; /* no cable has channel 0, which is a port 0 */

	for (int i = 0; i < 2; i++) {
		if (sw[i] == ROUTE_NONE || !port[i] ||
		    port[i] > r->graph->switches[sw[i]].num_ports)
			continue;
		at[i] = channel_of(r->graph, sw[i], port[i]);
		memory->was_usable[at[i]] = flags & CABLE_USABLE;
		vacant &= ports[at[i]].peer == ROUTE_NONE && !r->occupied[at[i]];
	}
	if (!at[0] || !at[1])
		return;
	if (r->graph->ports[at[0]].peer == sw[1] && ports[at[0]].peer_port == port[1]) {
		r->usable += flags & CABLE_USABLE ? 2 : 0;
		memory->tree[at[0]] = memory->tree[at[1]] = flags & CABLE_ON_TREE;
	} else if (vacant) {
		for (int i = 0; i < 2; i++)
			ports[at[i]] = (struct route_port){ .peer = sw[!i],
							    .avoided_peer = sw[!i],
							    .peer_port = port[!i] };
		memory->cable_missing = true;
	}
}

static void get_cables(struct reader *r, struct memory *memory, uint32_t stored)
{
	unsigned port[2];

	while ((port[0] = get(r, NODE_MAX_PORTS))) {
		uint64_t value =
			get(r, ((uint64_t)(r->num_switches - stored) << CABLE_FLAG_BITS) - 1);
		int32_t sw[2] = { r->present[stored],
				  r->present[stored + (value >> CABLE_FLAG_BITS)] };

		port[1] = get(r, NODE_MAX_PORTS);
		r->bad |= !(value >> CABLE_FLAG_BITS);
		if (!r->bad)
			recall_cable(r, memory, sw, port, value);
	}
}

static void get_displaced(struct reader *r, struct memory *memory, int32_t sw)
{
	unsigned value, lid = 0;

	while ((value = get(r, (LID_UNICAST_MAX - lid) << 1 | 1))) {
		uint8_t port = get_byte(r);

		r->bad |= value == 1;
		lid += value >> 1;
		if (sw == ROUTE_NONE)
			continue;
		memory->displaced = xgrow(memory->displaced, &r->capacity,
					  memory->num_displaced + 1, sizeof(*memory->displaced));
		memory->displaced[memory->num_displaced++] =
			(struct displaced){ sw, lid, port, value & 1 };
	}
}

static void get_vls(struct reader *r, struct memory *memory, unsigned num_vls)
{
	struct route_vls *vls;

	if ((size_t)(r->end - r->at) != howmany(route_pair_index(r->num_switches, 0), 2)) {
		r->bad = true;
		return;
	}
	vls = memory->vls = route_vls_create(r->graph->num_switches, num_vls);
	memset(vls->of_pair, VL_UNKNOWN, route_pair_index(vls->num_switches, 0));
	for (uint32_t a = 0; a < r->num_switches; a++)
		for (uint32_t b = 0; b < a && r->present[a] != ROUTE_NONE; b++) {
			size_t i = route_pair_index(a, b);

			if (r->present[b] != ROUTE_NONE)
				vls->of_pair[route_pair_index(r->present[a], r->present[b])] =
					r->at[i / 2] >> i % 2 * 4 & 0xf;
		}
	r->at = r->end;
}

static void get_all(struct reader *r, struct memory *memory)
{
	const struct route_graph *graph = r->graph;
	uint32_t hub, num_vls, usable = 0;

	r->bad = get(r, FORMAT) != FORMAT;
	memory->pristine = get(r, UINT64_MAX);
	memory->lfts_lost = get(r, 1);
	r->num_switches = get(r, LID_UNICAST_MAX);
	hub = get(r, r->num_switches);
	num_vls = get(r, ROUTE_MAX_VLS);
	get_switches(r, memory);
	memory->hub = hub ? r->present[hub - 1] : ROUTE_NONE;
	memory->tree = xcalloc(graph->num_ports, sizeof(*memory->tree));
	memory->was_usable = xcalloc(graph->num_ports, sizeof(*memory->was_usable));
	for (uint32_t i = 0; i < r->num_switches; i++) {
		get_cables(r, memory, i);
		get_displaced(r, memory, r->present[i]);
	}
	if (num_vls)
		get_vls(r, memory, num_vls);
	r->bad |= r->at != r->end;
	for (uint32_t channel = 0; channel < graph->num_ports; channel++)
		usable += graph->ports[channel].peer != ROUTE_NONE;
	memory->cable_added = usable != r->usable;
}

static void start_empty(struct memory *memory, const struct route_graph *graph)
{
	struct route_port *ports = xmemdup(graph->ports, graph->num_ports * sizeof(*ports));

	*memory = (struct memory){ .wiring = *graph, .hub = ROUTE_NONE };
	memory->wiring.ports = ports;
	for (uint32_t channel = 0; channel < graph->num_ports; channel++)
		if (ports[channel].avoided_peer != ROUTE_NONE) {
			ports[channel].peer = ports[channel].avoided_peer;
			memory->cable_missing = true;
		}
}

void memory_load(struct memory *memory, const struct route_graph *graph,
		 const struct route_history *history)
{
	struct reader r = { .at = history->data, .graph = graph };
	uint64_t sum;

	start_empty(memory, graph);
	if (!history->data || history->size < sizeof(sum))
		return;
	r.end = r.at + history->size - sizeof(sum);
	sum = checksum(r.at, r.end - r.at);
	if (memcmp(r.end, &sum, sizeof(sum)) != 0)
		return;
	r.occupied = xcalloc(graph->num_ports, sizeof(*r.occupied));
	for (uint32_t i = 0; i < graph->num_end_ports; i++)
		r.occupied[channel_of(graph, graph->end_ports[i].sw, graph->end_ports[i].port)] =
			true;
	get_all(&r, memory);
	if (r.bad) {
		memory_release(memory);
		start_empty(memory, graph);
	}
	free(r.occupied);
	free(r.present);
}

void memory_release(struct memory *memory)
{
	free(memory->wiring.ports);
	free(memory->tree);
	free(memory->was_usable);
	free(memory->vls);
	free(memory->displaced);
}
