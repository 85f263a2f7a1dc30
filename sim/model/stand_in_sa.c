/* The SA of a stand-in: it shows the captured records, and registers nothing. */
#include <iba/ib_types.h>
#include <string.h>

#include "sim/model/stand_in.h"
#include "util/alloc.h"
#include "util/pack.h"

/* The components by which a table can be searched: their bits in the mask, and their bytes. */
#define COMPONENT(attribute, bit, type, member)                                     \
	{                                                                           \
		attribute, bit, offsetof(type, member), sizeof(((type *)0)->member) \
	}

static const struct component {
	uint16_t attribute;
	uint8_t bit, offset, size;
} components[] = {
	COMPONENT(UMAD_SA_ATTR_NODE_REC, 0, ib_node_record_t, lid),
	COMPONENT(UMAD_SA_ATTR_NODE_REC, 4, ib_node_record_t, node_info.node_type),
	COMPONENT(UMAD_SA_ATTR_NODE_REC, 7, ib_node_record_t, node_info.node_guid),
	COMPONENT(UMAD_SA_ATTR_NODE_REC, 8, ib_node_record_t, node_info.port_guid),
	COMPONENT(UMAD_SA_ATTR_NODE_REC, 14, ib_node_record_t, node_desc),
	COMPONENT(UMAD_SA_ATTR_PORT_INFO_REC, 0, ib_portinfo_record_t, lid),
	COMPONENT(UMAD_SA_ATTR_PORT_INFO_REC, 1, ib_portinfo_record_t, port_num),
	COMPONENT(UMAD_SA_ATTR_PORT_INFO_REC, 7, ib_portinfo_record_t, port_info.capability_mask),
	COMPONENT(UMAD_SA_ATTR_SWITCH_INFO_REC, 0, ib_switch_info_record_t, lid),
	COMPONENT(UMAD_SA_ATTR_LINK_REC, 0, ib_link_record_t, from_lid),
	COMPONENT(UMAD_SA_ATTR_LINK_REC, 1, ib_link_record_t, from_port_num),
	COMPONENT(UMAD_SA_ATTR_LINK_REC, 2, ib_link_record_t, to_port_num),
	COMPONENT(UMAD_SA_ATTR_LINK_REC, 3, ib_link_record_t, to_lid),
	COMPONENT(UMAD_SA_ATTR_SM_INFO_REC, 0, ib_sminfo_record_t, lid),
	COMPONENT(UMAD_SA_ATTR_GUID_INFO_REC, 0, ib_guidinfo_record_t, lid),
	COMPONENT(UMAD_SA_ATTR_GUID_INFO_REC, 1, ib_guidinfo_record_t, block_num),
	COMPONENT(UMAD_SA_ATTR_MCMEMBER_REC, 0, ib_member_rec_t, mgid),
	COMPONENT(UMAD_SA_ATTR_MCMEMBER_REC, 1, ib_member_rec_t, port_gid),
	COMPONENT(UMAD_SA_ATTR_MCMEMBER_REC, 3, ib_member_rec_t, mlid),
	COMPONENT(UMAD_SA_ATTR_SERVICE_REC, 0, ib_service_record_t, service_id),
	COMPONENT(UMAD_SA_ATTR_SERVICE_REC, 1, ib_service_record_t, service_gid),
	COMPONENT(UMAD_SA_ATTR_SERVICE_REC, 6, ib_service_record_t, service_name),
	COMPONENT(UMAD_SA_ATTR_INFORM_INFO_REC, 0, ib_inform_info_record_t, subscriber_gid),
};

/* A weftd says by such a service that it offers a copy of its state, which no stand-in has. */
#define WEFT_SERVICES "weft."

struct exchange {
	struct umad_sa_packet request;
	uint16_t attribute;
	uint64_t mask;
	struct packer response; /* the records follow room for the headers */
	size_t count, stride;
};

static bool is_searchable(const struct exchange *exchange)
{
	uint64_t mask = exchange->mask;

	for (size_t i = 0; i < ARRAY_SIZE(components); i++)
		if (components[i].attribute == exchange->attribute)
			mask &= ~(UINT64_C(1) << components[i].bit);
	return !mask;
}

/* Bit 31 of the modifier asks for the ports that have at least the given capabilities. */
static bool matches_in(const struct exchange *exchange, const struct component *c,
		       const uint8_t *record)
{
	const uint8_t *asked = exchange->request.data;
	bool is_subset = c->attribute == UMAD_SA_ATTR_PORT_INFO_REC &&
			 c->offset == offsetof(ib_portinfo_record_t, port_info.capability_mask) &&
			 be32toh(exchange->request.mad_hdr.attr_mod) >> 31;

	for (size_t at = c->offset; at < c->offset + c->size; at++)
		if (at >= exchange->stride ||
		    (is_subset ? record[at] & asked[at] : record[at]) != asked[at])
			return false;
	return true;
}

static bool matches(const struct exchange *exchange, const uint8_t *record)
{
	for (const struct component *c = components; c < components + ARRAY_SIZE(components); c++)
		if (c->attribute == exchange->attribute && exchange->mask >> c->bit & 1 &&
		    !matches_in(exchange, c, record))
			return false;
	return exchange->attribute != UMAD_SA_ATTR_SERVICE_REC ||
	       exchange->stride < SERVICE_RECORD_SIZE ||
	       memcmp(record + offsetof(ib_service_record_t, service_name), WEFT_SERVICES,
		      strlen(WEFT_SERVICES)) != 0;
}

static int32_t search_table(struct exchange *exchange, const struct capture *capture)
{
	const struct capture_query *table = NULL;

	for (size_t i = 0; i < capture->num_queries && !table; i++)
		if (capture->queries[i].attribute == exchange->attribute)
			table = &capture->queries[i];
	if (!table)
		return UMAD_STATUS_ATTR_NOT_SUPPORTED;
	if (!is_searchable(exchange))
		return SA_STATUS(REQ_INVALID);
	exchange->stride = table->stride;
	for (size_t i = 0; i < table->count; i++) {
		if (!matches(exchange, table->records + i * table->stride))
			continue;
		pack_bytes(&exchange->response, table->records + i * table->stride, table->stride);
		exchange->count++;
	}
	return table->status;
}

static int32_t search_paths(struct exchange *exchange, const struct captured_paths *paths,
			    uint16_t requester_lid)
{
	uint8_t wire[PATH_RECORD_SIZE];
	struct path_record path;
	uint16_t status;

	path_record_decode(exchange->request.data, &path);
	status = captured_paths_answer(paths, exchange->mask, requester_lid, &path);
	exchange->stride = sizeof(wire);
	if (status)
		return status == SA_STATUS(NO_RECORDS) ? 0 : status;
	path_record_encode(&path, wire);
	pack_bytes(&exchange->response, wire, sizeof(wire));
	exchange->count = 1;
	return 0;
}

static void respond(struct mad_endpoint *endpoint, const struct mad_message *request,
		    struct exchange *exchange, uint16_t status)
{
	static const uint8_t padding[MAD_SIZE];
	struct mad_header header = request->header;
	bool is_table = header.method == UMAD_SA_METHOD_GET_TABLE && !status;
	struct packer *response = &exchange->response;

	header.method = header.method == UMAD_METHOD_SET ? UMAD_METHOD_GET_RESP :
							   header.method | UMAD_METHOD_RESP_MASK;
	header.status = status;
	if (status)
		response->size = SA_HEADER_SIZE;
	if (!is_table) {
		pack_bytes(response, padding, sizeof(padding));
		response->size = MAD_SIZE;
	}
	mad_header_encode(&header, response->data);
	sa_header_encode(&(struct sa_header){ .mask = exchange->mask,
					      .stride_words = status ? 0 : exchange->stride / 8,
					      .rmpp_flags = is_table ? UMAD_RMPP_FLAG_ACTIVE : 0 },
			 response->data);
	mad_endpoint_send(endpoint, &request->address, response->data, response->size, 0);
}

void stand_in_answer_sa(struct mad_endpoint *endpoint, const struct capture *capture,
			const struct captured_paths *paths, const struct mad_message *request)
{
	struct exchange exchange = { .attribute = request->header.attribute };
	uint8_t method = request->header.method;
	int32_t status;

	memcpy(&exchange.request, request->bytes, MIN(request->length, sizeof(exchange.request)));
	exchange.mask = be64toh(exchange.request.comp_mask);
	pack_bytes(&exchange.response, &exchange.request, SA_HEADER_SIZE);
	if (!capture->num_queries)
		status = CAPTURE_NO_ANSWER;
	else if (method != UMAD_METHOD_GET && method != UMAD_SA_METHOD_GET_TABLE)
		status = UMAD_STATUS_METHOD_NOT_SUPPORTED;
	else if (exchange.attribute == UMAD_SA_ATTR_PATH_REC)
		status = search_paths(&exchange, paths, request->address.lid);
	else
		status = search_table(&exchange, capture);
	if (!status && method == UMAD_METHOD_GET && exchange.count != 1)
		status = exchange.count ? SA_STATUS(TOO_MANY_RECORDS) : SA_STATUS(NO_RECORDS);
	if (status != CAPTURE_NO_ANSWER)
		respond(endpoint, request, &exchange, status);
	free(exchange.response.data);
}
