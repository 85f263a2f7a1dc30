/*
 * Slurm's topology.conf. Slurm asks only which hosts are near each other, and is slow with many
 * switches, so a switch that reaches no more than another of its level is folded into that one.
 * The rails of a host with several adapters thus become one leaf, and parallel spines one spine.
 */
#include <ctype.h>
#include <string.h>

#include "diag/operator/export/export.h"
#include "fabric/health/hostlist.h"
#include "fabric/health/wording.h"
#include "fabric/resolve.h"
#include "routing/report/tiers.h"
#include "util/alloc.h"
#include "util/json.h"

/* A line of the file: hosts on level 0, and groups of the level below on the others. */
struct group {
	const struct node *node; /* that gives it its name */
	json_t *members;	 /* an object, as a set of names */
	struct group *folded_into;
	char *name;
};

struct writer {
	FILE *out;
	const struct fabric *fabric;
	struct tiers tiers;
	int last_level;
	struct group *groups; /* of the level last written, by node index */
	char **leaf_names;    /* by node index: the line that has its own hosts */
	json_t *names;	      /* of all groups so far */
	json_t *tops;	      /* those that are in no other */
};

static void add_to(json_t *set, const char *name)
{
	json_object_set_new(set, name, json_true());
}

static bool is_within(json_t *set, const json_t *other)
{
	for (void *at = json_object_iter(set); at; at = json_object_iter_next(set, at))
		if (!json_object_get(other, json_object_iter_key(at)))
			return false;
	return true;
}

/* Only letters, digits and "-_." reach the file, and no name comes twice. */
static char *claim_name(struct writer *w, const char *wish)
{
	char *base = xstrdup(wish), *name;

	for (char *c = base; *c; c++)
		if (!isalnum((unsigned char)*c) && (c == base || !strchr("-_.", *c)))
			*c = '_';
	name = xstrdup(*base ? base : "switch");
	for (unsigned n = 2; json_object_get(w->names, name); n++) {
		free(name);
		name = xasprintf("%s_%u", base, n);
	}
	add_to(w->names, name);
	free(base);
	return name;
}

static char *name_for(struct writer *w, const struct node *node, int level)
{
	const char *suffix =
		!level && w->tiers.is_tree && tier_of(&w->tiers, node) > 0 ? "-hosts" : "";
	struct label wish;
	size_t length;
	const char *own = name_host(node->name, &length);

	if (node_is_unnamed(node) || node_namesake(node))
		snprintf(wish.text, sizeof(wish.text), "sw-%016" PRIx64 "%s", node->guid, suffix);
	else if (own != node->name && strstr(own, "/U1") == strchr(own, '/'))
		snprintf(wish.text, sizeof(wish.text), "%.*s%s", (int)length, own, suffix);
	else /* The chips of a director differ only in what follows its name. */
		snprintf(wish.text, sizeof(wish.text), "%.200s%s", own, suffix);
	return claim_name(w, wish.text);
}

static void write_line(struct writer *w, const char *name, const char *key, json_t *members)
{
	const char **list = xcalloc(json_object_size(members), sizeof(*list));
	size_t count = 0;

	for (void *at = json_object_iter(members); at; at = json_object_iter_next(members, at))
		list[count++] = json_object_iter_key(at);
	fprintf(w->out, "SwitchName=%s %s=", name, key);
	hostlist_write(w->out, list, count);
	fputc('\n', w->out);
	free(list);
}

static struct group *line_group(struct group *group)
{
	while (group->folded_into)
		group = group->folded_into;
	return group;
}

static const char *line_of(const struct group *group)
{
	return line_group((struct group *)group)->name;
}

static json_t *members_of(const struct writer *w, const struct node *node, int level)
{
	json_t *members = json_object();
	struct label host;

	if (level && w->leaf_names[node->index])
		add_to(members, w->leaf_names[node->index]);
	for_each_external_port(port, node) {
		const struct group *below;

		if (!port->peer)
			continue;
		if (!level && host_name_of(port->peer->node, &host))
			add_to(members, host.text);
		below = level ? &w->groups[port->peer->node->index] : NULL;
		if (below && below->members && tier_of(&w->tiers, below->node) == level - 1)
			add_to(members, line_of(below));
	}
	return members;
}

static int by_name(const void *a, const void *b)
{
	return compare_nodes((*(struct group *const *)a)->node, (*(struct group *const *)b)->node);
}

static int largest_first(const void *a, const void *b)
{
	size_t x = json_object_size((*(struct group *const *)a)->members);
	size_t y = json_object_size((*(struct group *const *)b)->members);

	return x != y ? (x < y) - (x > y) : by_name(a, b);
}

/* Moves the groups that stay to the front, in the order of their names, and counts them. */
static size_t fold(struct group **groups, size_t count)
{
	size_t kept = 0;

	qsort(groups, count, sizeof(*groups), largest_first);
	for (size_t i = 0; i < count; i++) {
		struct group *group = groups[i];

		for (size_t k = 0; k < kept && !group->folded_into; k++)
			if (is_within(group->members, groups[k]->members))
				group->folded_into = groups[k];
		if (!group->folded_into)
			groups[kept++] = group;
	}
	qsort(groups, kept, sizeof(*groups), by_name);
	return kept;
}

/* By host name: how many of its adapters lead to each of the @kept groups. */
static json_t *count_adapters(const struct writer *w, struct group *groups, struct group **kept,
			      size_t count)
{
	size_t *place = xcalloc(w->fabric->num_nodes, sizeof(*place));
	json_t *hosts = json_object();
	struct label host, key;

	for (size_t i = 0; i < count; i++)
		place[kept[i] - groups] = i;
	for_each_node(node, w->fabric) {
		for_each_external_port(port, node) {
			json_t *votes;

			if (!port->peer || !node_is_switch(port->peer->node) ||
			    !host_name_of(node, &host))
				continue;
			if (!json_object_get(hosts, host.text))
				json_object_set_new(hosts, host.text, json_object());
			votes = json_object_get(hosts, host.text);
			snprintf(key.text, sizeof(key.text), "%zu",
				 place[line_group(&groups[port->peer->node->index]) - groups]);
			json_object_set_new(votes, key.text,
					    json_integer(json_number_of(votes, key.text) + 1));
		}
	}
	free(place);
	return hosts;
}

/* The index with the most votes, and of those the first. */
static size_t find_majority(json_t *votes)
{
	size_t best = SIZE_MAX;
	json_int_t most = 0;
	const char *key;
	json_t *count;

	json_object_foreach(votes, key, count) {
		size_t index = strtoul(key, NULL, 10);

		if (json_integer_value(count) > most ||
		    (json_integer_value(count) == most && index < best)) {
			most = json_integer_value(count);
			best = index;
		}
	}
	return best;
}

/*
 * Slurm wants each host under one leaf, so it goes where most of its adapters are. A leaf that
 * loses all its hosts follows them. Returns how many of the @kept groups are left.
 */
static size_t part_leaves(const struct writer *w, struct group *groups, struct group **kept,
			  size_t count)
{
	json_t *hosts = count_adapters(w, groups, kept, count), *votes, *unused;
	const char *host, *key;
	size_t left = 0;

	json_object_foreach(hosts, host, votes) {
		struct group *home = kept[find_majority(votes)];

		json_object_foreach(votes, key, unused) {
			struct group *other = kept[strtoul(key, NULL, 10)];

			if (other == home)
				continue;
			json_object_del(other->members, host);
			if (!json_object_size(other->members))
				other->folded_into = home;
		}
	}
	json_decref(hosts);
	for (size_t i = 0; i < count; i++)
		if (!kept[i]->folded_into)
			kept[left++] = kept[i];
	return left;
}

static void free_groups(struct writer *w)
{
	for (size_t i = 0; w->groups && i < w->fabric->num_nodes; i++) {
		json_decref(w->groups[i].members);
		free(w->groups[i].name);
	}
	free(w->groups);
}

static void write_group(struct writer *w, struct group *group, int level)
{
	json_t *members = group->members;

	if (level && json_object_size(members) == 1) {
		group->name = xstrdup(json_object_iter_key(json_object_iter(members)));
		return;
	}
	if (level != w->last_level)
		fprintf(w->out, "\n# Level %d\n", level);
	w->last_level = level;
	group->name = name_for(w, group->node, level);
	write_line(w, group->name, level ? "Switches" : "Nodes", members);
	for (void *at = json_object_iter(members); level && at;
	     at = json_object_iter_next(members, at))
		json_object_del(w->tops, json_object_iter_key(at));
	add_to(w->tops, group->name);
}

/* A line has either hosts or switches, so the hosts on a spine make a leaf of their own. */
static void write_level(struct writer *w, int level)
{
	struct group *groups = xcalloc(w->fabric->num_nodes, sizeof(*groups));
	struct group **list = xcalloc(w->fabric->num_nodes, sizeof(*list));
	size_t count = 0;

	for_each_node(node, w->fabric) {
		json_t *members;

		if (!node_is_switch(node) || (level && tier_of(&w->tiers, node) != level))
			continue;
		members = members_of(w, node, level);
		if (json_object_size(members)) {
			list[count] = &groups[node->index];
			*list[count++] = (struct group){ .node = node, .members = members };
		} else {
			json_decref(members);
		}
	}
	count = fold(list, count);
	if (!level)
		count = part_leaves(w, groups, list, count);
	for (size_t i = 0; i < count; i++)
		write_group(w, list[i], level);
	for (size_t i = 0; !level && i < w->fabric->num_nodes; i++)
		if (groups[i].members)
			w->leaf_names[i] = xstrdup(line_of(&groups[i]));
	free(list);
	free_groups(w);
	w->groups = groups;
}

/* Those whose switch is away, and which have no adapter on another. */
static void write_homeless(struct writer *w)
{
	json_t *homeless = json_object();
	struct label host;
	char *name;

	for_each_node(node, w->fabric)
		if (host_name_of(node, &host))
			add_to(homeless, host.text);
	for_each_node(node, w->fabric)
		for_each_external_port(port, node)
			if (port->peer && node_is_switch(port->peer->node) &&
			    host_name_of(node, &host))
				json_object_del(homeless, host.text);
	if (json_object_size(homeless)) {
		name = claim_name(w, "away");
		fputs("\n# Not a switch: the hosts whose own switch is not in the subnet now.\n",
		      w->out);
		write_line(w, name, "Nodes", homeless);
		add_to(w->tops, name);
		free(name);
	}
	json_decref(homeless);
}

static bool has_named_host(const struct fabric *fabric)
{
	struct label name;

	for_each_node(node, fabric)
		for_each_external_port(port, node)
			if (port->peer && node_is_switch(port->peer->node) &&
			    host_name_of(node, &name))
				return true;
	return false;
}

int export_slurm(FILE *out, const struct fabric *fabric, struct error *err)
{
	struct writer w = { .out = out, .fabric = fabric, .last_level = NO_TIER };
	char *root;

	warn_of_unnamed_hosts(fabric);
	if (!has_named_host(fabric))
		return error_set(
			err, "no switch has a host with a name, so there is nothing to tell Slurm");
	w.leaf_names = xcalloc(fabric->num_nodes, sizeof(*w.leaf_names));
	w.names = json_object();
	w.tops = json_object();
	tiers_find(&w.tiers, fabric);
	fputs("# topology.conf for TopologyPlugin=topology/tree, from weft export slurm.\n"
	      "# Switches that lead to the same hosts share a line, under the name of one.\n",
	      out);
	write_level(&w, 0);
	for (int level = 1;
	     w.tiers.is_tree && level < (int)w.tiers.num_levels && json_object_size(w.tops) > 1;
	     level++)
		write_level(&w, level);
	write_homeless(&w);
	/* Slurm runs a job only on hosts that have a switch in common. */
	if (json_object_size(w.tops) > 1) {
		root = claim_name(&w, "fabric");
		fputs("\n# Not a switch: it joins the others, so that a job can span them.\n", out);
		write_line(&w, root, "Switches", w.tops);
		free(root);
	}
	free_groups(&w);
	for (size_t i = 0; i < fabric->num_nodes; i++)
		free(w.leaf_names[i]);
	free(w.leaf_names);
	tiers_clear(&w.tiers);
	json_decref(w.names);
	json_decref(w.tops);
	return 0;
}
