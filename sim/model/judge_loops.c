/*
 * Looks for a cycle among channels, the Active ports that lead from one switch to another. One
 * channel waits for another if some packet takes them in a row. A forwarding loop is such a cycle
 * too.
 */
#include <string.h>

#include "sim/model/function.h"
#include "util/alloc.h"

enum colour {
	UNSEEN,
	ON_PATH,
	CLEAR
};

struct channel {
	const struct port *port;
	uint8_t *waits_for; /* by exit port of the next switch */
	struct channel *parent;
	unsigned next_exit;
	enum colour colour;
};

struct graph {
	struct channel *channels; /* one for each port of each switch; port is NULL for others */
	size_t num_channels;
	size_t *first; /* by node: the channel of its port 0 */
	uint8_t *waits;
	uint16_t *lids; /* that some port holds, ascending */
	size_t num_lids;
};

static bool is_channel(const struct port *port)
{
	return port->info.state == PORT_ACTIVE && port_is_isl(port);
}

static struct channel *channel_of(const struct graph *graph, const struct node *node, unsigned port)
{
	return &graph->channels[graph->first[node->index] + port];
}

static void list_lids(struct graph *graph, const struct fabric *fabric)
{
	size_t count = 0, top = 0;
	uint8_t *held;

	for_each_node(node, fabric)
		top = MAX(top, device_of(node)->lft_size);
	held = xcalloc(top, 1);
	for_each_node(node, fabric)
		for (struct port *end = end_port_of(&node->ports[1]);
		     end <= end_port_of(&node->ports[node->num_ports]); end++)
			for (size_t lid = end->info.lid; lid < top && port_answers_to(end, lid);
			     lid++)
				held[lid] = 1;
	for_each_node(node, fabric)
		for_each_external_port(port, node)
			for_each_function(function, port)
				if (function->info.lid && function->info.lid < top)
					held[function->info.lid] = 1;
	graph->lids = xcalloc(top, sizeof(*graph->lids));
	for (size_t lid = 0; lid < top; lid++)
		if (held[lid])
			graph->lids[count++] = lid;
	graph->num_lids = count;
	free(held);
}

/* Returns whether there is any channel. */
static bool lay_out(struct graph *graph, const struct fabric *fabric)
{
	size_t bytes = 0;

	graph->first = xcalloc(fabric->num_nodes, sizeof(*graph->first));
	for_each_node(node, fabric) {
		if (!node_is_switch(node))
			continue;
		graph->first[node->index] = graph->num_channels;
		graph->num_channels += node->num_ports + 1;
		for_each_external_port(port, node)
			bytes += is_channel(port) ? port->peer->node->num_ports + 1 : 0;
	}
	if (!bytes)
		return false;
	graph->channels = xcalloc(graph->num_channels, sizeof(*graph->channels));
	graph->waits = xcalloc(bytes, 1);
	bytes = 0;
	for_each_node(node, fabric) {
		for_each_external_port(port, node) {
			if (!is_channel(port))
				continue;
			*channel_of(graph, node, port->num) =
				(struct channel){ .port = port, .waits_for = graph->waits + bytes };
			bytes += port->peer->node->num_ports + 1;
		}
	}
	return true;
}

/* LIDs below this are forwarded by the table. */
static size_t table_end(const struct node *node)
{
	return MIN(device_of(node)->lft_size, node->switch_info.linear_top + 1U);
}

static void add_unicast(struct graph *graph, const struct node *node)
{
	struct {
		const uint8_t *lft;
		uint8_t *waits_for;
		unsigned end, ports;
	} next[LFT_NO_PORT + 1];
	const uint8_t *lft = device_of(node)->lft;
	size_t end = table_end(node);

	for (unsigned i = 0; i <= node->num_ports; i++) {
		const struct channel *channel = channel_of(graph, node, i);
		const struct node *peer = channel->port ? channel->port->peer->node : node;

		next[i].lft = device_of(peer)->lft;
		next[i].waits_for = channel->waits_for;
		next[i].end = channel->port ? table_end(peer) : 0;
		next[i].ports = peer->num_ports;
	}
	for (size_t i = 0; i < graph->num_lids && graph->lids[i] < end; i++) {
		unsigned lid = graph->lids[i], out = lft[lid];

		if (out <= node->num_ports && lid < next[out].end &&
		    next[out].lft[lid] <= next[out].ports)
			next[out].waits_for[next[out].lft[lid]] = 1;
	}
}

static void add_multicast(struct graph *graph, const struct node *node)
{
	const struct device *device = device_of(node);

	for (size_t i = 0; i < device->mft_size; i++) {
		unsigned mlid = LID_MULTICAST_BASE + i / mft_positions(node);

		for (unsigned mask = device->mft[i]; mask; mask &= mask - 1) {
			unsigned out =
				i % mft_positions(node) * MFT_MASK_BITS + __builtin_ctz(mask);
			struct channel *channel =
				out <= node->num_ports ? channel_of(graph, node, out) : NULL;

			if (!channel || !channel->port || !switch_replicates(channel->port, mlid))
				continue;
			for_each_external_port(onward, channel->port->peer->node)
				if (onward != channel->port->peer &&
				    switch_replicates(onward, mlid))
					channel->waits_for[onward->num] = 1;
		}
	}
}

/* Depth first, without recursion. Returns the last channel of a cycle that starts at *@first. */
static struct channel *search(const struct graph *graph, struct channel *at, struct channel **first)
{
	at->colour = ON_PATH;
	while (at) {
		const struct node *node = at->port->peer->node;
		unsigned exit = at->next_exit++;
		struct channel *next;

		if (exit > node->num_ports) {
			at->colour = CLEAR;
			at = at->parent;
			continue;
		}
		next = channel_of(graph, node, exit);
		if (!at->waits_for[exit] || !next->port || next->colour == CLEAR)
			continue;
		if (next->colour == ON_PATH) {
			*first = next;
			return at;
		}
		next->colour = ON_PATH;
		next->parent = at;
		at = next;
	}
	return NULL;
}

/* Whether packets for @lid, unicast or not, take the channel. */
static bool carries(const struct channel *channel, unsigned lid)
{
	return switch_exit(channel->port->node, lid) == channel->port ||
	       switch_replicates(channel->port, lid);
}

static bool circles(const struct channel *first, const struct channel *last, unsigned lid)
{
	for (const struct channel *at = last; at != first->parent; at = at->parent)
		if (!carries(at, lid))
			return false;
	return true;
}

/* A LID whose packets take @next after @channel. */
static unsigned lid_of_turn(const struct graph *graph, const struct channel *channel,
			    const struct channel *next)
{
	unsigned mlid = LID_MULTICAST_BASE;

	for (size_t i = 0; i < graph->num_lids; i++)
		if (carries(channel, graph->lids[i]) && carries(next, graph->lids[i]))
			return graph->lids[i];
	while (mlid < LID_PERMISSIVE && !(carries(channel, mlid) && carries(next, mlid)))
		mlid++;
	return mlid;
}

static int describe(const struct graph *graph, const struct channel *first,
		    const struct channel *last, struct error *err)
{
	const struct channel *next = first;
	unsigned lid = 1;

	while (lid < LID_PERMISSIVE && !circles(first, last, lid))
		lid++;
	error_format(err, "%s", "");
	for (const struct channel *at = last; at != first->parent; next = at, at = at->parent) {
		if (lid == LID_PERMISSIVE)
			error_format(err, " (LID %u)%s", lid_of_turn(graph, at, next), err->text);
		error_format(err, " \"%s\":%u%s", at->port->node->name, at->port->num, err->text);
	}
	if (lid < LID_PERMISSIVE)
		return error_set(err, "a forwarding loop for LID %u through%s", lid, err->text);
	return error_set(err, "a credit loop, if all traffic shares a VL, through%s", err->text);
}

static int find_cycle(struct graph *graph, const struct fabric *fabric, struct error *err)
{
	struct channel *first, *last;

	list_lids(graph, fabric);
	for_each_node(node, fabric) {
		if (node_is_switch(node)) {
			add_unicast(graph, node);
			add_multicast(graph, node);
		}
	}
	for (struct channel *at = graph->channels; at < graph->channels + graph->num_channels; at++)
		if (at->port && at->colour == UNSEEN && (last = search(graph, at, &first)))
			return describe(graph, first, last, err);
	return 0;
}

int sim_check_loops(const struct sim *sim, struct error *err)
{
	struct graph graph = { 0 };
	int result = lay_out(&graph, sim->fabric) ? find_cycle(&graph, sim->fabric, err) : 0;

	free(graph.channels);
	free(graph.first);
	free(graph.waits);
	free(graph.lids);
	return result;
}

void sim_watch_loops(struct sim *sim, bool watch)
{
	sim->watch_loops = watch;
}
