/*
 * Asks the master's SA for its tables, and for paths. No query lists the rules by which it gives
 * SLs, and all pairs would be too many. So the paths are chosen to meet the usual rules, by port,
 * by partition and by service, and to include those that a preview of a takeover asks for.
 */
#include <iba/ib_types.h>
#include <string.h>

#include "diag/capture/steps.h"
#include "diag/operator/common/readback.h"
#include "util/alloc.h"

/* Between this many of the nearest hosts, all pairs are asked for. */
#define NEAR_HOSTS 48

#define PKEY_NUMBER(pkey) ((pkey) & ~PKEY_FULL_MEMBER)

#define ERASE(wire, type, member) \
	memset((wire) + offsetof(type, member), 0, sizeof(((type *)0)->member))

/* Of link-local scope, with the P_Key to be added. */
#define BROADCAST_PREFIX UINT64_C(0xff12401b00000000)

/* SDP, and RDMA CM's for iSER, RDS, Lustre, NVMe over Fabrics and NFS. */
static const uint64_t services[] = {
	0x10000, 0x1060cbc, 0x10648ca, 0x10603db, 0x1061144, 0x1064e51
};

static const struct table {
	uint16_t attribute;
	size_t record_size;
} tables[] = {
	{ UMAD_SA_ATTR_NODE_REC, NODE_RECORD_SIZE },
	{ UMAD_SA_ATTR_PORT_INFO_REC, PORT_RECORD_SIZE },
	{ UMAD_SA_ATTR_SWITCH_INFO_REC, SWITCH_RECORD_SIZE },
	{ UMAD_SA_ATTR_LINK_REC, LINK_RECORD_SIZE },
	{ UMAD_SA_ATTR_SM_INFO_REC, SM_RECORD_SIZE },
	{ UMAD_SA_ATTR_GUID_INFO_REC, GUID_RECORD_SIZE },
	{ UMAD_SA_ATTR_MCMEMBER_REC, MEMBER_RECORD_SIZE },
	{ UMAD_SA_ATTR_SERVICE_REC, SERVICE_RECORD_SIZE },
	{ UMAD_SA_ATTR_INFORM_INFO_REC, INFORM_RECORD_SIZE },
};

struct plan {
	struct sa_question *questions;
	size_t count, capacity;
};

static void add(struct plan *plan, uint64_t mask, struct path_record record)
{
	struct sa_question *question;

	plan->questions =
		xgrow(plan->questions, &plan->capacity, plan->count + 1, sizeof(*question));
	question = &plan->questions[plan->count++];
	*question = (struct sa_question){ .attribute = UMAD_SA_ATTR_PATH_REC,
					  .mask = mask | 1 << PATH_NUM_PATHS };
	record.num_paths = 1;
	path_record_encode(&record, question->asked);
}

static void add_path(struct plan *plan, const struct port *from, const struct port *to,
		     uint16_t pkey, uint64_t service_id)
{
	add(plan,
	    1 << PATH_SLID | 1 << PATH_DLID | (pkey ? 1 << PATH_PKEY : 0) |
		    (service_id ? 1 << PATH_SERVICE_ID_HIGH | 1 << PATH_SERVICE_ID_LOW : 0),
	    (struct path_record){ .slid = from->info.lid,
				  .dlid = to->info.lid,
				  .pkey = pkey,
				  .service_id = service_id });
}

/* To be freed. The order is that of discovery, so the nearest are first. */
static const struct port **list_end_ports(const struct fabric *fabric, size_t *count)
{
	const struct port **ends = NULL;
	size_t capacity = 0;

	*count = 0;
	for_each_node(node, fabric) {
		for_each_port(port, node) {
			if (!is_end_port(port) || !port->guid || !readback_is_in_service(port))
				continue;
			ends = xgrow(ends, &capacity, *count + 1, sizeof(*ends));
			ends[(*count)++] = port;
		}
	}
	return ends;
}

static void plan_ports(struct plan *plan, const struct port *own, const struct port **ends,
		       size_t count)
{
	const struct port *near[NEAR_HOSTS];
	size_t num_near = 0;

	for (size_t i = 0; i < count; i++) {
		bool is_near = ends[i]->num && ends[i] != own && num_near < NEAR_HOSTS;

		add_path(plan, own, ends[i], 0, 0);
		if (ends[i] != own)
			add_path(plan, ends[i], own, 0, 0);
		if (is_near || ends[i] == own || port_holds_lid(ends[i], own->info.sm_lid))
			for (size_t j = 0; j < ARRAY_SIZE(services); j++)
				add_path(plan, own, ends[i], 0, services[j]);
		for (size_t j = 0; is_near && j < num_near; j++) {
			add_path(plan, near[j], ends[i], 0, 0);
			add_path(plan, ends[i], near[j], 0, 0);
		}
		if (is_near)
			near[num_near++] = ends[i];
	}
}

/* For each partition, its broadcast group, and from its first full member to every member. */
static void plan_partitions(struct plan *plan, const struct capturing *job,
			    const struct port **ends, size_t count)
{
	const struct port **first = xcalloc(PKEY_FULL_MEMBER, sizeof(*first));
	bool *is_used = xcalloc(PKEY_FULL_MEMBER, sizeof(*is_used));

	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < count; i++) {
			for (unsigned at = 0; ends[i]->num && at < ends[i]->node->partition_cap;
			     at++) {
				uint16_t pkey = captured_pkey(job, ends[i], at);
				const struct port **source = &first[PKEY_NUMBER(pkey)];

				is_used[PKEY_NUMBER(pkey)] = true;
				if (pkey > PKEY_FULL_MEMBER && !*source)
					*source = ends[i];
				if (pass && *source)
					add_path(plan, *source, ends[i], pkey | PKEY_FULL_MEMBER,
						 0);
			}
		}
	}
	for (uint64_t pkey = PKEY_FULL_MEMBER + 1; pkey <= UINT16_MAX; pkey++)
		if (is_used[PKEY_NUMBER(pkey)])
			add(plan, 1 << PATH_DGID,
			    (struct path_record){
				    .dgid = { BROADCAST_PREFIX | pkey << 16, UINT32_MAX } });
	free(is_used);
	free(first);
}

/* The SA_Key is in the header, which is not kept. */
static void remove_keys(uint16_t attribute, uint8_t *record)
{
	if (attribute == UMAD_SA_ATTR_PORT_INFO_REC)
		ERASE(record, ib_portinfo_record_t, port_info.m_key);
	else if (attribute == UMAD_SA_ATTR_SM_INFO_REC)
		ERASE(record, ib_sminfo_record_t, sm_info.sm_key);
	else if (attribute == UMAD_SA_ATTR_SERVICE_REC)
		ERASE(record, ib_service_record_t, service_key);
}

/* Keeps @size bytes of each record, and so no padding. Returns whether it was all there. */
static bool keep(struct capture *capture, struct sa_question *answer, size_t size)
{
	size_t stride = answer->wants_table ? answer->stride : size;
	size_t count = stride >= size ? answer->size / stride : 0;
	struct capture_query query = {
		.attribute = answer->attribute,
		.mask = answer->mask,
		.status = answer->error ? CAPTURE_NO_ANSWER : answer->status,
		.time_us = microseconds(answer->elapsed_ns),
		.count = answer->wants_table ? count : MIN(count, 1),
		.stride = howmany(size, 8) * 8,
	};

	memcpy(query.asked, answer->asked, sizeof(query.asked));
	query.records = xcalloc(query.count, query.stride);
	for (size_t i = 0; i < query.count; i++) {
		memcpy(query.records + i * query.stride, answer->records + i * stride, size);
		remove_keys(query.attribute, query.records + i * query.stride);
	}
	capture_add_query(capture, &query);
	free(answer->records);
	return !answer->error && count * stride == answer->size;
}

static int ask(const struct capturing *job, struct sa_question *questions, size_t count,
	       struct error *err)
{
	return mad_session_ask_sa(job->session, &job->fabric->sm_port->info, questions, count, err);
}

static int read_paths(const struct capturing *job, struct error *err)
{
	struct plan plan = { 0 };
	size_t count;
	const struct port **ends = list_end_ports(job->fabric, &count);
	int result;

	plan_ports(&plan, job->fabric->sm_port, ends, count);
	plan_partitions(&plan, job, ends, count);
	result = ask(job, plan.questions, plan.count, err);
	for (size_t i = 0; i < plan.count; i++)
		if (!plan.questions[i].error)
			keep(job->capture, &plan.questions[i], PATH_RECORD_SIZE);
	free(plan.questions);
	free(ends);
	return result ? error_set(err, "some of the SA's paths are missing: %s", err->text) : 0;
}

/* An SA drops a query that has a wrong key. */
static bool accepts_key(const struct capturing *job, uint64_t key)
{
	struct sa_question probe = { .attribute = UMAD_ATTR_CLASS_PORT_INFO, .key = key };
	struct error unused;

	ask(job, &probe, 1, &unused);
	free(probe.records);
	return !probe.error && !probe.status;
}

static int read_tables(const struct capturing *job, uint64_t key, struct error *err)
{
	bool is_trusted = key && accepts_key(job, key), is_whole = true;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		struct sa_question question = { .attribute = tables[i].attribute,
						.wants_table = true,
						.key = is_trusted ? key : 0 };

		ask(job, &question, 1, err);
		is_whole &= keep(job->capture, &question, tables[i].record_size);
	}
	if (!is_trusted)
		return error_set(
			err,
			"the SA shows its groups' members and its subscriptions only for its key; give that with --sa_key");
	return is_whole ? 0 : error_set(err, "some of the SA's tables did not arrive whole");
}

int capture_sa(const struct capturing *job, uint64_t sa_key, struct error *err)
{
	struct sa_question class = { .attribute = UMAD_ATTR_CLASS_PORT_INFO };
	struct error of_paths;
	int result;

	if (ask(job, &class, 1, err))
		return error_set(err, "the SA's records are missing: %s", err->text);
	/* The kernel refuses what no program has registered for. */
	if (class.status)
		return error_set(err, "the SA's records are missing: no SA runs at LID %u",
				 job->fabric->sm_port->info.sm_lid);
	keep(job->capture, &class, sizeof(struct umad_class_port_info));
	result = read_tables(job, sa_key, err);
	if (read_paths(job, &of_paths))
		return error_set(err, "%s", of_paths.text);
	return result;
}
