/* Compares the cables with those of the last checkup, or at first with those in the database. */
#include "sm/health/checkup.h"

#include <string.h>

#include "db/file.h"
#include "db/guard.h"
#include "db/history.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/when.h"

#define MOST_LOST 50000

/* A host that has been away for so long is no longer missed. */
#define HOST_MEMORY  (7 * MS_PER_DAY)
#define CABLE_MEMORY (HISTORY_DAYS * MS_PER_DAY)

struct wiring {
	struct wired_node {
		uint64_t guid;
		char *name;
		const char *type;
	} * nodes;
	struct wired_cable {
		uint32_t nodes[2];
		uint8_t ports[2];
	} * cables;
	size_t num_nodes, num_cables;
	bool is_unknown; /* there is no record, so no switch counts as new */
};

static int compare_guids(const void *guid, const void *node)
{
	uint64_t x = *(const uint64_t *)guid, y = ((const struct wired_node *)node)->guid;

	return (x > y) - (x < y);
}

static const struct wired_node *find_node(const struct wiring *wiring, const struct node *node)
{
	return bsearch(&node->guid, wiring->nodes, wiring->num_nodes, sizeof(*wiring->nodes),
		       compare_guids);
}

struct wiring *wiring_of(struct node_set *nodes)
{
	struct wiring *wiring = xcalloc(1, sizeof(*wiring));
	size_t capacity = 0;

	node_set_sort_by_guid(nodes);
	wiring->nodes = xcalloc(nodes->num_nodes + 1, sizeof(*wiring->nodes));
	for_each_node(node, nodes)
		wiring->nodes[wiring->num_nodes++] =
			(struct wired_node){ node->guid, xstrdup(node->name),
					     node_is_switch(node) ? "switch" :
					     node_is_host(node)	  ? "host" :
								    "other" };
	for_each_cable(port, nodes) {
		const struct wired_node *far = find_node(wiring, port->peer->node);

		if (!far)
			continue;
		wiring->cables = xgrow(wiring->cables, &capacity, wiring->num_cables + 1,
				       sizeof(*wiring->cables));
		wiring->cables[wiring->num_cables++] =
			(struct wired_cable){ { find_node(wiring, port->node) - wiring->nodes,
						far - wiring->nodes },
					      { port->num, port->peer->num } };
	}
	return wiring;
}

void wiring_free(struct wiring *wiring)
{
	if (!wiring)
		return;
	while (wiring->num_nodes)
		free(wiring->nodes[--wiring->num_nodes].name);
	free(wiring->nodes);
	free(wiring->cables);
	free(wiring);
}

static struct wiring *wiring_before_start(const struct checkup *checkup)
{
	struct fabric *fabric = fabric_create();
	struct wiring *wiring;
	struct node_set all;
	struct error unused;
	sqlite3 *db;

	db_guard_begin();
	db = db_open_for_reading(checkup->database, &unused);
	if (db)
		history_read(db, checkup->started_ms - 1, fabric);
	sqlite3_close(db);
	db_guard_end();
	all = node_set_of_all(fabric);
	wiring = wiring_of(&all);
	wiring->is_unknown = !wiring->num_nodes;
	node_set_clear(&all);
	fabric_destroy(fabric);
	return wiring;
}

json_t *wiring_end(uint64_t guid, int port, const char *name, const char *type)
{
	return json_pack("{s:o, s:i, s:o, s:s}", "guid", json_guid(guid), "port", MAX(port, 0),
			 "name", json_line(name), "type", type);
}

struct line wiring_key(const json_t *ends)
{
	const json_t *a = json_array_get(ends, 0), *b = json_array_get(ends, 1);
	bool turns = b && (end_guid(b) != end_guid(a) ?
				   end_guid(b) < end_guid(a) :
				   json_number_of(b, "port") < json_number_of(a, "port"));
	struct line key = { "" };

	line_format(&key, "%" PRIx64 ":%lld %" PRIx64 ":%lld", end_guid(turns ? b : a),
		    json_number_of(turns ? b : a, "port"), end_guid(turns ? a : b),
		    json_number_of(turns ? a : b, "port"));
	return key;
}

static bool is_in_place(const struct fabric *fabric, const struct wiring *wiring,
			const struct wired_cable *cable)
{
	const struct node *node = fabric_find_node(fabric, wiring->nodes[cable->nodes[0]].guid);
	const struct port *peer = node && cable->ports[0] <= node->num_ports ?
					  node->ports[cable->ports[0]].peer :
					  NULL;

	return peer && peer->node->guid == wiring->nodes[cable->nodes[1]].guid &&
	       peer->num == cable->ports[1];
}

void wiring_keep_changes(struct wiring *wiring, const struct fabric *fabric, struct node_set *set)
{
	size_t kept = 0;

	for (size_t i = 0; i < wiring->num_cables; i++) {
		if (is_in_place(fabric, wiring, &wiring->cables[i]))
			continue;
		for (int side = 0; side < 2; side++) {
			struct node *end = fabric_find_node(
				fabric, wiring->nodes[wiring->cables[i].nodes[side]].guid);

			if (end)
				node_set_add(set, end);
		}
		wiring->cables[kept++] = wiring->cables[i];
	}
	wiring->num_cables = kept;
	for_each_node(node, fabric)
		if (node_is_switch(node) && !wiring->is_unknown && !find_node(wiring, node))
			node_set_add(set, node);
}

static void add_losses(struct checkup *checkup, const struct wiring *old)
{
	json_t *lost = checkup_recall(checkup, "lost");

	for (size_t i = 0; i < old->num_cables && json_object_size(lost) < MOST_LOST; i++) {
		const struct wired_cable *cable = &old->cables[i];
		json_t *ends;

		if (is_in_place(checkup->fabric, old, cable))
			continue;
		ends = json_array();
		for (int side = 0; side < 2; side++) {
			const struct wired_node *end = &old->nodes[cable->nodes[side]];

			json_array_append_new(ends, wiring_end(end->guid, cable->ports[side],
							       end->name, end->type));
		}
		if (!json_object_get(lost, wiring_key(ends).text))
			json_object_set_new(lost, wiring_key(ends).text,
					    json_pack("{s:O, s:I}", "ends", ends, "time_ms",
						      (json_int_t)checkup->now_ms));
		json_decref(ends);
	}
}

static bool is_lost_switch(const struct checkup *checkup, const json_t *end)
{
	return !strcmp(json_text_of(end, "type"), "switch") &&
	       !fabric_find_node(checkup->fabric, end_guid(end));
}

/* A switch that was not there before, and has the name of @end's or is on its cable to @other. */
static const struct node *find_successor(const struct checkup *checkup, const json_t *newcomers,
					 const json_t *end, const json_t *other)
{
	const struct port *near = end_port(checkup->fabric, other);
	const json_t *guid;
	const char *name;

	json_object_foreach((json_t *)newcomers, name, guid) {
		const struct node *node =
			fabric_find_node(checkup->fabric, strtoull(name, NULL, 16));

		if ((near && near->peer && near->peer->node == node) ||
		    (!node_is_unnamed(node) && !strcmp(node->name, json_text_of(end, "name"))))
			return node;
	}
	return NULL;
}

/* An object with a member for the GUID of each switch that neither @old nor a loss has. */
static json_t *list_newcomers(const struct checkup *checkup, const struct wiring *old)
{
	json_t *newcomers = json_object(), *loss, *end;
	struct guid_map known = { 0 };
	const char *key;
	char guid[24];
	size_t i;

	for (i = 0; i < old->num_nodes; i++)
		guid_map_put(&known, old->nodes[i].guid, &known);
	json_object_foreach(checkup_recall(checkup, "lost"), key, loss)
		json_array_foreach(json_object_get(loss, "ends"), i, end)
			if (end_guid(end))
				guid_map_put(&known, end_guid(end), &known);
	for_each_node(node, &checkup->touched) {
		snprintf(guid, sizeof(guid), "%" PRIx64, node->guid);
		if (node_is_switch(node) && !old->is_unknown && !guid_map_get(&known, node->guid))
			json_object_set_new(newcomers, guid, json_true());
	}
	guid_map_clear(&known);
	return newcomers;
}

static void log_replacement(struct checkup *checkup, const json_t *end, const struct node *node)
{
	json_t *about = wiring_end(node->guid, 0, node->name, "switch");

	checkup_log(checkup, LOG_INFO, "switch_replaced", about, NULL,
		    xasprintf("the switch \"%s\" (%s) has been replaced by %s",
			      json_text_of(end, "name"), json_text_of(end, "guid"),
			      node_label(node).text));
	json_decref(about);
}

/* The cables that a replaced switch had are expected of its successor. */
static void recognise_replacements(struct checkup *checkup, const struct wiring *old)
{
	json_t *newcomers = list_newcomers(checkup, old), *loss, *end;
	struct guid_map successors = { 0 };
	const char *key;
	size_t i;

	for (int pass = 0; pass < 2 && json_object_size(newcomers); pass++) {
		json_object_foreach(checkup_recall(checkup, "lost"), key, loss) {
			const json_t *ends = json_object_get(loss, "ends");

			json_array_foreach(ends, i, end) {
				const struct node *node = guid_map_get(&successors, end_guid(end));

				if (node && pass)
					json_object_set_new(end, "guid", json_guid(node->guid));
				if (node || pass || !end_guid(end) || !is_lost_switch(checkup, end))
					continue;
				node = find_successor(checkup, newcomers, end,
						      json_array_get(ends, !i));
				if (!node)
					continue;
				guid_map_put(&successors, end_guid(end), (void *)node);
				log_replacement(checkup, end, node);
			}
		}
	}
	guid_map_clear(&successors);
	json_decref(newcomers);
}

/* It is back, or either end has another cable, which shows that it was moved on purpose. */
static bool is_over(const struct checkup *checkup, const json_t *loss)
{
	const json_t *ends = json_object_get(loss, "ends"), *end;
	int64_t memory = CABLE_MEMORY;
	size_t i;

	json_array_foreach(ends, i, end) {
		const struct port *port = end_port(checkup->fabric, end);

		if (port && port->peer)
			return true;
		if (strcmp(json_text_of(end, "type"), "switch") != 0 &&
		    !is_lost_switch(checkup, json_array_get(ends, !i)))
			memory = HOST_MEMORY;
	}
	return json_array_size(ends) != 2 ||
	       checkup->sure_ms - json_number_of(loss, "time_ms") > memory;
}

void wiring_follow(struct checkup *checkup)
{
	struct recollection *recollection = checkup->recollection;
	json_t *lost = checkup_recall(checkup, "lost"), *loss;
	const char *key;
	void *next;

	/* At the first checkup, while the model is still small, since it takes as much memory. */
	if (!recollection->wiring)
		recollection->wiring = wiring_before_start(checkup);
	if (!checkup->sees_fabric)
		return;
	add_losses(checkup, recollection->wiring);
	recognise_replacements(checkup, recollection->wiring);
	json_object_foreach_safe(lost, next, key, loss)
		if (is_over(checkup, loss))
			json_object_del(lost, key);
	wiring_free(recollection->wiring);
	recollection->wiring = NULL;
}
