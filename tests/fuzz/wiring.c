/* Targets for the files that describe wiring, which are then written, routed and compared. */
#include "diag/operator/compare/cabling_model.h"
#include "diag/operator/compare/compare.h"
#include "fabric/health/wording.h"
#include "fabric/topology_read.h"
#include "fabric/topology_write.h"
#include "routing/model/lid_order.h"
#include "routing/routing.h"
#include "tests/fuzz/fuzz.h"
#include "util/line_reader.h"

static FILE *open_bytes(const void *data, size_t size)
{
	FILE *in = fmemopen((void *)data, size, "r");

	ck_assert_ptr_nonnull(in);
	return in;
}

static struct fabric *read_topology(const void *data, size_t size, struct error *err)
{
	FILE *in = open_bytes(data, size);
	struct fabric *fabric = topology_read_stream(in, "input", err);

	fclose(in);
	return fabric;
}

static void check_same_cables(const struct node *node, const struct node *twin)
{
	ck_assert(twin && twin->type == node->type && twin->num_ports == node->num_ports);
	for_each_external_port(port, node) {
		const struct port *peer = port->peer, *other = twin->ports[port->num].peer;

		if (peer ? !other || peer->peer != port || other->num != peer->num ||
				    other->node->guid != peer->node->guid :
			   other != NULL)
			ck_abort_msg("%s port %u has another cable", node->name, port->num);
	}
}

static void check_round_trip(const struct fabric *fabric, unsigned style)
{
	struct fabric *again;
	struct error err;
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	topology_write_styled(out, fabric, style);
	fclose(out);
	again = read_topology(text, size, &err);
	ck_assert_msg(again, "%s, in\n%s", err.text, text);
	ck_assert_uint_eq(again->num_nodes, fabric->num_nodes);
	for_each_node(node, fabric) {
		assert_printable(node->name);
		check_same_cables(node, fabric_find_node(again, node->guid));
	}
	fabric_destroy(again);
	free(text);
}

/* Any wiring can be routed, and route_compute() verifies its result. */
static void check_routing(struct fabric *fabric)
{
	struct route_result *result;
	struct route_graph *graph;
	struct error err;

	if (route_assign_lids(fabric, 0, &err))
		return;
	graph = route_graph_build(fabric, &(struct route_graph_hints){ .largest_part = true });
	result = route_compute(&(struct route_request){ .graph = graph }, &err);
	ck_assert_msg(result, "%s", err.text);
	route_result_free(result);
	route_graph_free(graph);
}

static void compare_both_ways(const struct fabric *given, const struct plan_index *plan,
			      const struct fabric *known)
{
	struct version versions[] = { { .fabric = given, .title = "the input", .plan = plan },
				      { .fabric = known, .title = "now" } };

	for (int i = 0; i < 2; i++) {
		struct work_list list = { 0 };

		compare_fabrics(&versions[i], &versions[!i], &list);
		for (size_t j = 0; j < list.findings.count; j++)
			assert_printable(list.findings.items[j]->message);
		assert_json_is_sound(work_list_to_json(&list));
		work_list_clear(&list);
	}
}

FUZZ_TARGET(topology)
{
	struct error err = { "" };
	struct fabric *known, *fabric = read_topology(data, size, &err);

	if (!fabric) {
		assert_contains(err.text, "input");
		return;
	}
	check_round_trip(fabric, size % 4);
	known = fuzz_fabric();
	wording_prepare(known);
	wording_prepare(fabric);
	compare_both_ways(fabric, NULL, known);
	check_routing(fabric);
	fabric_destroy(known);
	fabric_destroy(fabric);
}

static void check_plan(const struct plan *plan)
{
	struct fabric *known = fuzz_fabric(), *planned;
	struct error err;

	/* A host with two adapters makes its name ambiguous. */
	node_set_description(fabric_find_lid(known, 2)->node, "gpu1 mlx5_0");
	node_set_description(fabric_find_lid(known, 3)->node, "gpu1 mlx5_1");
	wording_prepare(known);
	for (int with_reference = 0; with_reference < 2; with_reference++) {
		struct plan_index index = { 0 };

		planned = plan_build(plan, with_reference ? known : NULL, &index, &err);
		if (planned)
			compare_both_ways(planned, &index, known);
		else
			assert_contains(err.text, "input");
		plan_index_clear(&index);
		fabric_destroy(planned);
	}
	fabric_destroy(known);
}

FUZZ_TARGET(plan)
{
	FILE *in = open_bytes(data, size);
	struct line_reader reader;
	struct plan plan = { 0 };
	struct error err;

	if (!line_reader_open(&reader, in, "input", TOPOLOGY_MAX_MIB, &err)) {
		plan_is_recognised(reader.next);
		if (plan_read(&plan, "input", reader.next, &err))
			assert_contains(err.text, "input");
		else
			check_plan(&plan);
		plan_clear(&plan);
		line_reader_close(&reader);
	}
	fclose(in);
}
