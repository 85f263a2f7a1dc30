/* Lists the ports that each end means, and pairs them rail by rail. */
#include "diag/operator/path_pairs.h"

#include <string.h>

#include "db/history.h"
#include "fabric/health/wording.h"
#include "fabric/resolve.h"
#include "util/alloc.h"
#include "util/log.h"

struct member {
	struct path_end end;
	bool is_paired;
};

/* The ports that one word means. Those that are in the fabric come first. */
struct side {
	struct member *members;
	size_t count, num_present, capacity;
	size_t turn; /* the next to be paired once more */
};

struct pairing {
	struct side sides[2];
	struct path_pair *pairs;
	size_t count;
};

static void explain_absence(const struct invocation *call, const struct present *present,
			    const char *word, struct error *err)
{
	struct fabric *ever = fabric_create();
	sqlite3 *db = NULL;
	struct referent *found = NULL;
	struct error unused;
	size_t count = 0, gone = 0;

	if (present->status)
		db = present_open_database(call, &unused);
	if (db && !history_read_departed(db, ever))
		found = fabric_resolve_all(ever, word, &count, &unused);
	for (size_t i = 0; i < count; i++)
		gone += !fabric_find_node(present->fabric, found[i].node->guid);
	if (gone == 1 && count == 1)
		error_format(err,
			     "%s has left the fabric, or does not answer; see weft events --node "
			     "0x%016" PRIx64,
			     node_label(found->node).text, found->node->guid);
	else if (gone && gone == count)
		error_format(
			err,
			"\"%.64s\" has left the fabric, or does not answer; see weft events --node '%.64s'",
			word, word);
	free(found);
	sqlite3_close(db);
	fabric_destroy(ever);
}

static void add_member(struct side *side, struct path_end end)
{
	side->members =
		xgrow(side->members, &side->capacity, side->count + 1, sizeof(*side->members));
	side->members[side->count++] = (struct member){ .end = end };
	side->num_present += !end.is_absent;
}

static void add_ports(struct side *side, const struct referent *found)
{
	const struct node *node = found->node;
	size_t before = side->count;

	if (!found->port && !node_is_switch(node))
		for_each_external_port(port, node)
			if (port->peer)
				add_member(side, (struct path_end){ .port = port });
	if (side->count == before)
		add_member(side, (struct path_end){ .port = node_is_switch(node) ? &node->ports[0] :
							    found->port		 ? found->port :
										   &node->ports[1],
						    .lid = found->lid });
}

/* Nodes that have one name, or none of their own, may be in different machines. */
static bool is_one_host(const struct referent *found, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!nodes_share_host(found[i].node, found->node) || node_namesake(found[i].node) ||
		    node_is_unnamed(found[i].node))
			return false;
	return true;
}

static int order_members(const void *a, const void *b)
{
	return compare_ports(((const struct member *)a)->end.port,
			     ((const struct member *)b)->end.port);
}

static int list_present(const struct invocation *call, const struct present *present,
			const char *word, struct side *side, struct error *err)
{
	struct referent *found;
	size_t count;

	if (!word) {
		if (!present->fabric->sm_port)
			return error_set(err, "the local port is unknown; name both ends");
		add_member(side, (struct path_end){ .port = present->fabric->sm_port });
		return 0;
	}
	found = fabric_resolve_all(present->fabric, word, &count, err);
	if (count > 1 && !is_one_host(found, count))
		count = !fabric_resolve(present->fabric, word, found, err);
	for (size_t i = 0; i < count; i++)
		add_ports(side, &found[i]);
	free(found);
	if (!side->count) {
		explain_absence(call, present, word, err);
		return -1;
	}
	qsort(side->members, side->count, sizeof(*side->members), order_members);
	return 0;
}

/* What follows the host in the name of the port's adapter. */
static const char *rail_of(const struct port *port)
{
	size_t length;
	const char *host = name_host(port->node->name, &length);

	return host + length;
}

static bool has_rail(const struct side *side, const struct port *port)
{
	for (size_t i = 0; i < side->count; i++)
		if (!strcmp(rail_of(side->members[i].end.port), rail_of(port)))
			return true;
	return false;
}

static void list_absent(const struct present *present, const char *word, struct side *side)
{
	const struct fabric *fabric = present->fabric;
	const struct node *known = side->members[0].end.port->node;
	struct error unused;
	size_t count;
	struct referent *found = fabric_resolve_all(fabric, word, &count, &unused);

	for (size_t i = 0; i < count; i++) {
		const struct node *node = found[i].node;

		if (node->index >= fabric->num_nodes - present->num_absent &&
		    nodes_share_host(node, known) && !node_is_unnamed(node) &&
		    !has_rail(side, &node->ports[1]))
			add_member(side,
				   (struct path_end){ .port = &node->ports[1], .is_absent = true });
	}
	free(found);
}

static void join(struct pairing *p, struct member *from, struct member *to)
{
	p->pairs[p->count++] = (struct path_pair){ { from->end, to->end } };
	from->is_paired = to->is_paired = true;
}

static bool are_one_rail(const struct pairing *p, const struct path_end *from,
			 const struct path_end *to)
{
	if (strcmp(rail_of(from->port), rail_of(to->port)) != 0)
		return false;
	if (!from->is_absent && !to->is_absent)
		return from->port->num == to->port->num;
	/* An adapter may have been taken out for good, so only a host with rails misses it. */
	return from->is_absent != to->is_absent && p->sides[from->is_absent].num_present > 1;
}

static void pair_rails(struct pairing *p)
{
	struct side *from = &p->sides[0], *to = &p->sides[1];

	for (struct member *a = from->members; a < from->members + from->count; a++)
		for (struct member *b = to->members; b < to->members + to->count; b++)
			if (!a->is_paired && !b->is_paired && are_one_rail(p, &a->end, &b->end))
				join(p, a, b);
}

static struct member *first_unpaired(const struct side *side)
{
	for (size_t i = 0; i < side->num_present; i++)
		if (!side->members[i].is_paired)
			return &side->members[i];
	return NULL;
}

/* One that is unpaired, or else each in turn. */
static struct member *next_member(struct side *side)
{
	if (first_unpaired(side))
		return first_unpaired(side);
	if (side->turn == side->num_present)
		side->turn = 0;
	return &side->members[side->turn++];
}

static void pair_the_rest(struct pairing *p)
{
	while (first_unpaired(&p->sides[0]) || first_unpaired(&p->sides[1]))
		join(p, next_member(&p->sides[0]), next_member(&p->sides[1]));
}

static void warn_of_unpaired(const struct side *side)
{
	for (size_t i = side->num_present; i < side->count; i++)
		if (!side->members[i].is_paired)
			log_warning("%s has left the fabric, and is left out",
				    say_node(side->members[i].end.port->node).text);
}

static int order_pairs(const void *a, const void *b)
{
	const struct path_pair *x = a, *y = b;
	int by_start = compare_ports(x->ends[0].port, y->ends[0].port);

	return by_start ? by_start : compare_ports(x->ends[1].port, y->ends[1].port);
}

struct path_pair *path_pairs_find(const struct invocation *call, struct present *present,
				  const char *const words[2], size_t *count, struct error *err)
{
	struct pairing p = { 0 };

	if (!list_present(call, present, words[0], &p.sides[0], err) &&
	    !list_present(call, present, words[1], &p.sides[1], err)) {
		present_add_absent_hosts(call, present);
		for (int i = 0; i < 2; i++)
			if (words[i] && present->num_absent)
				list_absent(present, words[i], &p.sides[i]);
		p.pairs = xcalloc(p.sides[0].count + p.sides[1].count, sizeof(*p.pairs));
		pair_rails(&p);
		pair_the_rest(&p);
		qsort(p.pairs, p.count, sizeof(*p.pairs), order_pairs);
	}
	for (int i = 0; i < 2; i++) {
		warn_of_unpaired(&p.sides[i]);
		free(p.sides[i].members);
	}
	*count = p.count;
	return p.pairs;
}
