/*
 * Asks the master's SA for paths, as hosts would. No query lists the rules by which it gives SLs,
 * so the samples are chosen to meet the usual ones: by port, by partition and by service.
 */
#include "sm/ha/takeover/survey.h"

#include <endian.h>
#include <string.h>

#include "mad/gmp.h"
#include "sm/ha/role.h"
#include "sm/ports/pkey_layout.h"
#include "util/alloc.h"

#define WINDOW	      4
#define MOST_TIMEOUTS 8

/* Hosts, without and with QoS. */
#define FEW_HOSTS  32
#define MANY_HOSTS 16384

/* Of link-local scope, with the P_Key to be added. */
#define BROADCAST_PREFIX UINT64_C(0xff12401b00000000)
#define BROADCAST_SCOPE	 2

#define CAP_MASK2_SHIFT 5

/* SDP, and RDMA CM's for iSER, RDS, Lustre, NVMe over Fabrics and NFS. */
static const uint64_t services[] = {
	0x10000, 0x1060cbc, 0x10648ca, 0x10603db, 0x1061144, 0x1064e51
};

struct slot {
	struct sampler *sampler;
	struct gmp_transaction *transaction;
	size_t index;
};

struct sampler {
	struct survey *survey;
	struct gmp_client *client;
	struct mad_address master;
	struct slot slots[WINDOW];
	size_t capacity, next;
	unsigned outstanding, timeouts;
	void (*done)(void *arg);
	void *arg;
};

static void add(struct sampler *sampler, const struct port *from, const struct port *to,
		uint16_t pkey, uint64_t service_id)
{
	struct sa_samples *sa = &sampler->survey->sa;

	sa->paths = xgrow(sa->paths, &sampler->capacity, sa->count + 1, sizeof(*sa->paths));
	sa->paths[sa->count++] =
		(struct path_sample){ from->guid, to->guid, service_id, .asked_pkey = pkey };
}

static bool is_host(const struct port *port)
{
	return port->num && port_is_in_service(port);
}

static void choose_hosts(struct sampler *sampler)
{
	const struct fabric *fabric = sampler->survey->fabric;
	size_t stride = fabric->num_nodes / (sampler->survey->sa.has_qos ? MANY_HOSTS : FEW_HOSTS) +
			1,
	       seen = 0, taken = 0;
	const struct port *own = fabric->sm_port, *last = NULL;

	for_each_node(node, fabric) {
		for_each_external_port(port, node) {
			if (!is_host(port) || port == own || seen++ % stride)
				continue;
			add(sampler, own, port, 0, 0);
			add(sampler, port, own, 0, 0);
			if (last && taken++ < FEW_HOSTS)
				add(sampler, last, port, 0, 0);
			/* The master is the one host that every port may reach. */
			for (size_t i = 0; (!last || port->info.lid == own->info.sm_lid) &&
					   i < ARRAY_SIZE(services);
			     i++)
				add(sampler, own, port, 0, services[i]);
			last = port;
		}
	}
}

/* A path says nothing of the Q_Key, so that is taken to be the usual one. */
static void add_group(struct sa_samples *sa, size_t *capacity, uint16_t pkey)
{
	sa->groups = xgrow(sa->groups, capacity, sa->num_groups + 1, sizeof(*sa->groups));
	sa->groups[sa->num_groups++] =
		(struct member_record){ .mgid = { BROADCAST_PREFIX | (uint64_t)pkey << 16,
						  UINT32_MAX },
					.qkey = IPOIB_QKEY,
					.pkey = pkey,
					.scope = BROADCAST_SCOPE,
					.join_state = JOIN_FULL };
}

/* For each partition, from a full member to another member. */
static void choose_partitions(struct sampler *sampler)
{
	const struct port *(*pairs)[2] = xcalloc(PKEY_NUMBER_MASK + 1, sizeof(*pairs));
	size_t capacity = 0;

	for_each_node(node, sampler->survey->fabric) {
		for_each_external_port(port, node) {
			for (unsigned i = 0; is_host(port) && i < surveyed(port)->num_pkeys; i++) {
				uint16_t key = surveyed(port)->pkeys[i];
				const struct port **pair = pairs[key & PKEY_NUMBER_MASK];

				if (pair[0] != port)
					pair[pair[0] || !(key & PKEY_FULL_MEMBER)] = port;
			}
		}
	}
	for (unsigned pkey = 1; pkey <= PKEY_NUMBER_MASK; pkey++) {
		if (pairs[pkey][0] && pairs[pkey][1])
			add(sampler, pairs[pkey][0], pairs[pkey][1], pkey | PKEY_FULL_MEMBER, 0);
		if (pairs[pkey][0] || pairs[pkey][1])
			add_group(&sampler->survey->sa, &capacity, pkey | PKEY_FULL_MEMBER);
	}
	free(pairs);
}

static void submit(struct slot *slot, uint16_t attribute, const struct umad_sa_packet *mad,
		   void (*done)(const struct gmp_reply *reply, void *arg))
{
	struct sampler *sampler = slot->sampler;

	sampler->outstanding++;
	slot->transaction = gmp_submit(
		sampler->client, &(struct gmp_request){ .to = sampler->master,
							.body = &mad->rmpp_hdr,
							.length = sizeof(*mad) - MAD_HEADER_SIZE,
							.method = UMAD_METHOD_GET,
							.attribute = attribute,
							.done = done,
							.arg = slot });
}

/* Returns the record, or NULL if there is none. */
static const void *take_reply(struct slot *slot, const struct gmp_reply *reply, size_t size)
{
	slot->transaction = NULL;
	slot->sampler->outstanding--;
	slot->sampler->timeouts += !!reply->error;
	if (reply->error || reply->message->header.status ||
	    reply->message->length < SA_HEADER_SIZE + size)
		return NULL;
	return reply->message->bytes + SA_HEADER_SIZE;
}

static void on_path(const struct gmp_reply *reply, void *arg);

static void ask_for_path(struct slot *slot)
{
	const struct survey *survey = slot->sampler->survey;
	const struct path_sample *sample = &survey->sa.paths[slot->index];
	uint64_t mask = 1 << PATH_SLID | 1 << PATH_DLID | 1 << PATH_NUM_PATHS;
	struct umad_sa_packet mad = { 0 };

	if (sample->asked_pkey)
		mask |= 1 << PATH_PKEY;
	if (sample->service_id)
		mask |= 1 << PATH_SERVICE_ID_HIGH | 1 << PATH_SERVICE_ID_LOW;
	sa_header_encode(&(struct sa_header){ .mask = mask }, &mad);
	path_record_encode(
		&(struct path_record){
			.slid = fabric_find_port(survey->fabric, sample->source)->info.lid,
			.dlid = fabric_find_port(survey->fabric, sample->destination)->info.lid,
			.pkey = sample->asked_pkey,
			.service_id = sample->service_id,
			.num_paths = 1 },
		mad.data);
	submit(slot, UMAD_SA_ATTR_PATH_REC, &mad, on_path);
}

static void go_on(struct sampler *sampler);

static struct member_record *group_of(const struct slot *slot)
{
	const struct sa_samples *sa = &slot->sampler->survey->sa;

	return &sa->groups[slot->index - sa->count];
}

static void on_group(const struct gmp_reply *reply, void *arg)
{
	struct member_record *group = group_of(arg);
	const void *wire = take_reply(arg, reply, PATH_RECORD_SIZE);
	struct path_record record;

	if (wire) {
		path_record_decode(wire, &record);
		group->mtu = record.mtu;
		group->rate = record.rate;
		group->sl = record.sl;
		group->traffic_class = record.traffic_class;
		group->flow_label = record.flow_label;
	}
	go_on(((struct slot *)arg)->sampler);
}

/* With a source, OpenSM finds no path to a group. */
static void ask_for_group(struct slot *slot)
{
	struct umad_sa_packet mad = { 0 };

	sa_header_encode(&(struct sa_header){ .mask = 1 << PATH_DGID | 1 << PATH_NUM_PATHS }, &mad);
	path_record_encode(&(struct path_record){ .dgid = group_of(slot)->mgid, .num_paths = 1 },
			   mad.data);
	submit(slot, UMAD_SA_ATTR_PATH_REC, &mad, on_group);
}

static void keep_answered(struct sa_samples *sa)
{
	size_t count = 0, num_groups = 0;

	for (size_t i = 0; i < sa->num_groups; i++)
		if (sa->groups[i].mtu.value)
			sa->groups[num_groups++] = sa->groups[i];
	sa->num_groups = num_groups;
	for (size_t i = 0; i < sa->count; i++)
		if (sa->paths[i].mtu)
			sa->paths[count++] = sa->paths[i];
	sa->count = count;
}

static void go_on(struct sampler *sampler)
{
	struct sa_samples *sa = &sampler->survey->sa;

	sa->is_silent = sampler->timeouts >= MOST_TIMEOUTS;
	for (struct slot *slot = sampler->slots; slot < sampler->slots + WINDOW; slot++) {
		if (slot->transaction || sampler->next == sa->count + sa->num_groups ||
		    sa->is_silent)
			continue;
		slot->index = sampler->next++;
		(slot->index < sa->count ? ask_for_path : ask_for_group)(slot);
	}
	if (sampler->outstanding)
		return;
	keep_answered(sa);
	sampler->done(sampler->arg);
}

static void on_path(const struct gmp_reply *reply, void *arg)
{
	struct slot *slot = arg;
	struct path_sample *sample = &slot->sampler->survey->sa.paths[slot->index];
	const void *wire = take_reply(slot, reply, PATH_RECORD_SIZE);
	struct path_record record;

	if (wire) {
		path_record_decode(wire, &record);
		sample->pkey = record.pkey;
		sample->sl = record.sl;
		sample->mtu = record.mtu.value;
	}
	go_on(slot->sampler);
}

static void on_class(const struct gmp_reply *reply, void *arg)
{
	struct sampler *sampler = ((struct slot *)arg)->sampler;
	const void *wire = take_reply(arg, reply, sizeof(struct umad_class_port_info));
	struct umad_class_port_info info = { 0 };

	if (reply->error && sampler->timeouts < MOST_TIMEOUTS) {
		submit(arg, UMAD_ATTR_CLASS_PORT_INFO, &(struct umad_sa_packet){ 0 }, on_class);
		return;
	}
	if (wire)
		memcpy(&info, wire, sizeof(info));
	sampler->survey->sa.has_qos =
		be32toh(info.cap_mask2_resp_time) >> CAP_MASK2_SHIFT & UMAD_SA_CAP_MASK2_IS_QOS_SUP;
	choose_hosts(sampler);
	choose_partitions(sampler);
	go_on(sampler);
}

struct sampler *sampler_start(struct ha *ha, struct survey *survey, void (*done)(void *arg),
			      void *arg)
{
	const struct port *own = survey->fabric->sm_port;
	struct sampler *sampler = xmalloc(sizeof(*sampler));

	*sampler = (struct sampler){
		.survey = survey, .client = sa_client(ha->sa), .done = done, .arg = arg
	};
	for (size_t i = 0; i < WINDOW; i++)
		sampler->slots[i].sampler = sampler;
	survey->sa.own_guid = own->guid;
	survey->sa.is_silent = !port_is_in_service(own) || !lid_is_unicast(own->info.sm_lid) ||
			       own->info.sm_lid == own->info.lid;
	if (survey->sa.is_silent) {
		done(arg);
		return sampler;
	}
	sampler->master = gmp_address(sampler->client, own->info.sm_lid, own->info.sm_sl);
	submit(sampler->slots, UMAD_ATTR_CLASS_PORT_INFO, &(struct umad_sa_packet){ 0 }, on_class);
	return sampler;
}

void sampler_free(struct sampler *sampler)
{
	for (size_t i = 0; sampler && i < WINDOW; i++)
		if (sampler->slots[i].transaction)
			gmp_cancel(sampler->slots[i].transaction);
	free(sampler);
}

struct sa_samples sa_samples_copy(const struct sa_samples *sa)
{
	struct sa_samples copy = *sa;

	copy.paths = sa->count ? xmemdup(sa->paths, sa->count * sizeof(*sa->paths)) : NULL;
	copy.groups =
		sa->num_groups ? xmemdup(sa->groups, sa->num_groups * sizeof(*sa->groups)) : NULL;
	return copy;
}

void sa_samples_clear(struct sa_samples *sa)
{
	free(sa->paths);
	free(sa->groups);
	*sa = (struct sa_samples){ 0 };
}

void survey_add_sampled_groups(struct survey *survey)
{
	bool *is_known = xcalloc(PKEY_NUMBER_MASK + 1, sizeof(*is_known));
	size_t capacity = survey->num_groups;

	for (size_t i = 0; i < survey->num_groups; i++)
		is_known[survey->groups[i].pkey & PKEY_NUMBER_MASK] = true;
	for (size_t i = 0; i < survey->sa.num_groups; i++) {
		if (is_known[survey->sa.groups[i].pkey & PKEY_NUMBER_MASK])
			continue;
		survey->groups = xgrow(survey->groups, &capacity, survey->num_groups + 1,
				       sizeof(*survey->groups));
		survey->groups[survey->num_groups++] = survey->sa.groups[i];
	}
	free(is_known);
}
