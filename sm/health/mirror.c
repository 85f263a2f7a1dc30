/*
 * The job's copy of the model, and the part of it that a checkup has to examine: the nodes that
 * were touched, those that the last checkup suspected, and whichever a check would compare with
 * these.
 */
#include "sm/health/checkup.h"

#include "fabric/resolve.h"
#include "util/alloc.h"
#include "util/hash.h"

/* The nodes whose names begin with one host's, as do all namesakes. */
struct family {
	uint64_t listed_in; /* the last listing that has it */
	size_t count;
	uint64_t guids[]; /* some may have left or been renamed since */
};

struct mirror {
	struct fabric *fabric;
	bool is_excerpt;
	struct wiring *whole; /* the model's, if it is an excerpt of one that was seen */
	struct guid_map families;
	uint64_t listing;
	struct node_guids suspects, misnamed;
	struct node_guids bereft; /* namesakes of nodes that have been taken out */
	size_t host_cables;
	uint64_t holders[LID_UNICAST_MAX + 1]; /* the GUID of the port last seen with each LID */
};

static uint64_t family_key(const char *name)
{
	size_t length;
	const char *host = name_host(name, &length);

	return hash_bytes(0, host, length);
}

static void join_family(struct mirror *mirror, const struct node *node)
{
	uint64_t key = family_key(node->name);
	struct family *family = guid_map_get(&mirror->families, key);
	size_t count = family ? family->count : 0;

	family = xreallocarray(family, 1, sizeof(*family) + (count + 1) * sizeof(*family->guids));
	family->listed_in = 0;
	family->count = count + 1;
	family->guids[count] = node->guid;
	guid_map_put(&mirror->families, key, family);
}

/* Adds the family of @name to @set, unless this listing has it, and weeds it. */
static void list_family(struct mirror *mirror, const char *name, struct node_set *set)
{
	uint64_t key = family_key(name);
	struct family *family = guid_map_get(&mirror->families, key);
	struct node_set members = { 0 };

	if (!family || family->listed_in == mirror->listing)
		return;
	family->listed_in = mirror->listing;
	while (family->count) {
		struct node *node =
			fabric_find_node(mirror->fabric, family->guids[--family->count]);

		if (node && family_key(node->name) == key)
			node_set_add(&members, node);
	}
	node_set_sort(&members);
	for_each_node(node, &members) {
		family->guids[family->count++] = node->guid;
		node_set_add(set, node);
	}
	node_set_clear(&members);
}

static size_t count_host_cables(const struct node *node)
{
	size_t count = 0;

	for_each_external_port(port, node)
		count += port->peer && node_is_host(node) && is_listed_end(port->peer);
	return count;
}

void mirror_free(struct mirror *mirror)
{
	struct family *family;

	if (!mirror)
		return;
	for (size_t cursor = 0; (family = guid_map_next(&mirror->families, &cursor));)
		free(family);
	guid_map_clear(&mirror->families);
	fabric_destroy(mirror->fabric);
	wiring_free(mirror->whole);
	free(mirror->suspects.guids);
	free(mirror->misnamed.guids);
	free(mirror->bereft.guids);
	free(mirror);
}

static void add_twin(struct node_set *twins, const struct fabric *copy, uint64_t guid)
{
	if (fabric_find_node(copy, guid))
		node_set_add(twins, fabric_find_node(copy, guid));
}

static struct node_set twins_of(const struct node_set *nodes, const struct fabric *copy)
{
	struct node_set twins = { 0 };

	if (nodes->is_all)
		return node_set_of_all(copy);
	for_each_node(node, nodes)
		add_twin(&twins, copy, node->guid);
	for (size_t i = 0; i < nodes->num_gone; i++)
		add_twin(&twins, copy, nodes->gone[i]);
	return twins;
}

static void take_out(struct mirror *mirror, const struct node_set *nodes)
{
	for_each_node(node, nodes) {
		mirror->host_cables -= count_host_cables(node);
		if (node_namesake(node))
			node_guids_add(&mirror->bereft, node_namesake(node));
	}
	for_each_node(node, nodes)
		fabric_remove_node(mirror->fabric, node);
}

bool mirror_is_excerpt(const struct mirror *mirror)
{
	return mirror && mirror->is_excerpt;
}

/* Gives the recollection the cables that the last checkup saw among the nodes @old. */
static void recall_wiring(struct checkup *checkup, struct node_set *old)
{
	struct recollection *recollection = checkup->recollection;

	if (recollection->saw_fabric && mirror_is_excerpt(recollection->mirror)) {
		recollection->wiring = recollection->mirror->whole;
		recollection->mirror->whole = NULL;
	} else if (recollection->saw_fabric) {
		recollection->wiring = wiring_of(old);
	}
	recollection->saw_fabric = checkup->sees_fabric;
}

void mirror_follow_briefly(struct checkup *checkup, const struct fabric *model,
			   const struct node_set *touched)
{
	struct recollection *recollection = checkup->recollection;
	struct mirror *last = recollection->mirror, *mirror = xcalloc(1, sizeof(*mirror));
	struct node_set nodes = last ? node_set_of_all(last->fabric) : (struct node_set){ 0 };
	struct node_set changed = { 0 };
	bool stands = mirror_is_excerpt(last) && last->whole && !touched->is_all &&
		      !touched->num_nodes && !touched->num_gone;

	recall_wiring(checkup, &nodes);
	node_set_clear(&nodes);
	mirror_free(last);
	recollection->mirror = mirror;
	mirror->is_excerpt = true;
	if (stands) {
		mirror->whole = recollection->wiring;
		recollection->wiring = wiring_of(&nodes);
	} else if (checkup->sees_fabric) {
		wiring_keep_changes(recollection->wiring, model, &changed);
		nodes = node_set_of_all(model);
		mirror->whole = wiring_of(&nodes);
		node_set_clear(&nodes);
	}
	nodes = excerpt_choose(checkup, model, &changed);
	checkup->fabric = mirror->fabric = fabric_create();
	fabric_copy_nodes(mirror->fabric, model, nodes.nodes, nodes.num_nodes);
	checkup->touched = stands ? (struct node_set){ 0 } : node_set_of_all(mirror->fabric);
	node_set_clear(&changed);
	node_set_clear(&nodes);
}

void mirror_follow(struct checkup *checkup, const struct fabric *model,
		   const struct node_set *touched)
{
	struct recollection *recollection = checkup->recollection;
	struct mirror *mirror = recollection->mirror;
	struct node_set old = mirror ? twins_of(touched, mirror->fabric) : (struct node_set){ 0 };

	recall_wiring(checkup, &old);
	if (mirror && !touched->is_all) {
		take_out(mirror, &old);
		fabric_copy_nodes(mirror->fabric, model, touched->nodes, touched->num_nodes);
	} else {
		mirror_free(mirror);
		mirror = recollection->mirror = xcalloc(1, sizeof(*mirror));
		mirror->fabric = fabric_copy(model);
	}
	checkup->fabric = mirror->fabric;
	checkup->touched = twins_of(touched, mirror->fabric);
	checkup->touched.gone = xmemdup(touched->gone, touched->num_gone * sizeof(*touched->gone));
	checkup->touched.num_gone = touched->num_gone;
	node_set_clear(&old);
}

void mirror_index(struct checkup *checkup)
{
	struct mirror *mirror = checkup->recollection->mirror;
	struct node_set *scope = &checkup->names_scope, bereft = { 0 };

	for_each_node(node, &checkup->touched) {
		join_family(mirror, node);
		mirror->host_cables += count_host_cables(node);
	}
	checkup->host_cables = mirror->host_cables;
	mirror->listing++;
	if (checkup->touched.is_all) {
		*scope = node_set_of_all(mirror->fabric);
	} else {
		node_set_recall(&bereft, mirror->fabric, &mirror->bereft);
		for_each_node(node, &bereft)
			list_family(mirror, node->name, scope);
		for_each_node(node, &checkup->touched)
			list_family(mirror, node->name, scope);
		node_set_clear(&bereft);
	}
	wording_prepare_nodes(scope->nodes, scope->num_nodes);
}

/* Two ports with one LID stay suspects, so the holder of a LID always has it, if any port does. */
static void note_lids(struct mirror *mirror, const struct port *port, struct node_set *clashing)
{
	for (unsigned lid = port->info.lid; lid_is_unicast(lid) && lid <= port_last_lid(port);
	     lid++) {
		const struct port *other = fabric_find_port(mirror->fabric, mirror->holders[lid]);

		if (other && other != port && port_holds_lid(other, lid)) {
			node_set_add(clashing, other->node);
			node_set_add(clashing, port->node);
		}
		mirror->holders[lid] = port->guid;
	}
}

static void add_clashing(struct mirror *mirror, struct node_set *scope)
{
	struct node_set clashing = { 0 };

	for_each_node(node, scope)
		for_each_port(port, node)
			if (is_end_port(port))
				note_lids(mirror, port, &clashing);
	for_each_node(node, &clashing) {
		node_set_add(scope, node);
		node_guids_add(&mirror->suspects, node);
	}
	node_set_clear(&clashing);
}

/* For check_rails(): the switches of all adapters of a host that has one on the wrong rail. */
static void add_other_rails(struct mirror *mirror, struct node_set *scope)
{
	struct node_set strays = { 0 }, adapters = { 0 };

	mirror->listing++;
	for_each_node(node, scope)
		rails_find_strays(node, &strays);
	for_each_node(node, &strays)
		list_family(mirror, node->name, &adapters);
	for_each_node(node, &adapters)
		for_each_external_port(port, node)
			if (port->peer)
				node_set_add(scope, port->peer->node);
	node_set_clear(&strays);
	node_set_clear(&adapters);
}

/* For check_losses(): the other adapters of a host that has lost one. */
static void add_survivors(struct checkup *checkup, struct mirror *mirror)
{
	json_t *loss, *end;
	const char *key;
	size_t i;

	mirror->listing++;
	json_object_foreach(checkup_recall(checkup, "lost"), key, loss)
		json_array_foreach(json_object_get(loss, "ends"), i, end)
			if (!strcmp(json_text_of(end, "type"), "host"))
				list_family(mirror, json_text_of(end, "name"),
					    &checkup->names_scope);
}

void mirror_choose_scope(struct checkup *checkup)
{
	struct mirror *mirror = checkup->recollection->mirror;
	struct node_set *scope = &checkup->scope;

	*scope = twins_of(&checkup->touched, mirror->fabric);
	node_set_recall(scope, mirror->fabric, &mirror->suspects);
	add_clashing(mirror, scope);
	if (!scope->is_all) {
		add_other_rails(mirror, scope);
		add_survivors(checkup, mirror);
	}
	node_set_sort_by_guid(scope);
	checkup->exam.scope = scope;
	checkup->exam.suspects = &mirror->suspects;
}

/* Few sites name all switches, and the other checks would then walk all cables. */
void mirror_turn_to_names(struct checkup *checkup)
{
	struct mirror *mirror = checkup->recollection->mirror;

	node_set_recall(&checkup->names_scope, mirror->fabric, &mirror->misnamed);
	node_set_sort_by_guid(&checkup->names_scope);
	checkup->exam.scope = &checkup->names_scope;
	checkup->exam.suspects = &mirror->misnamed;
}
