/* It listens as a subsystem, and changes nothing that the daemon acts on. */
#include "tests/scenario/oracle.h"

#include "db/file.h"
#include "db/history.h"
#include "db/rows.h"
#include "db/schema.h"
#include "sm/health/checkup.h"
#include "sm/sa/private.h"
#include "sm/sa/route_map.h"
#include "sm/unicast/preparer.h"
#include "sm/unicast/private.h"
#include "util/alloc.h"
#include "util/work.h"

struct oracle {
	struct daemon *daemon;
	struct state_rows *rows; /* as of the last check, until they have been compared */
	struct recollection recollection;
	struct checkup *checkup; /* the twin of the one that is running */
};

#define expect(oracle, condition, ...) \
	((condition) ? (void)0 : rig_fail((oracle)->daemon->rig, "oracle: " __VA_ARGS__))

static struct manager *manager_of(const struct oracle *oracle)
{
	return oracle->daemon->sm;
}

static const struct fabric *model_of(const struct oracle *oracle)
{
	return subnet_fabric(manager_of(oracle)->subnet);
}

static void expect_equal(struct oracle *oracle, const char *what, const json_t *own,
			 const json_t *whole)
{
	if (json_equal(own, whole))
		return;
	fprintf(stderr, "the daemon has %s\na whole pass gives %s\n",
		json_dumps(own, JSON_SORT_KEYS), json_dumps(whole, JSON_SORT_KEYS));
	expect(oracle, false, "the %s differ", what);
}

static void add_message(const struct problem *problem, void *list)
{
	json_array_append_new(list, json_line(problem->line.text));
}

/* These warnings give what the search for problems has counted. */
static json_t *list_warnings(const struct core *core)
{
	json_t *status = json_pack("{s:[]}", "warnings"), *warnings;

	core_describe(core, status);
	warnings = json_incref(json_object_get(status, "warnings"));
	json_decref(status);
	return warnings;
}

static void check_problems(struct oracle *oracle)
{
	const struct core *core = manager_of(oracle)->core;
	struct problem_list listed = convergence_problems(manager_of(oracle)->convergence);
	json_t *own = list_warnings(core), *found = json_array(), *whole;
	struct node_set all = node_set_of_all(model_of(oracle));
	struct problem_search search = { .nodes = &all, .found = add_message, .arg = found };

	for (size_t i = 0; i < listed.count; i++)
		json_array_append_new(own, json_line(listed.items[i].message));
	core_find_problems(core, &search);
	if (!search.count && core_may_write(core))
		core_find_unexplained(core, &search);
	whole = list_warnings(core);
	json_array_extend(whole, found);
	expect_equal(oracle, "warnings and problems", own, whole);
	node_set_clear(&all);
	problem_list_clear(&listed);
	json_decref(own);
	json_decref(found);
	json_decref(whole);
}

static void check_census(struct oracle *oracle)
{
	struct fabric_census own = convergence_status(manager_of(oracle)->convergence).census,
			     whole = { 0 };

	for_each_node(node, model_of(oracle)) {
		whole.switches += node_is_switch(node);
		whole.routers += node->type == NODE_ROUTER;
		for_each_external_port(port, node) {
			whole.hosts += port->peer && node->type == NODE_CA;
			whole.links += port_stands_for_cable(port);
			whole.active_links += port_stands_for_cable(port) &&
					      port->info.state == PORT_ACTIVE &&
					      port->peer->info.state == PORT_ACTIVE;
		}
	}
	expect(oracle, !memcmp(&own, &whole, sizeof(own)), "the census is wrong");
}

static void check_lid(struct oracle *oracle, const struct port *port)
{
	const struct node *host = port->num && port->peer ? port->peer->node : port->node;
	bool is_due = !port->num || (port->peer && port->info.state > PORT_DOWN);

	expect(oracle,
	       !is_due || port_assignment(port) ||
		       managed(port->node)->ends[port->num].out_of_lids ||
		       (managed(host) && managed(host)->too_small),
	       "%s was not given a LID", port_label(port).text);
}

static void check_assignments(struct oracle *oracle)
{
	unsigned limit = LID_UNICAST_MAX + 1;

	for_each_node(node, model_of(oracle)) {
		expect(oracle, managed(node) || !discovery_knows(node), "%s is not managed",
		       node->name);
		if (!managed(node))
			continue;
		if (node_is_switch(node) && !managed(node)->too_small)
			limit = MIN(limit, node->switch_info.linear_cap);
		for_each_port(port, node)
			if (is_end_port(port))
				check_lid(oracle, port);
	}
	expect(oracle, limit == subnet_lid_limit(manager_of(oracle)->subnet),
	       "the limit of LIDs is wrong");
}

static void check_directory(struct oracle *oracle)
{
	struct sa *sa = manager_of(oracle)->sa;
	const struct sa_port *entry;
	uint64_t first_router = 0;
	size_t bound = 0;

	for_each_node(node, model_of(oracle)) {
		for_each_port(port, node) {
			const struct lid_assignment *assignment =
				is_end_port(port) ? port_assignment(port) : NULL;

			if (!assignment)
				continue;
			entry = sa_find_port(sa, port);
			expect(oracle,
			       entry && entry->lid == assignment->record.lid &&
				       entry->lmc == assignment->record.lmc &&
				       sa_find_lid(sa, assignment_last_lid(assignment)) == entry,
			       "the directory is wrong about %s", port_label(port).text);
			bound++;
			for_each_vport(vport, port) {
				if (!port_assignment(vport))
					continue;
				entry = sa_find_port(sa, vport);
				expect(oracle,
				       entry && entry->lid == port_assignment(vport)->record.lid,
				       "the directory is wrong about %s", port_label(vport).text);
				bound++;
			}
			if (node->type == NODE_ROUTER &&
			    (!first_router || port->guid < first_router))
				first_router = port->guid;
		}
	}
	for (size_t cursor = 0; (entry = guid_map_next(&sa->ports, &cursor));) {
		bound -= entry->port != NULL;
		expect(oracle,
		       lid_table_find(subnet_lids(sa->subnet), entry->guid) ||
			       !entry->num_members || (entry->port && entry->is_virtual),
		       "a port without a LID is still in groups");
	}
	expect(oracle, !bound && first_router == sa->first_router,
	       "the directory has a port that has left");
}

static void check_route_map(struct oracle *oracle)
{
	struct sa *sa = manager_of(oracle)->sa;
	struct route_map *whole = route_map_create(sa);
	struct capacity own = route_map_host_capacity(sa->map),
			fresh = route_map_host_capacity(whole);

	expect(oracle,
	       own.mtu == fresh.mtu && own.mbps == fresh.mbps &&
		       route_map_isl_mtu(sa->map) == route_map_isl_mtu(whole),
	       "the route map is out of date");
	route_map_destroy(whole);
}

static void check_graph(struct oracle *oracle)
{
	const struct routes *routes = manager_of(oracle)->routes;
	struct route_graph *whole = routes_graph_build(routes, NULL);

	expect(oracle, routes->graph && route_graph_equal(whole, routes->graph),
	       "the routing graph is out of date");
	route_graph_free(whole);
}

static bool has_same_flags(const struct route_port *a, const struct route_port *b)
{
	return a->avoided == b->avoided && a->avoided_peer == b->avoided_peer &&
	       a->inactive == b->inactive && a->unexplored == b->unexplored &&
	       a->unasked == b->unasked && a->has_branch == b->has_branch;
}

/* It puts the graph back, so that the daemon goes on as it would have. */
static void check_patched_graph(struct oracle *oracle)
{
	const struct routes *routes = manager_of(oracle)->routes;
	struct route_graph *patched = preparer_take_graph(routes->preparer), *whole;

	if (!patched)
		return;
	whole = routes_graph_build(routes, NULL);
	expect(oracle, route_graph_equal(whole, patched),
	       "the patched routing graph has %u switches and %u end ports, and a new one %u and %u",
	       patched->num_switches, patched->num_end_ports, whole->num_switches,
	       whole->num_end_ports);
	expect(oracle, whole->top_lid == patched->top_lid,
	       "the patched routing graph ends at LID %u, not %u", patched->top_lid,
	       whole->top_lid);
	for (uint32_t i = 0; i < whole->num_ports; i++)
		expect(oracle, has_same_flags(&whole->ports[i], &patched->ports[i]),
		       "port %u of the patched routing graph is wrong", i);
	for (uint32_t i = 0; i < whole->num_end_ports; i++)
		expect(oracle, whole->end_ports[i].absent == patched->end_ports[i].absent,
		       "the patched routing graph is wrong about %s", whole->end_ports[i].name);
	route_graph_free(whole);
	preparer_keep_graph(routes->preparer, patched);
}

static void take_rows(struct oracle *oracle)
{
	struct node_set all = node_set_of_all(model_of(oracle));
	struct lid_record *lids;
	size_t count = lid_table_export(subnet_lids(manager_of(oracle)->subnet), &lids);

	state_rows_free(oracle->rows);
	oracle->rows =
		state_rows_take(&(struct state_change){ model_of(oracle), &all, lids, count });
	node_set_clear(&all);
	free(lids);
}

static void on_change(void *self, const struct change *change)
{
	struct oracle *oracle = self;
	uint64_t steps = work_steps, passes = whole_passes;

	if (change->kind == CHANGE_LIDS_ASSIGNED) {
		check_patched_graph(oracle);
		work_steps = steps;
		whole_passes = passes;
	}
	if (change->kind != CHANGE_CHECKED)
		return;
	if (subnet_is_explored(manager_of(oracle)->subnet))
		take_rows(oracle);
	check_census(oracle);
	if (change->flag)
		check_problems(oracle);
	if (change->flag && core_may_write(manager_of(oracle)->core) &&
	    manager_of(oracle)->sa->open) {
		check_assignments(oracle);
		check_directory(oracle);
		check_route_map(oracle);
		check_graph(oracle);
	}
	work_steps = steps;
	whole_passes = passes;
}

static int add_row(void *rows, int columns, char **values, char **names)
{
	json_t *row = json_array();

	while (columns--)
		json_array_insert_new(row, 0,
				      json_line(values[columns] ? values[columns] : "NULL"));
	return json_array_append_new(rows, row);
}

/* Making the schema takes longer than most checks, so all of them share one. */
static sqlite3 *empty_database(void)
{
	static sqlite3 *db;

	if (!db)
		ck_assert(!sqlite3_open(":memory:", &db) && !schema_migrate(db, 0));
	return db;
}

void oracle_check_database(struct oracle *oracle)
{
	static const char *const queries[] = {
		"SELECT * FROM node ORDER BY 1",
		"SELECT * FROM port ORDER BY 1, 2",
		"SELECT * FROM lid ORDER BY 1",
		"SELECT guid, type, name, num_ports FROM node_span WHERE until_ms = " HISTORY_OPEN
		" ORDER BY 1",
		"SELECT node_guid, port, peer_guid, peer_port, width, speed FROM cable_span WHERE until_ms = " HISTORY_OPEN
		" ORDER BY 1, 2",
	};
	struct store *store = oracle->daemon->store;
	sqlite3 *own, *whole = empty_database();
	struct error err;

	if (!oracle->rows || !store_is_current(store))
		return;
	own = db_open_for_reading(store_path(store), &err);
	expect(oracle, own, "%s", err.text);
	ck_assert(!sqlite3_exec(whole, "BEGIN", NULL, NULL, NULL) &&
		  !state_rows_write(whole, oracle->rows, NULL, false, 1, 1));
	for (size_t i = 0; i < ARRAY_SIZE(queries); i++) {
		json_t *stored = json_array(), *fresh = json_array();

		expect(oracle,
		       !sqlite3_exec(own, queries[i], add_row, stored, NULL) &&
			       !sqlite3_exec(whole, queries[i], add_row, fresh, NULL),
		       "%s: %s", queries[i], sqlite3_errmsg(own));
		expect_equal(oracle, "stored rows", stored, fresh);
		json_decref(stored);
		json_decref(fresh);
	}
	sqlite3_close(own);
	ck_assert(!sqlite3_exec(whole, "ROLLBACK", NULL, NULL, NULL));
	state_rows_free(oracle->rows);
	oracle->rows = NULL;
}

static bool is_same_port(const struct port *a, const struct port *b)
{
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the padding was copied too */
	if (memcmp(&a->info, &b->info, sizeof(a->info)) != 0 || a->guid != b->guid ||
	    a->fdr10 != b->fdr10 || !a->peer != !b->peer)
		return false;
	return !a->peer ||
	       (a->peer->node->guid == b->peer->node->guid && a->peer->num == b->peer->num);
}

static void check_mirror(struct oracle *oracle, const struct fabric *mirror)
{
	expect(oracle, mirror->num_nodes == model_of(oracle)->num_nodes,
	       "the checkup has other nodes");
	for_each_node(node, model_of(oracle)) {
		const struct node *twin = fabric_find_node(mirror, node->guid);

		expect(oracle,
		       twin && twin->num_ports == node->num_ports &&
			       !strcmp(twin->name, node->name),
		       "the checkup does not know %s", node->name);
		for_each_port(port, node)
			expect(oracle, is_same_port(port, &twin->ports[port->num]),
			       "the checkup has an old copy of %s", port_label(port).text);
	}
}

/* It has its own memory, which it keeps from the same news, and a copy of the whole model. */
static void run_whole_checkup(struct oracle *oracle, const struct checkup *own)
{
	struct checkup *twin = oracle->checkup = xmemdup(own, sizeof(*own));
	struct node_set all = node_set_of_all(model_of(oracle));

	twin->recollection = &oracle->recollection;
	twin->status = json_deep_copy(own->status);
	twin->problems = problem_list_copy(&own->problems);
	twin->news = json_deep_copy(own->news);
	twin->requests = json_deep_copy(own->requests);
	twin->database = xstrdup(own->database);
	twin->counted = xmemdup(own->counted, own->num_counted * sizeof(*own->counted));
	mirror_follow(twin, model_of(oracle), &all);
	for (size_t i = 0; i < twin->num_counted; i++) {
		const struct port **port = &twin->counted[i].rise.port;

		*port = &fabric_find_node(twin->fabric, (*port)->node->guid)->ports[(*port)->num];
	}
	checkup_run(twin);
	node_set_clear(&all);
}

static void witness(const struct checkup *checkup, void *arg)
{
	struct oracle *oracle = arg;
	uint64_t steps = work_steps, passes = whole_passes;

	if (!checkup->reply) {
		if (!mirror_is_excerpt(checkup->recollection->mirror))
			check_mirror(oracle, checkup->fabric);
		run_whole_checkup(oracle, checkup);
	} else {
		expect_equal(oracle, "findings", checkup->reply, oracle->checkup->reply);
		expect_equal(oracle, "memories of findings", checkup->recollection->state,
			     oracle->recollection.state);
		expect(oracle, checkup->num_events == oracle->checkup->num_events,
		       "the findings have other events");
		checkup_free(oracle->checkup);
		oracle->checkup = NULL;
	}
	work_steps = steps;
	whole_passes = passes;
}

struct oracle *oracle_create(struct daemon *daemon)
{
	static const struct subsystem subsystem = { .on_change = on_change };
	struct oracle *oracle = xmalloc(sizeof(*oracle));

	*oracle = (struct oracle){ .daemon = daemon, .recollection.state = json_object() };
	core_register(daemon->sm->core, &subsystem, oracle);
	health_set_witness(daemon->sm->health, witness, oracle);
	return oracle;
}

void oracle_destroy(struct oracle *oracle)
{
	state_rows_free(oracle->rows);
	checkup_free(oracle->checkup);
	recollection_clear(&oracle->recollection);
	free(oracle);
}
