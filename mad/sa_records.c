/* The field tables of SA records. Offsets come from iba/ib_types.h. */
#include "mad/sa_records.h"

#include <arpa/inet.h>
#include <endian.h>
#include <iba/ib_types.h>
#include <string.h>

#include "mad/field.h"
#include "util/macros.h"

/* Each table defines HOST and WIRE as its two structures. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of members */
#define GID(host, wire) \
	WORD(host.prefix, wire.unicast.prefix), WORD(host.guid, wire.unicast.interface_id)
#define SELECTED(host, wire) BITS(host.selector, wire, 6, 2), BITS(host.value, wire, 0, 6)
/* NOLINTEND(bugprone-macro-parentheses) */

#define DECODE_RECORD(fields, wire, host)	DECODE(fields, wire, memset(host, 0, sizeof(*(host))))
#define ENCODE_RECORD(fields, host, wire, size) ENCODE(fields, host, memset(wire, 0, size))

#define HOST struct sa_header
#define WIRE ib_sa_mad_t
static const struct field header_fields[] = {
	BITS(rmpp_flags, rmpp_flags, 0, 3),
	WORD(key, sm_key),
	WORD(stride_words, attr_offset),
	WORD(mask, comp_mask),
};
#undef HOST
#undef WIRE

void sa_header_decode(const void *mad, struct sa_header *header)
{
	DECODE_RECORD(header_fields, mad, header);
}

void sa_header_encode(const struct sa_header *header, void *mad)
{
	memset((char *)mad + MAD_HEADER_SIZE, 0, SA_HEADER_SIZE - MAD_HEADER_SIZE);
	fields_encode(header_fields, ARRAY_SIZE(header_fields), header, mad);
}

struct gid gid_decode(const void *wire)
{
	uint64_t halves[2];

	memcpy(halves, wire, GID_SIZE);
	return (struct gid){ be64toh(halves[0]), be64toh(halves[1]) };
}

void gid_encode(struct gid gid, void *wire)
{
	const uint64_t halves[2] = { htobe64(gid.prefix), htobe64(gid.guid) };

	memcpy(wire, halves, GID_SIZE);
}

/* What PathRecord and MultiPathRecord have in common, under the same names. */
#define PATH_PARAMETERS                                                                 \
	BITS(raw_traffic, hop_flow_raw, 31, 1), BITS(flow_label, hop_flow_raw, 8, 20),  \
		BITS(hop_limit, hop_flow_raw, 0, 8), WORD(traffic_class, tclass),       \
		BITS(reversible, num_path, 7, 1), BITS(num_paths, num_path, 0, 7),      \
		WORD(pkey, pkey), BITS(qos_class, qos_class_sl, 4, 12),                 \
		BITS(sl, qos_class_sl, 0, 4), SELECTED(mtu, mtu), SELECTED(rate, rate), \
		SELECTED(lifetime, pkt_life)

#define HOST struct path_record
#define WIRE ib_path_rec_t
static const struct field path_fields[] = {
	WORD(service_id, service_id),
	GID(dgid, dgid),
	GID(sgid, sgid),
	WORD(dlid, dlid),
	WORD(slid, slid),
	PATH_PARAMETERS,
	WORD(preference, preference),
};
#undef WIRE
#define WIRE ib_multipath_rec_t
static const struct field multipath_parameters[] = { PATH_PARAMETERS };
#undef HOST
#define HOST struct multipath_header
static const struct field multipath_fields[] = {
	BITS(independence, independence, 6, 2),
	WORD(num_sources, sgid_count),
	WORD(num_destinations, dgid_count),
};
#undef HOST
#undef WIRE

void path_record_decode(const void *wire, struct path_record *record)
{
	DECODE_RECORD(path_fields, wire, record);
}

void path_record_encode(const struct path_record *record, void *wire)
{
	ENCODE_RECORD(path_fields, record, wire, PATH_RECORD_SIZE);
}

/* MultiPathRecord keeps the first byte of the ServiceID apart from the other seven. */
#define SERVICE_ID_HEAD offsetof(ib_multipath_rec_t, service_id_8msb)
#define SERVICE_ID_TAIL offsetof(ib_multipath_rec_t, service_id_56lsb)

void multipath_header_decode(const void *wire, struct multipath_header *header)
{
	const uint8_t *bytes = wire;
	uint64_t id;

	DECODE_RECORD(multipath_fields, wire, header);
	DECODE_RECORD(multipath_parameters, wire, &header->path);
	memcpy(&id, bytes + SERVICE_ID_HEAD, 1);
	memcpy((char *)&id + 1, bytes + SERVICE_ID_TAIL, sizeof(id) - 1);
	header->path.service_id = be64toh(id);
}

void multipath_header_encode(const struct multipath_header *header, void *wire)
{
	uint64_t id = htobe64(header->path.service_id);
	uint8_t *bytes = wire;

	ENCODE_RECORD(multipath_fields, header, wire, MULTIPATH_HEADER_SIZE);
	fields_encode(multipath_parameters, ARRAY_SIZE(multipath_parameters), &header->path, wire);
	memcpy(bytes + SERVICE_ID_HEAD, &id, 1);
	memcpy(bytes + SERVICE_ID_TAIL, (char *)&id + 1, sizeof(id) - 1);
}

#define HOST struct member_record
#define WIRE ib_member_rec_t
static const struct field member_fields[] = {
	GID(mgid, mgid),
	GID(port_gid, port_gid),
	WORD(qkey, qkey),
	WORD(mlid, mlid),
	SELECTED(mtu, mtu),
	WORD(traffic_class, tclass),
	WORD(pkey, pkey),
	SELECTED(rate, rate),
	SELECTED(lifetime, pkt_life),
	BITS(sl, sl_flow_hop, 28, 4),
	BITS(flow_label, sl_flow_hop, 8, 20),
	BITS(hop_limit, sl_flow_hop, 0, 8),
	BITS(scope, scope_state, 4, 4),
	BITS(join_state, scope_state, 0, 4),
	/* ib_types.h makes this one a bit-field, and of the wrong bit. */
	{ offsetof(WIRE, scope_state) + 1, offsetof(HOST, proxy_join), 1, 1, 7, 1 },
};
#undef HOST
#undef WIRE

void member_record_decode(const void *wire, struct member_record *record)
{
	DECODE_RECORD(member_fields, wire, record);
}

void member_record_encode(const struct member_record *record, void *wire)
{
	ENCODE_RECORD(member_fields, record, wire, MEMBER_RECORD_SIZE);
}

#define HOST struct service_record
#define WIRE ib_service_record_t
static const struct field service_fields[] = {
	WORD(id, service_id),
	GID(gid, service_gid),
	WORD(pkey, service_pkey),
	WORD(lease, service_lease),
};

void service_record_decode(const void *wire, struct service_record *record)
{
	const char *bytes = wire;

	DECODE_RECORD(service_fields, wire, record);
	memcpy(record->key, bytes + offsetof(WIRE, service_key), SERVICE_KEY_SIZE);
	memcpy(record->name, bytes + offsetof(WIRE, service_name), SERVICE_NAME_SIZE);
	memcpy(record->data, bytes + offsetof(WIRE, service_data8), SERVICE_DATA_SIZE);
}

void service_record_encode(const struct service_record *record, void *wire)
{
	char *bytes = wire;

	ENCODE_RECORD(service_fields, record, wire, SERVICE_RECORD_SIZE);
	memcpy(bytes + offsetof(WIRE, service_key), record->key, SERVICE_KEY_SIZE);
	memcpy(bytes + offsetof(WIRE, service_name), record->name, SERVICE_NAME_SIZE);
	memcpy(bytes + offsetof(WIRE, service_data8), record->data, SERVICE_DATA_SIZE);
}
#undef HOST
#undef WIRE

#define HOST struct inform_info
#define WIRE ib_inform_info_t
static const struct field inform_fields[] = {
	GID(gid, gid),
	WORD(lid_first, lid_range_begin),
	WORD(lid_last, lid_range_end),
	WORD(is_generic, is_generic),
	WORD(subscribe, subscribe),
	WORD(type, trap_type),
	WORD(number, g_or_v.generic.trap_num),
	BITS(qpn, g_or_v.generic.qpn_resp_time_val, 8, 24),
	BITS(response_time, g_or_v.generic.qpn_resp_time_val, 0, 5),
	/* ib_types.h splits these 24 bits. */
	{ offsetof(WIRE, g_or_v.generic.reserved2), offsetof(HOST, producer), 4, 4, 0, 24 },
};
#undef HOST
#undef WIRE

void inform_info_decode(const void *wire, struct inform_info *info)
{
	DECODE_RECORD(inform_fields, wire, info);
}

void inform_info_encode(const struct inform_info *info, void *wire)
{
	ENCODE_RECORD(inform_fields, info, wire, INFORM_INFO_SIZE);
}

#define HOST struct inform_record
#define WIRE ib_inform_info_record_t
static const struct field subscriber_fields[] = {
	GID(subscriber, subscriber_gid),
	WORD(index, subscriber_enum),
};

void inform_record_decode(const void *wire, struct inform_record *record)
{
	DECODE_RECORD(subscriber_fields, wire, record);
	inform_info_decode((const char *)wire + offsetof(WIRE, inform_info), &record->info);
}

void inform_record_encode(const struct inform_record *record, void *wire)
{
	ENCODE_RECORD(subscriber_fields, record, wire, INFORM_RECORD_SIZE);
	inform_info_encode(&record->info, (char *)wire + offsetof(WIRE, inform_info));
}
#undef HOST
#undef WIRE

#define HOST	struct guid_record
#define WIRE	ib_guidinfo_record_t
#define SLOT(n) WORD(guids[n], guid_info.guid[n])
static const struct field guid_fields[] = {
	WORD(lid, lid), WORD(block, block_num),
	SLOT(0),	SLOT(1),
	SLOT(2),	SLOT(3),
	SLOT(4),	SLOT(5),
	SLOT(6),	SLOT(7),
};
#undef HOST
#undef WIRE

void guid_record_decode(const void *wire, struct guid_record *record)
{
	DECODE_RECORD(guid_fields, wire, record);
}

void guid_record_encode(const struct guid_record *record, void *wire)
{
	ENCODE_RECORD(guid_fields, record, wire, GUID_RECORD_SIZE);
}

/*
 * iba/ib_types.h lacks this record. Its layout is that of illumos and of Intel's fabric tools, and
 * the latter scramble its 64-bit fields with this number.
 */
#define TRACE_SCRAMBLE 0x55555555

void trace_record_encode(const struct trace_record *record, void *wire)
{
	memset(wire, 0, TRACE_RECORD_SIZE);
	bits_put(wire, 0, 64, record->prefix ^ TRACE_SCRAMBLE);
	bits_put(wire, 88, 8, record->node_type);
	bits_put(wire, 96, 64, record->node_id ^ TRACE_SCRAMBLE);
	bits_put(wire, 160, 64, record->chassis_id ^ TRACE_SCRAMBLE);
	bits_put(wire, 224, 64, record->entry_port_id ^ TRACE_SCRAMBLE);
	bits_put(wire, 288, 64, record->exit_port_id ^ TRACE_SCRAMBLE);
	bits_put(wire, 352, 8, record->entry_port);
	bits_put(wire, 360, 8, record->exit_port);
}

static const unsigned rates_mbps[] = {
	[2] = 2500,    [3] = 10000,   [4] = 30000,   [5] = 5000,    [6] = 20000,    [7] = 40000,
	[8] = 60000,   [9] = 80000,   [10] = 120000, [11] = 14000,  [12] = 56000,   [13] = 112000,
	[14] = 168000, [15] = 25000,  [16] = 100000, [17] = 200000, [18] = 300000,  [19] = 28000,
	[20] = 50000,  [21] = 400000, [22] = 600000, [23] = 800000, [24] = 1200000, [25] = 1600000,
};

unsigned sa_rate_mbps(unsigned code)
{
	return code < ARRAY_SIZE(rates_mbps) ? rates_mbps[code] : 0;
}

unsigned sa_rate_code(unsigned mbps)
{
	unsigned best = 0, best_mbps = 0;

	for (unsigned code = 0; code < ARRAY_SIZE(rates_mbps) && best_mbps != mbps; code++) {
		if (rates_mbps[code] <= mbps && rates_mbps[code] > best_mbps) {
			best = code;
			best_mbps = rates_mbps[code];
		}
	}
	return best;
}

struct gid_text gid_text(struct gid gid)
{
	uint8_t wire[GID_SIZE];
	struct gid_text text;

	gid_encode(gid, wire);
	inet_ntop(AF_INET6, wire, text.text, sizeof(text.text));
	return text;
}
