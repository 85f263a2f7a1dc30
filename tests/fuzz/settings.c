/* Targets for the files that configure weftd. What is accepted is then applied to a small fabric.
 */
#include "fabric/name_map.h"
#include "routing/routing.h"
#include "sm/config/options.h"
#include "sm/config/partitions_edit.h"
#include "sm/config/qos_policy.h"
#include "sm/policy/policy.h"
#include "tests/fuzz/fuzz.h"
#include "util/alloc.h"

#define FILE_MARK "\n%% "

static const char tenants[] = "Default=0x7fff : ALL=full;\n"
			      "red=0x10 : ALL_CAS=full;\n"
			      "blue=0x20 : SELF;\n";

static size_t file_size(const char *start, const char *end)
{
	const char *mark = memmem(start, end - start, FILE_MARK, strlen(FILE_MARK));

	return (mark ? mark + 1 : end) - start;
}

/* Flags override the file, so a path that the input gives is never opened. */
static void name_file(struct sm_config *config, const char *key, const char *start, const char *end)
{
	char *path = start ? fuzz_file(key, start, file_size(start, end)) : xstrdup("(null)");
	struct error err;

	ck_assert_msg(!config_set(config, key, path, &err), "%s", err.text);
	free(path);
}

static const char *find_file(const char *key, const char *text, size_t size)
{
	char *mark = xasprintf("%s%s\n", FILE_MARK, key);
	const char *found = memmem(text, size, mark, strlen(mark));
	size_t length = strlen(mark);

	free(mark);
	return found ? found + length : NULL;
}

static void apply_config(const struct sm_config *config)
{
	struct fabric *fabric = fuzz_fabric();
	struct route_graph *graph;
	struct route_result *result;
	struct error err;

	for_each_node(node, fabric) {
		name_map_apply(config->own.names, node);
		assert_printable(node->name);
		qos_tables_for_port(config->own.qos_tables, &node->ports[1], 1 + node->index * 2);
	}
	graph = route_graph_build(fabric, NULL);
	result = route_compute(
		&(struct route_request){
			.graph = graph,
			.policy = config->route_policies[config->own.has_qos_classes] },
		&err);
	ck_assert_msg(result || config->lfts_file, "%s", err.text);
	route_result_free(result);
	route_graph_free(graph);
	fabric_destroy(fabric);
}

/* The input is the file of -F. After a line "%% KEY" comes the file that this key names. */
FUZZ_TARGET(config)
{
	const char *text = (const char *)data;
	struct report report = { 0 };
	struct sm_config config;
	bool refused;

	config_init(&config);
	name_file(&config, "config_file", text, text + size);
	for_each_option(row) {
		if (row->type == OPTION_FILE)
			name_file(&config, row->key, find_file(row->key, text, size), text + size);
	}
	refused = config_load(&config, &report);
	assert_report_fits(&report, refused);
	if (!refused)
		apply_config(&config);
	config_free(&config);
}

/* These two free @path. */
static struct partitions *read_partitions(char *path, bool allow_both)
{
	struct report report = { 0 };
	struct partitions *partitions = partitions_read(path, allow_both, &report);

	assert_report_fits(&report, !partitions);
	free(path);
	return partitions;
}

static struct qos_policy *read_policy(char *path, const struct partitions *partitions)
{
	struct report report = { 0 };
	struct qos_policy *policy = qos_policy_read(path, partitions, &report);

	assert_report_fits(&report, !policy);
	free(path);
	return policy;
}

static void check_keys(const struct partitions *partitions, const struct port *port, bool is_self)
{
	struct partition_port end = { port->guid, port->node->type, port->node->name, is_self,
				      false };
	uint16_t *keys, first;
	size_t count = partitions_keys_of(partitions, &end, &keys, &first);

	ck_assert_uint_gt(count, 0);
	for (size_t i = 0; i < count; i++)
		ck_assert(keys[i] & PKEY_NUMBER_MASK && partitions_find(partitions, keys[i]));
	free(keys);
}

static void apply_partitions(const struct partitions *partitions)
{
	struct fabric *fabric = fuzz_fabric();

	for (const struct partition *each = partitions->list;
	     each < partitions->list + partitions->count; each++) {
		ck_assert_ptr_eq(partitions_find(partitions, each->pkey), each);
		for (size_t i = 0; i < each->num_groups; i++)
			ck_assert(each->groups[i].mgid[0] == 0xff && each->groups[i].sl < QOS_SLS);
	}
	for_each_node(node, fabric)
		check_keys(partitions, end_port_of(&node->ports[1]), node == fabric->sm_port->node);
	partitions_are_open(partitions);
	fabric_destroy(fabric);
}

/* Merges and takeovers write partitions out, and read them again. */
static void check_writing(const struct partitions *partitions, bool allow_both)
{
	char *text = partitions_write(partitions, NULL, NULL);
	struct report report = { 0 };
	struct partitions *again = partitions_parse("written", text, allow_both, &report);
	uint64_t *digests[2];

	ck_assert_msg(again, "%s", report.lines[0].text);
	digests[0] = partitions_digests(partitions);
	digests[1] = partitions_digests(again);
	ck_assert(!memcmp(digests[0], digests[1], (PKEY_NUMBER_MASK + 1) * sizeof(**digests)));
	free(digests[0]);
	free(digests[1]);
	partitions_free(again);
	report_clear(&report);
	free(text);
}

FUZZ_TARGET(partitions)
{
	bool allow_both = size % 2;
	struct partitions *partitions =
		read_partitions(fuzz_file("partitions.conf", data, size), allow_both);
	char *windows = partitions ? fuzz_windows_file("partitions.conf", data, size) : NULL;

	if (partitions) {
		apply_partitions(partitions);
		check_writing(partitions, allow_both);
	}
	if (windows) {
		struct partitions *again = read_partitions(windows, allow_both);

		ck_assert(again && again->digest == partitions->digest);
		partitions_free(again);
	}
	partitions_free(partitions);
}

static enum membership membership_by_lid(const struct port *port, uint16_t pkey)
{
	return (port->info.lid + pkey) % (MEMBER_BOTH + 1);
}

static void apply_policy(const struct qos_policy *policy)
{
	struct fabric *fabric = fuzz_fabric();

	for_each_node(node, fabric) {
		struct qos_query query = {
			.source = fabric->sm_port,
			.destination = end_port_of(&node->ports[1]),
			.self = fabric->sm_port,
			.membership = membership_by_lid,
			.service_id = 0x1060cbc,
			.qos_class = 7,
			.pkey = 0x10,
			.has_service_id = node->index & 1,
			.has_qos_class = node->index & 2,
			.has_pkey = node->index & 4,
		};
		const struct qos_level *level = qos_policy_match(policy, &query);

		ck_assert(level && level->sl < QOS_SLS);
		qos_level_allows_pkey(level, query.pkey);
	}
	fabric_destroy(fabric);
}

FUZZ_TARGET(qos)
{
	struct partitions *partitions =
		read_partitions(fuzz_file("partitions.conf", tenants, strlen(tenants)), false);
	struct qos_policy *policy = read_policy(fuzz_file("qos.conf", data, size), partitions);
	char *windows = policy ? fuzz_windows_file("qos.conf", data, size) : NULL;

	if (policy)
		apply_policy(policy);
	if (windows) {
		struct qos_policy *again = read_policy(windows, partitions);

		ck_assert(again && qos_policy_digest(again) == qos_policy_digest(policy));
		qos_policy_free(again);
	}
	qos_policy_free(policy);
	partitions_free(partitions);
}

/* As another manager would send it. It is then merged with a history of our own. */
FUZZ_TARGET(policy)
{
	static const struct policy_author author = { .run = "own", .rank = RANK_ACT };
	json_t *patch = json_pack("{s:{s:s}}", "partitions", "file", tenants);
	struct error err;
	struct policy *own = policy_derive(NULL, patch, &author, &err);
	struct policy *other = policy_parse((const char *)data, size, &err);

	if (other) {
		policy_release(policy_derive(other, patch, &author, &err));
		policy_release(policy_merge(own, other, &author, &err));
	}
	policy_release(own);
	policy_release(other);
	json_decref(patch);
}
