/* Finds the ports of a job's hosts, and pairs them rail by rail. */
#include "routing/model/job_declare.h"

#include <ctype.h>
#include <string.h>

#include "fabric/health/hostlist.h"
#include "fabric/resolve.h"
#include "util/alloc.h"
#include "util/json.h"

#define MAX_RAILS   64
#define HOSTS_NAMED 3

struct member {
	const struct port *port;
	uint32_t rank;
	uint16_t index; /* in the job's ports */
};

struct declaration {
	struct route_job *job;
	json_t *ranks; /* by host name */
	json_t *index; /* of those */
	struct member *members;
	uint32_t *first_member; /* by rank, and one more */
	size_t capacity;	/* of the job's flows */
};

int route_job_check_id(const char *id, struct error *err)
{
	bool is_plain = *id && strlen(id) <= JOB_ID_MAX;

	for (const char *c = id; is_plain && *c; c++)
		is_plain = isalnum((unsigned char)*c) || (c > id && strchr("-_.+:@", *c));
	if (is_plain)
		return 0;
	return error_set(
		err,
		"a job's ID has 1 to %d letters, digits and characters of -_.+:@, and begins with a letter or a digit",
		JOB_ID_MAX);
}

static int read_hosts(struct declaration *d, const char *list, struct error *err)
{
	const char *name, **names;
	json_t *rank;

	d->ranks = hostlist_read(list, err);
	if (!d->ranks)
		return error_set(err, "the list of hosts cannot be read: %s", err->text);
	d->index = hostlist_index(d->ranks);
	names = xcalloc(json_object_size(d->ranks), sizeof(*names));
	json_object_foreach(d->ranks, name, rank)
		names[d->job->num_hosts++] = name;
	d->job->hosts = hostlist_in_order(names, d->job->num_hosts);
	free(names);
	return 0;
}

/* Such as " mlx5_2". */
static const char *adapter_of(const struct member *member)
{
	size_t length;
	const char *host = name_host(member->port->node->name, &length);

	return host + length;
}

static int compare_rails(const struct member *a, const struct member *b)
{
	int order = strverscmp(adapter_of(a), adapter_of(b));

	return order ? order : a->port->num - b->port->num;
}

static int compare_guids(const void *a, const void *b)
{
	uint64_t x = ((const struct member *)a)->port->guid,
		 y = ((const struct member *)b)->port->guid;

	return (x > y) - (x < y);
}

static int compare_members(const void *a, const void *b)
{
	const struct member *x = a, *y = b;

	if (x->rank != y->rank)
		return x->rank < y->rank ? -1 : 1;
	return compare_rails(x, y) ? compare_rails(x, y) : compare_guids(a, b);
}

static void find_members(struct declaration *d, const struct fabric *fabric)
{
	struct route_job *job = d->job;
	size_t capacity = 0;
	struct label host;

	d->members = xgrow(NULL, &capacity, 1, sizeof(*d->members));
	d->first_member = xcalloc(job->num_hosts + 1, sizeof(*d->first_member));
	for_each_node(node, fabric) {
		const json_t *rank =
			host_name_of(node, &host) ? hostlist_find(d->index, host.text) : NULL;

		for_each_external_port(port, node) {
			if (!rank || !port->peer || !port->guid)
				continue;
			d->members = xgrow(d->members, &capacity, job->num_ports + 1,
					   sizeof(*d->members));
			d->members[job->num_ports++] =
				(struct member){ port, json_integer_value(rank), 0 };
			d->first_member[json_integer_value(rank) + 1]++;
		}
	}
	qsort(d->members, job->num_ports, sizeof(*d->members), compare_guids);
	job->ports = xcalloc(job->num_ports, sizeof(*job->ports));
	for (uint32_t i = 0; i < job->num_ports; i++) {
		job->ports[i] = d->members[i].port->guid;
		d->members[i].index = i;
	}
	qsort(d->members, job->num_ports, sizeof(*d->members), compare_members);
	for (uint32_t rank = 0; rank < job->num_hosts; rank++)
		d->first_member[rank + 1] += d->first_member[rank];
}

static uint32_t count_rails(const struct declaration *d, uint32_t rank)
{
	return d->first_member[rank + 1] - d->first_member[rank];
}

static int check_members(const struct declaration *d, struct error *err)
{
	struct line names = { "" };
	uint32_t unknown = 0;
	const char *name;
	json_t *rank;

	json_object_foreach(d->ranks, name, rank) {
		uint32_t rails = count_rails(d, json_integer_value(rank));

		if (rails > MAX_RAILS)
			return error_set(err, "%u ports are named %s, but a host may have only %d",
					 rails, name, MAX_RAILS);
		if (!rails && unknown++ < HOSTS_NAMED)
			line_format(&names, "%s%s%s", names.text, *names.text ? ", " : "", name);
	}
	if (d->job->num_ports > LID_UNICAST_MAX)
		return error_set(err, "a job may have at most %d ports", LID_UNICAST_MAX);
	if (!unknown)
		return 0;
	if (unknown > HOSTS_NAMED)
		line_format(&names, "%s and %u more", names.text, unknown - HOSTS_NAMED);
	text_make_printable(names.text);
	return error_set(
		err,
		"unknown host%s %s: no cabled adapter has such a name; weft export hosts lists those there are",
		plural(unknown), names.text);
}

static void add_flow(struct declaration *d, const struct member *from, const struct member *to)
{
	struct route_job *job = d->job;

	job->flows = xgrow(job->flows, &d->capacity, job->num_flows + 1, sizeof(*job->flows));
	job->flows[job->num_flows++] = (struct job_flow){ from->index, to->index };
}

/* Rails go by the order of the adapters' names; or by the names, where a host lacks an adapter. */
static int connect_ranks(struct declaration *d, uint32_t from, uint32_t to, struct error *err)
{
	const struct member *a = &d->members[d->first_member[from]],
			    *b = &d->members[d->first_member[to]];
	uint32_t num_a = count_rails(d, from), num_b = count_rails(d, to),
		 before = d->job->num_flows;

	if (from == to)
		return 0;
	for (uint32_t i = 0, k = 0; num_a != num_b && i < num_a && k < num_b;) {
		int order = compare_rails(&a[i], &b[k]);

		if (!order)
			add_flow(d, &a[i], &b[k]);
		i += order <= 0;
		k += order >= 0;
	}
	if (d->job->num_flows == before)
		for (uint32_t i = 0; i < MIN(num_a, num_b); i++)
			add_flow(d, &a[i], &b[i]);
	if (d->job->num_flows <= JOB_MAX_FLOWS)
		return 0;
	return error_set(err, "a job may have at most %d flows on all its rails; try --all-to-all",
			 JOB_MAX_FLOWS);
}

static int add_listed_flows(struct declaration *d, const json_t *flows, struct error *err)
{
	const json_t *flow;
	size_t i;

	if (!json_array_size(flows) || json_array_size(flows) > JOB_MAX_FLOWS)
		return error_set(err, "the flows must be a list of 1 to %d pairs", JOB_MAX_FLOWS);
	json_array_foreach(flows, i, flow) {
		json_int_t ranks[2];

		for (int side = 0; side < 2; side++) {
			const json_t *host = json_array_get(flow, side);

			if (json_is_string(host))
				host = hostlist_find(d->index, json_string_value(host));
			ranks[side] = json_is_integer(host) ? json_integer_value(host) : -1;
		}
		if (json_array_size(flow) != 2 || MIN(ranks[0], ranks[1]) < 0 ||
		    MAX(ranks[0], ranks[1]) >= d->job->num_hosts)
			return error_set(
				err,
				"flow %zu is not a pair of the job's hosts, by name or by rank from 0",
				i + 1);
		if (connect_ranks(d, ranks[0], ranks[1], err))
			return -1;
	}
	return 0;
}

static int add_flows(struct declaration *d, const json_t *request, struct error *err)
{
	struct route_job *job = d->job;

	if (job->pattern == JOB_FLOWS)
		return add_listed_flows(d, json_object_get(request, "flows"), err);
	for (uint32_t rank = 0; job->pattern == JOB_RING && rank < job->num_hosts; rank++)
		if (connect_ranks(d, rank, (rank + job->stride) % job->num_hosts, err))
			return -1;
	return 0;
}

/* Otherwise the pace would say that all is well with traffic that was never declared. */
static int check_flows(const struct route_job *job, struct error *err)
{
	if (job->num_flows || job->num_hosts == 1 || job->pattern == JOB_ALL_TO_ALL)
		return 0;
	if (job->pattern == JOB_FLOWS)
		return error_set(err, "in these flows each host sends only to itself");
	return error_set(err, "with a stride of %u, each of the %u hosts sends only to itself",
			 job->stride, job->num_hosts);
}

int route_job_check_request(const json_t *request, struct error *err)
{
	static const struct {
		const char *name, *type_words;
		json_type type;
	} known[] = {
		{ "command", "a string", JSON_STRING },
		{ "id", "a string", JSON_STRING },
		{ "hosts", "a string, such as \"gpu[01-04],login1\"", JSON_STRING },
		{ "ring_stride", "a whole number", JSON_INTEGER },
		{ "flows", "a list of pairs", JSON_ARRAY },
		{ "all_to_all", "true or false", JSON_TRUE },
		{ "no_disturb", "true or false", JSON_TRUE },
	};
	const char *name;
	json_t *value;

	json_object_foreach((json_t *)request, name, value) {
		json_type type = json_is_boolean(value) ? JSON_TRUE : json_typeof(value);
		size_t i = 0;

		while (i < ARRAY_SIZE(known) && strcmp(name, known[i].name) != 0)
			i++;
		if (i == ARRAY_SIZE(known))
			return error_set(err, "a job has no member \"%.64s\"", name);
		if (type != known[i].type && type != JSON_NULL)
			return error_set(err, "\"%s\" must be %s", name, known[i].type_words);
	}
	return 0;
}

static int read_request(struct route_job *job, const json_t *request, struct error *err)
{
	const json_t *stride = json_object_get(request, "ring_stride");
	const json_t *flows = json_object_get(request, "flows");
	bool has_stride = stride && !json_is_null(stride),
	     has_flows = flows && !json_is_null(flows);
	bool is_all_to_all = json_flag_of(request, "all_to_all");

	if (route_job_check_id(json_text_of(request, "id"), err))
		return -1;
	if (has_stride + has_flows + is_all_to_all > 1)
		return error_set(err, "give only one of a ring's stride, flows and all-to-all");
	if (has_stride &&
	    (json_integer_value(stride) < 1 || json_integer_value(stride) > UINT16_MAX))
		return error_set(err, "a ring's stride is a number from 1 to %d", UINT16_MAX);
	text_format(job->id, sizeof(job->id), "%s", json_text_of(request, "id"));
	job->pattern = has_flows ? JOB_FLOWS : is_all_to_all ? JOB_ALL_TO_ALL : JOB_RING;
	job->stride = has_stride ? json_integer_value(stride) : 1;
	job->no_disturb = json_flag_of(request, "no_disturb");
	return 0;
}

struct route_job *route_job_declare(const struct fabric *fabric, const json_t *request,
				    struct error *err)
{
	struct declaration d = { .job = xcalloc(1, sizeof(*d.job)) };
	bool failed = read_request(d.job, request, err) ||
		      read_hosts(&d, json_text_of(request, "hosts"), err);

	if (!failed) {
		find_members(&d, fabric);
		failed = check_members(&d, err) || add_flows(&d, request, err) ||
			 check_flows(d.job, err);
	}
	json_decref(d.ranks);
	json_decref(d.index);
	free(d.members);
	free(d.first_member);
	if (!failed)
		return d.job;
	route_job_free(d.job);
	return NULL;
}
