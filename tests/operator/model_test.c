/* Comparing, examining and following models that have been damaged in known ways. */
#include <stdlib.h>

#include "diag/operator/compare/compare.h"
#include "diag/operator/doctor/exam.h"
#include "diag/operator/doctor/waits.h"
#include "diag/operator/export/export.h"
#include "fabric/generate.h"
#include "fabric/path.h"
#include "fabric/resolve.h"
#include "routing/report/uplinks.h"
#include "tests/unit/unit.h"
#include "util/rng.h"

static struct fabric *generate(const char *spec)
{
	struct error err;
	struct fabric *fabric = fabric_generate(spec, &err);

	ck_assert_msg(fabric, "%s", err.text);
	return fabric;
}

static struct port *port_of(const struct fabric *fabric, const char *word)
{
	struct error err;
	struct port *port = fabric_resolve_port(fabric, word, &err);

	ck_assert_msg(port, "%s", err.text);
	return port;
}

static void assert_only(const struct findings *report, const char *kind, const char *words)
{
	ck_assert_uint_eq(report->count, 1);
	ck_assert_str_eq(report->items[0]->kind, kind);
	assert_contains(report->items[0]->message, words);
}

static struct port *random_cable(const struct fabric *fabric, struct rng *rng, bool isl)
{
	for (;;) {
		struct node *node = fabric->nodes[rng_below(rng, fabric->num_nodes)];
		struct port *port = &node->ports[1 + rng_below(rng, node->num_ports)];

		if (node_is_switch(node) && port->peer && port_is_isl(port) == isl)
			return port;
	}
}

static struct port *spare_beside(const struct port *port)
{
	struct port *spare = &port->node->ports[1];

	while (spare->peer)
		spare++;
	return spare;
}

static const char *const changes[] = { "missing", "extra", "moved", "swapped", "slower" };

static void change(const char *kind, struct port *port, struct port *other)
{
	struct port *far = port->peer, *other_far = other->peer;

	if (!strcmp(kind, "missing")) {
		port_unlink(port);
	} else if (!strcmp(kind, "extra")) {
		port_link(spare_beside(port),
			  spare_beside(other->node == port->node ? far : other));
	} else if (!strcmp(kind, "moved")) {
		port_link(spare_beside(port), far);
		port_set_rate(far->peer, 4, SPEED_EDR);
	} else if (!strcmp(kind, "swapped")) {
		port_link(port, other_far);
		port_link(other, far);
	} else {
		port_set_rate(port, 4, SPEED_QDR);
		port_set_rate(far, 4, SPEED_QDR);
	}
}

TEST_LOOP(one_change_is_one_finding_of_its_kind, 100)
{
	const char *kind = changes[_i % ARRAY_SIZE(changes)];
	struct fabric *before = generate("ft2 4 3 2 2 --spare 1 --shuffle");
	struct fabric *after = generate("ft2 4 3 2 2 --spare 1 --shuffle");
	bool isl = _i % 2 || !strcmp(kind, "extra");
	struct work_list list = { 0 };
	struct rng rng = { _i };
	struct port *port = random_cable(after, &rng, isl), *other;

	do
		other = random_cable(after, &rng, isl);
	while (other == port || other == port->peer);
	change(kind, port, other);
	wording_prepare(before);
	wording_prepare(after);
	compare_fabrics(&(struct version){ .fabric = before, .title = "before" },
			&(struct version){ .fabric = after, .title = "after" }, &list);
	assert_only(&list.findings, kind, "port");
	work_list_clear(&list);
	fabric_destroy(before);
	fabric_destroy(after);
}

static struct exam begin(const char *spec)
{
	struct fabric *fabric = generate(spec);
	unsigned lid = 0;

	wording_prepare(fabric);
	for_each_node(node, fabric) {
		for_each_port(port, node) {
			port->info.state = port->peer ? PORT_ACTIVE : PORT_DOWN;
			port->info.lid = is_end_port(port) ? ++lid : 0;
		}
	}
	return (struct exam){ .fabric = fabric };
}

static void run_checks(struct exam *exam)
{
	check_lids(exam);
	check_states(exam);
	check_rates(exam);
	check_uplinks(exam);
	check_names(exam);
}

static void end(struct exam *exam)
{
	findings_clear(&exam->report);
	guid_map_clear(&exam->explained);
	fabric_destroy((struct fabric *)exam->fabric);
}

static const char *const shapes[] = { "ft2 4 2 3 --stray 2", "ft3 6",  "rail 2 4 3 2", "dfplus 3 2",
				      "torus 3 3 1 2",	     "star 3", "pair" };

TEST_LOOP(a_sound_model_has_no_findings, ARRAY_SIZE(shapes))
{
	struct exam exam = begin(shapes[_i]);

	run_checks(&exam);
	ck_assert_uint_eq(exam.report.count, 0);
	end(&exam);
}

TEST_LOOP(a_leaf_is_short_of_uplinks_only_for_the_hosts_that_it_has, 2)
{
	struct exam exam = begin("ft2 4 4 4");

	port_unlink(port_of(exam.fabric, "leaf2:6"));
	if (_i)
		port_unlink(port_of(exam.fabric, "leaf2:1"));
	check_uplinks(&exam);
	if (_i)
		ck_assert_uint_eq(exam.report.count, 0);
	else
		assert_only(&exam.report, "few_uplinks", "3 uplinks for 4 hosts");
	end(&exam);
}

TEST(lid_ranges_that_overlap_are_duplicates)
{
	struct exam exam = begin("star 3");

	port_of(exam.fabric, "h1")->info.lid = 64;
	port_of(exam.fabric, "h1")->info.lmc = 2;
	port_of(exam.fabric, "h2")->info.lid = 67;
	run_checks(&exam);
	assert_only(&exam.report, "duplicate_lid", "LID 67");
	end(&exam);
}

TEST_LOOP(a_port_in_init_is_given_its_reason, 3)
{
	static const char *const reasons[] = { "has no LID", "MTUs of", "has not activated" };
	struct exam exam = begin("star 3");
	struct port *port = port_of(exam.fabric, "h1");

	port->info.state = PORT_INIT;
	port->info.lid *= _i != 0;
	port->info.neighbor_mtu = port->peer->info.neighbor_mtu + (_i == 1);
	run_checks(&exam);
	assert_only(&exam.report, "not_active", reasons[_i]);
	end(&exam);
}

/* Every packet goes one way round a ring; a dateline moves it to a lane from which none returns. */
TEST_LOOP(a_dateline_breaks_the_cycle_of_a_ring, 2)
{
	struct fabric *fabric = generate("torus 5 1 1 1");
	const struct port *first = &fabric->sm_port->peer->node->ports[2], *port = first;
	struct waits *waits = waits_create(fabric, 2);
	struct buffer *cycle;
	size_t length = 0;

	do {
		const struct port *next = &port->peer->node->ports[port->peer->num == 2 ? 3 : 2];

		waits_add(waits, (struct buffer){ port, 0 },
			  (struct buffer){ next, _i && next == first });
		port = next;
	} while (port != first);
	cycle = waits_find_cycle(waits, &length);
	ck_assert_uint_eq(length, _i ? 0 : 5);
	for (size_t i = 0; i < length; i++)
		ck_assert_ptr_eq(cycle[i].port->peer->node, cycle[(i + 1) % length].port->node);
	free(cycle);
	waits_free(waits);
	fabric_destroy(fabric);
}

static int same_entry(const struct node *node, unsigned lid, void *entry)
{
	return *(int *)entry;
}

static const struct {
	int entry;
	const char *problem;
} dead_ends[] = {
	{ LFT_NO_PORT, "has no route" },  { PATH_ENTRY_UNKNOWN, "cannot be read" },
	{ 1, "are delivered to \"h0\"" }, { 2, "go round in circles" },
	{ 3, "which has no link" },
};

TEST_LOOP(a_path_says_why_it_ends, ARRAY_SIZE(dead_ends))
{
	struct exam exam = begin("ft2 2 1 1 --spare 1");
	int entry = dead_ends[_i].entry;
	json_t *path = path_describe(port_of(exam.fabric, "h0"), 0, port_of(exam.fabric, "h1"), 0,
				     same_entry, &entry);

	ck_assert(!json_flag_of(path, "reachable"));
	assert_contains(json_text_of(path, "problem"), dead_ends[_i].problem);
	json_decref(path);
	end(&exam);
}

TEST(the_rails_of_a_host_are_one_leaf_to_slurm)
{
	struct exam exam = begin("rail 2 4 3 2");
	struct host_tree tree;
	struct error err;
	size_t size, leaves = 0;
	char *text;
	FILE *out = open_memstream(&text, &size);

	ck_assert_int_eq(host_tree_find(&tree, exam.fabric, &err), 0);
	export_slurm(out, &tree);
	host_tree_clear(&tree);
	fclose(out);
	for (const char *at = text; (at = strstr(at, " Nodes=")); at++)
		leaves++;
	ck_assert_uint_eq(leaves, 2);
	assert_contains(text, "Nodes=h[0-2]\n");
	free(text);
	end(&exam);
}
