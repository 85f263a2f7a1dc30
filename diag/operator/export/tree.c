/* Folds the switches level by level, from the leaves up. */
#include "diag/operator/export/tree.h"

#include <ctype.h>
#include <string.h>

#include "fabric/health/hostlist.h"
#include "fabric/health/wording.h"
#include "fabric/resolve.h"
#include "routing/report/tiers.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/sets.h"

/* What may become a branch: hosts on level 0, and groups of the level below on the others. */
struct group {
	const struct node *node; /* that gives it its name */
	json_t *members;	 /* an object, as a set of names */
	struct group *folded_into;
	char *name;
};

struct builder {
	struct host_tree *tree;
	const struct fabric *fabric;
	struct tiers tiers;
	struct group *groups; /* of the level last added, by node index */
	char **leaf_names;    /* by node index: the branch that has its own hosts */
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

/* Only letters, digits and "-_." reach a file, and no name comes twice. */
static char *claim_name(struct builder *b, const char *wish)
{
	char *base = xstrdup(wish), *name;

	for (char *c = base; *c; c++)
		if (!isalnum((unsigned char)*c) && (c == base || !strchr("-_.", *c)))
			*c = '_';
	name = xstrdup(*base ? base : "switch");
	for (unsigned n = 2; json_object_get(b->names, name); n++) {
		free(name);
		name = xasprintf("%s_%u", base, n);
	}
	add_to(b->names, name);
	free(base);
	return name;
}

static char *name_for(struct builder *b, const struct node *node, int level)
{
	const char *suffix =
		!level && b->tiers.is_tree && tier_of(&b->tiers, node) > 0 ? "-hosts" : "";
	struct label wish;
	size_t length;
	const char *own = name_host(node->name, &length);

	if (node_is_unnamed(node) || node_namesake(node))
		snprintf(wish.text, sizeof(wish.text), "sw-%016" PRIx64 "%s", node->guid, suffix);
	else if (own != node->name && strstr(own, "/U1") == strchr(own, '/'))
		snprintf(wish.text, sizeof(wish.text), "%.*s%s", (int)length, own, suffix);
	else /* The chips of a director differ only in what follows its name. */
		snprintf(wish.text, sizeof(wish.text), "%.200s%s", own, suffix);
	return claim_name(b, wish.text);
}

static void add_branch(struct builder *b, const char *name, int level, json_t *members,
		       const char *remark)
{
	struct host_tree *tree = b->tree;

	tree->branches =
		xgrow(tree->branches, &tree->capacity, tree->count + 1, sizeof(*tree->branches));
	tree->branches[tree->count++] =
		(struct branch){ xstrdup(name), level, json_incref(members), remark };
}

static struct group *kept_group(struct group *group)
{
	while (group->folded_into)
		group = group->folded_into;
	return group;
}

static const char *branch_of(const struct group *group)
{
	return kept_group((struct group *)group)->name;
}

static json_t *members_of(const struct builder *b, const struct node *node, int level)
{
	json_t *members = json_object();
	struct label host;

	if (level && b->leaf_names[node->index])
		add_to(members, b->leaf_names[node->index]);
	for_each_external_port(port, node) {
		const struct group *below;

		if (!port->peer)
			continue;
		if (!level && host_name_of(port->peer->node, &host))
			add_to(members, host.text);
		below = level ? &b->groups[port->peer->node->index] : NULL;
		if (below && below->members && tier_of(&b->tiers, below->node) == level - 1)
			add_to(members, branch_of(below));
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
static json_t *count_adapters(const struct builder *b, struct group *groups, struct group **kept,
			      size_t count)
{
	size_t *place = xcalloc(b->fabric->num_nodes, sizeof(*place));
	json_t *hosts = json_object();
	struct label host, key;

	for (size_t i = 0; i < count; i++)
		place[kept[i] - groups] = i;
	for_each_node(node, b->fabric) {
		for_each_external_port(port, node) {
			json_t *votes;

			if (!port->peer || !node_is_switch(port->peer->node) ||
			    !host_name_of(node, &host))
				continue;
			if (!json_object_get(hosts, host.text))
				json_object_set_new(hosts, host.text, json_object());
			votes = json_object_get(hosts, host.text);
			snprintf(key.text, sizeof(key.text), "%zu",
				 place[kept_group(&groups[port->peer->node->index]) - groups]);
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
static size_t part_leaves(const struct builder *b, struct group *groups, struct group **kept,
			  size_t count)
{
	json_t *hosts = count_adapters(b, groups, kept, count), *votes, *unused;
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

static void free_groups(struct builder *b)
{
	for (size_t i = 0; b->groups && i < b->fabric->num_nodes; i++) {
		json_decref(b->groups[i].members);
		free(b->groups[i].name);
	}
	free(b->groups);
}

static void add_group(struct builder *b, struct group *group, int level)
{
	json_t *members = group->members;

	if (level && json_object_size(members) == 1) {
		group->name = xstrdup(json_object_iter_key(json_object_iter(members)));
		return;
	}
	group->name = name_for(b, group->node, level);
	add_branch(b, group->name, level, members, NULL);
	for (void *at = json_object_iter(members); level && at;
	     at = json_object_iter_next(members, at))
		json_object_del(b->tops, json_object_iter_key(at));
	add_to(b->tops, group->name);
}

/* A branch has either hosts or switches, so the hosts on a spine make a leaf of their own. */
static void add_level(struct builder *b, int level)
{
	struct group *groups = xcalloc(b->fabric->num_nodes, sizeof(*groups));
	struct group **list = xcalloc(b->fabric->num_nodes, sizeof(*list));
	size_t count = 0;

	for_each_node(node, b->fabric) {
		json_t *members;

		if (!node_is_switch(node) || (level && tier_of(&b->tiers, node) != level))
			continue;
		members = members_of(b, node, level);
		if (json_object_size(members)) {
			list[count] = &groups[node->index];
			*list[count++] = (struct group){ .node = node, .members = members };
		} else {
			json_decref(members);
		}
	}
	count = fold(list, count);
	if (!level)
		count = part_leaves(b, groups, list, count);
	for (size_t i = 0; i < count; i++)
		add_group(b, list[i], level);
	for (size_t i = 0; !level && i < b->fabric->num_nodes; i++)
		if (groups[i].members)
			b->leaf_names[i] = xstrdup(branch_of(&groups[i]));
	free(list);
	free_groups(b);
	b->groups = groups;
}

/* Those whose switch is away, and which have no adapter on another. */
static void add_homeless(struct builder *b)
{
	json_t *homeless = json_object();
	struct label host;
	char *name;

	for_each_node(node, b->fabric)
		if (host_name_of(node, &host))
			add_to(homeless, host.text);
	for_each_node(node, b->fabric)
		for_each_external_port(port, node)
			if (port->peer && node_is_switch(port->peer->node) &&
			    host_name_of(node, &host))
				json_object_del(homeless, host.text);
	if (json_object_size(homeless)) {
		name = claim_name(b, "away");
		add_branch(b, name, 0, homeless,
			   "the hosts whose own switch is not in the subnet now");
		add_to(b->tops, name);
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

int host_tree_find(struct host_tree *tree, const struct fabric *fabric, struct error *err)
{
	struct builder b = { .tree = tree, .fabric = fabric };
	char *root;

	*tree = (struct host_tree){ 0 };
	warn_of_unnamed_hosts(fabric);
	if (!has_named_host(fabric))
		return error_set(
			err,
			"no switch has a host with a name, so there is nothing to tell a scheduler");
	b.leaf_names = xcalloc(fabric->num_nodes, sizeof(*b.leaf_names));
	b.names = json_object();
	b.tops = json_object();
	tiers_find(&b.tiers, fabric);
	add_level(&b, 0);
	for (int level = 1;
	     b.tiers.is_tree && level < (int)b.tiers.num_levels && json_object_size(b.tops) > 1;
	     level++)
		add_level(&b, level);
	add_homeless(&b);
	/* Slurm runs a job only on hosts that have a switch in common. */
	if (json_object_size(b.tops) > 1) {
		root = claim_name(&b, "fabric");
		add_branch(&b, root, (int)b.tiers.num_levels + 1, b.tops,
			   "it joins the others, so that a job can span them");
		free(root);
	}
	free_groups(&b);
	for (size_t i = 0; i < fabric->num_nodes; i++)
		free(b.leaf_names[i]);
	free(b.leaf_names);
	tiers_clear(&b.tiers);
	json_decref(b.names);
	json_decref(b.tops);
	return 0;
}

void host_tree_clear(struct host_tree *tree)
{
	for (size_t i = 0; i < tree->count; i++) {
		free(tree->branches[i].name);
		json_decref(tree->branches[i].members);
	}
	free(tree->branches);
}

void branch_write_members(FILE *out, const struct branch *branch)
{
	const char **names = xcalloc(json_object_size(branch->members), sizeof(*names)), *name;
	size_t count = 0;
	json_t *unused;

	json_object_foreach(branch->members, name, unused)
		names[count++] = name;
	hostlist_write(out, names, count);
	free(names);
}

/* The first branch of a set's highest level stands for it. */
static void find_heads(const struct host_tree *tree, uint32_t *sets, uint32_t *heads)
{
	for (uint32_t i = 0; i < tree->count; i++) {
		uint32_t set = sets_find(sets, i);

		if (set == i || tree->branches[i].level > tree->branches[heads[set]].level)
			heads[set] = i;
	}
	for (uint32_t i = 0; i < tree->count; i++)
		heads[i] = heads[sets_find(sets, i)];
}

uint32_t *host_tree_tiers(const struct host_tree *tree, unsigned *num_tiers)
{
	uint32_t *sets = sets_create(tree->count), *tiers = sets_create(tree->count);
	json_t *places = json_object(), *unused;
	const char *name;

	*num_tiers = 1;
	for (uint32_t i = 0; i < tree->count; i++) {
		const struct branch *branch = &tree->branches[i];

		json_set_count(places, branch->name, i);
		if (!branch->level)
			continue;
		json_object_foreach(branch->members, name, unused)
			sets_join(sets, i, json_number_of(places, name));
		if (i + 1 < tree->count && branch[1].level == branch->level)
			continue;
		tiers = xreallocarray(tiers, ++*num_tiers * tree->count, sizeof(*tiers));
		find_heads(tree, sets, &tiers[(*num_tiers - 1) * tree->count]);
	}
	json_decref(places);
	free(sets);
	return tiers;
}

struct ranking {
	uint32_t *tiers;
	unsigned num_tiers;
	size_t count;
};

static int compare_leaves(const void *a, const void *b, void *arg)
{
	const struct ranking *ranking = arg;

	for (unsigned tier = ranking->num_tiers; tier--;) {
		const uint32_t *heads = &ranking->tiers[tier * ranking->count];
		uint32_t x = heads[*(const uint32_t *)a], y = heads[*(const uint32_t *)b];

		if (x != y)
			return x < y ? -1 : 1;
	}
	return 0;
}

uint32_t *host_tree_leaves(const struct host_tree *tree, size_t *count)
{
	uint32_t *leaves = xcalloc(tree->count, sizeof(*leaves));
	struct ranking ranking = { .count = tree->count };

	ranking.tiers = host_tree_tiers(tree, &ranking.num_tiers);
	*count = 0;
	for (uint32_t i = 0; i < tree->count; i++)
		if (!tree->branches[i].level)
			leaves[(*count)++] = i;
	qsort_r(leaves, *count, sizeof(*leaves), compare_leaves, &ranking);
	free(ranking.tiers);
	return leaves;
}
