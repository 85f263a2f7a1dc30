/*
 * Replaces names and GUIDs by serial numbers. A hash would not do: there are few enough likely
 * names and GUIDs to try them all. GUIDs keep their order, which decides elections and routes.
 */
#include <endian.h>
#include <iba/ib_types.h>
#include <string.h>

#include "diag/capture/steps.h"
#include "mad/virtualization.h"
#include "util/alloc.h"
#include "util/digest.h"

/* Locally administered, so no vendor's; and with room after each for a node's unseen ports. */
#define FIRST_GUID UINT64_C(0x02a0000000000000)
#define GUID_STEP  16

#define FIRST_VENDOR_ATTRIBUTE 0xff00

#define IPOIB_V4 0x401b
#define IPOIB_V6 0x601b

/* An IPv6 solicited-node group ends in the low 24 bits of an address, which are its GUID's. */
#define SOLICITED_NODE UINT64_C(0x1ff000000)
#define LOW_24_BITS    UINT64_C(0xffffff)

/* Gives 1, 2, 3... to whatever it is shown, and the same again to the same. */
struct numbering {
	struct guid_map numbers;
};

struct anonymiser {
	bool is_collecting; /* the first pass only lists the GUIDs */
	uint64_t *guids;
	size_t count, capacity;
	struct guid_map by_guid, by_low_bits; /* into guids, once that is sorted */
	struct guid_map nodes;		      /* by their new GUIDs */
	struct numbering hosts, groups, services, vnodes;
	struct guid_map adapters; /* by host number, how many it has so far */
	size_t switches, others;
};

static size_t number_of(struct numbering *numbering, const void *bytes, size_t size)
{
	uint8_t digest[DIGEST_SIZE];
	uint64_t key;
	size_t *number;

	digest_of(bytes, size, digest);
	memcpy(&key, digest, sizeof(key));
	number = guid_map_get(&numbering->numbers, key | 1);
	if (!number) {
		number = xmemdup(&(size_t){ numbering->numbers.count + 1 }, sizeof(*number));
		guid_map_put(&numbering->numbers, key | 1, number);
	}
	return *number;
}

static uint64_t substitute(const struct anonymiser *a, const uint64_t *listed)
{
	return FIRST_GUID + (uint64_t)(listed - a->guids + 1) * GUID_STEP;
}

static uint64_t map_guid(struct anonymiser *a, uint64_t guid)
{
	if (guid && !a->is_collecting)
		return substitute(a, guid_map_get(&a->by_guid, guid));
	if (guid && !guid_map_get(&a->by_guid, guid)) {
		guid_map_put(&a->by_guid, guid, a);
		a->guids = xgrow(a->guids, &a->capacity, a->count + 1, sizeof(guid));
		a->guids[a->count++] = guid;
	}
	return guid;
}

static uint64_t guid_at(const uint8_t *wire)
{
	uint64_t guid;

	memcpy(&guid, wire, sizeof(guid));
	return be64toh(guid);
}

static void map_wire_guid(struct anonymiser *a, uint8_t *wire)
{
	uint64_t guid = htobe64(map_guid(a, guid_at(wire)));

	memcpy(wire, &guid, sizeof(guid));
}

/* IPoIB's well-known groups are the same everywhere. Any other may hold an address. */
static struct gid map_group(struct anonymiser *a, struct gid mgid)
{
	unsigned signature = mgid.prefix >> 32 & 0xffff;
	bool is_ipoib = signature == IPOIB_V4 || signature == IPOIB_V6;
	const uint64_t *owner = guid_map_get(&a->by_low_bits, (mgid.guid & LOW_24_BITS) + 1);

	if (is_ipoib && !(mgid.prefix & 0xffff)) {
		if (mgid.guid == UINT32_MAX || mgid.guid <= UINT8_MAX)
			return mgid;
		if ((mgid.guid & ~LOW_24_BITS) == SOLICITED_NODE && owner)
			return (struct gid){ mgid.prefix, SOLICITED_NODE | (substitute(a, owner) &
									    LOW_24_BITS) };
	}
	return (struct gid){ mgid.prefix & UINT64_MAX << (is_ipoib ? 16 : 48),
			     UINT64_C(1) << 48 | number_of(&a->groups, &mgid, sizeof(mgid)) };
}

static void map_gid(struct anonymiser *a, uint8_t *wire)
{
	struct gid gid = gid_decode(wire);

	if (!gid_is_multicast(gid))
		gid.guid = map_guid(a, gid.guid);
	else if (!a->is_collecting)
		gid = map_group(a, gid);
	gid_encode(gid, wire);
}

static void map_class_info(struct anonymiser *a, uint8_t *wire)
{
	map_gid(a, wire + offsetof(struct umad_class_port_info, redirgid));
	map_gid(a, wire + offsetof(struct umad_class_port_info, trapgid));
}

static void map_guid_block(struct anonymiser *a, uint8_t *wire)
{
	for (size_t i = 0; i < GUID_BLOCK_SIZE; i++)
		map_wire_guid(a, wire + i * sizeof(uint64_t));
}

static void map_node_info(struct anonymiser *a, uint8_t *wire)
{
	map_wire_guid(a, wire + offsetof(ib_node_info_t, sys_guid));
	map_wire_guid(a, wire + offsetof(ib_node_info_t, node_guid));
	map_wire_guid(a, wire + offsetof(ib_node_info_t, port_guid));
}

static void collect_vport_guid(struct anonymiser *a, uint16_t attribute, const uint8_t *wire)
{
	struct vport_info vport;
	struct vnode_info vnode;

	if (attribute == ATTR_VPORT_INFO) {
		vport_info_decode(wire, &vport);
		map_guid(a, vport.guid);
	} else if (attribute == ATTR_VNODE_INFO) {
		vnode_info_decode(wire, &vnode);
		map_guid(a, vnode.guid);
	}
}

static void rename_vnode(struct anonymiser *a, uint8_t *wire)
{
	size_t length = strnlen((const char *)wire, NODE_DESCRIPTION_MAX), number;

	if (a->is_collecting)
		return;
	number = number_of(&a->vnodes, wire, length);
	memset(wire, 0, NODE_DESCRIPTION_MAX);
	if (length)
		snprintf((char *)wire, NODE_DESCRIPTION_MAX, "vnode%zu", number);
}

/* Firmware may have more fields than we know of, so the fabric's GUIDs are looked for everywhere.
 */
static void map_vendor_attribute(struct anonymiser *a, uint16_t attribute, uint8_t *wire)
{
	if (a->is_collecting)
		collect_vport_guid(a, attribute, wire);
	for (size_t at = 0; !a->is_collecting && at + sizeof(uint64_t) <= SMP_DATA_SIZE; at++) {
		if (!guid_at(wire + at) || !guid_map_get(&a->by_guid, guid_at(wire + at)))
			continue;
		map_wire_guid(a, wire + at);
		at += sizeof(uint64_t) - 1;
	}
}

static void map_answer(struct anonymiser *a, const struct capture_node *node,
		       struct capture_answer *answer)
{
	uint16_t attribute = answer->key.attribute;
	bool is_smp = answer->key.agent == CAPTURE_SMA;
	uint8_t data[CAPTURE_DATA_SIZE];

	capture_get_data(answer, data);
	if (!is_smp && attribute == UMAD_ATTR_CLASS_PORT_INFO) {
		map_class_info(a, data);
	} else if (is_smp && attribute == UMAD_SM_ATTR_NODE_INFO) {
		map_node_info(a, data);
	} else if (is_smp && attribute == UMAD_SM_ATTR_GUID_INFO) {
		map_guid_block(a, data);
	} else if (is_smp && attribute == UMAD_SM_ATTR_SM_INFO) {
		map_wire_guid(a, data + offsetof(ib_sm_info_t, guid));
	} else if (is_smp && attribute == UMAD_SM_ATTR_NODE_DESC && !answer->status) {
		memcpy(data, node->description, NODE_DESCRIPTION_MAX);
	} else if (is_smp && attribute == ATTR_VNODE_DESCRIPTION) {
		rename_vnode(a, data);
	} else if (is_smp && attribute >= FIRST_VENDOR_ATTRIBUTE) {
		map_vendor_attribute(a, attribute, data);
	} else {
		return;
	}
	capture_set_data(answer, data, sizeof(data));
}

/* A service's data is its own affair, and its ID may be a GUID, as an SRP target's is. */
static void map_service(struct anonymiser *a, uint8_t *wire)
{
	struct service_record record;
	size_t number;

	map_gid(a, wire + offsetof(ib_service_record_t, service_gid));
	if (a->is_collecting)
		return;
	service_record_decode(wire, &record);
	number = number_of(&a->services, record.name, strnlen(record.name, sizeof(record.name)));
	memset(record.name, 0, sizeof(record.name));
	snprintf(record.name, sizeof(record.name), "service%zu", number);
	memset(record.data, 0, sizeof(record.data));
	if (guid_map_get(&a->by_guid, record.id))
		record.id = map_guid(a, record.id);
	service_record_encode(&record, wire);
}

/* The SA may know a node that the scan did not reach. That one is left without a name. */
static void map_node_record(struct anonymiser *a, uint8_t *wire)
{
	uint8_t *description = wire + offsetof(ib_node_record_t, node_desc);
	const struct capture_node *node;

	map_node_info(a, wire + offsetof(ib_node_record_t, node_info));
	node = guid_map_get(&a->nodes,
			    guid_at(wire + offsetof(ib_node_record_t, node_info.node_guid)));
	memset(description, 0, NODE_DESCRIPTION_MAX);
	if (node)
		memcpy(description, node->description, NODE_DESCRIPTION_MAX);
}

static void map_record(struct anonymiser *a, uint16_t attribute, uint8_t *wire)
{
	switch (attribute) {
	case UMAD_ATTR_CLASS_PORT_INFO:
		map_class_info(a, wire);
		break;
	case UMAD_SA_ATTR_NODE_REC:
		map_node_record(a, wire);
		break;
	case UMAD_SA_ATTR_SM_INFO_REC:
		map_wire_guid(a, wire + offsetof(ib_sminfo_record_t, sm_info.guid));
		break;
	case UMAD_SA_ATTR_PORT_INFO_REC:
	case UMAD_SA_ATTR_SWITCH_INFO_REC:
	case UMAD_SA_ATTR_LINK_REC:
		break;
	case UMAD_SA_ATTR_PATH_REC:
		map_gid(a, wire + offsetof(ib_path_rec_t, dgid));
		map_gid(a, wire + offsetof(ib_path_rec_t, sgid));
		break;
	case UMAD_SA_ATTR_GUID_INFO_REC:
		map_guid_block(a, wire + offsetof(ib_guidinfo_record_t, guid_info));
		break;
	case UMAD_SA_ATTR_MCMEMBER_REC:
		map_gid(a, wire + offsetof(ib_member_rec_t, mgid));
		map_gid(a, wire + offsetof(ib_member_rec_t, port_gid));
		break;
	case UMAD_SA_ATTR_SERVICE_REC:
		map_service(a, wire);
		break;
	case UMAD_SA_ATTR_INFORM_INFO_REC:
		map_gid(a, wire + offsetof(ib_inform_info_record_t, subscriber_gid));
		map_gid(a, wire + offsetof(ib_inform_info_record_t, inform_info.gid));
		break;
	default:
		abort(); /* a record that is captured must be listed here */
	}
}

/* Adapters whose descriptions begin with the same word are in one host, and stay so. */
static void rename_node(struct anonymiser *a, struct capture_node *node)
{
	char name[sizeof(node->description)] = "";
	const char *old = node->description;
	size_t host, *adapters;

	if (node->type == NODE_SWITCH) {
		snprintf(name, sizeof(name), "switch%zu", ++a->switches);
	} else if (node->type == NODE_ROUTER) {
		snprintf(name, sizeof(name), "router%zu", ++a->others);
	} else if (strstr(old, "Aggregation Node")) {
		snprintf(name, sizeof(name), "unit%zu Aggregation Node", ++a->others);
	} else if (*old) {
		host = number_of(&a->hosts, old, strcspn(old, " "));
		if (!guid_map_get(&a->adapters, host))
			guid_map_put(&a->adapters, host, xcalloc(1, sizeof(*adapters)));
		adapters = guid_map_get(&a->adapters, host);
		snprintf(name, sizeof(name), "host%zu hca%zu", host, (*adapters)++);
	}
	memcpy(node->description, name, sizeof(name));
}

static void map_all(struct anonymiser *a, struct capture *capture)
{
	for (size_t i = 0; i < capture->num_nodes; i++) {
		struct capture_node *node = &capture->nodes[i];

		node->guid = map_guid(a, node->guid);
		if (!a->is_collecting) {
			rename_node(a, node);
			guid_map_put(&a->nodes, node->guid, node);
		}
		for_each_answer(answer, node)
			map_answer(a, node, answer);
	}
	for (size_t i = 0; i < capture->num_queries; i++) {
		struct capture_query *query = &capture->queries[i];

		/* Only the queries for paths name anything. */
		if (query->attribute == UMAD_SA_ATTR_PATH_REC)
			map_record(a, query->attribute, query->asked);
		for (size_t j = 0; j < query->count; j++)
			map_record(a, query->attribute, query->records + j * query->stride);
	}
}

static int compare_guids(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static void free_with_values(struct guid_map *map)
{
	size_t cursor = 0;

	for (void *value; (value = guid_map_next(map, &cursor));)
		free(value);
	guid_map_clear(map);
}

void capture_anonymise(struct capture *capture)
{
	struct anonymiser a = { .is_collecting = true };

	map_all(&a, capture);
	if (a.count)
		qsort(a.guids, a.count, sizeof(*a.guids), compare_guids);
	for (size_t i = 0; i < a.count; i++) {
		guid_map_put(&a.by_guid, a.guids[i], &a.guids[i]);
		guid_map_put(&a.by_low_bits, (a.guids[i] & LOW_24_BITS) + 1, &a.guids[i]);
	}
	a.is_collecting = false;
	map_all(&a, capture);
	capture->is_anonymised = true;
	free_with_values(&a.hosts.numbers);
	free_with_values(&a.groups.numbers);
	free_with_values(&a.services.numbers);
	free_with_values(&a.vnodes.numbers);
	free_with_values(&a.adapters);
	guid_map_clear(&a.nodes);
	guid_map_clear(&a.by_low_bits);
	guid_map_clear(&a.by_guid);
	free(a.guids);
}
