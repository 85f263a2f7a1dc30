/*
 * The calls of OpenStack's networking-mlnx, whose bodies are Neutron's own objects. A change is
 * answered when it is in force, so its job is the generation of the policy, and is never pending.
 */
#include "sm/api/http/rest.h"

#include <string.h>

#include "util/json.h"

#define FLAT_PKEY 0x7ffe

/* A GUID is the end of a client identifier, written as octets with colons between them. */
#define GUID_TEXT_LENGTH (sizeof("00:00:00:00:00:00:00:00") - 1)

static void finish(struct exchange *exchange, json_t *outcome)
{
	if (!rest_refuse(exchange, outcome))
		http_reply(exchange, MHD_HTTP_ACCEPTED,
			   json_sprintf("app/jobs/%lld", json_number_of(outcome, "generation")));
}

static bool read_id(struct tenant_request *request, const char *name, const char *text, char *id)
{
	snprintf(id, TENANT_ID_MAX + 1, "%s", text);
	text_make_printable(id);
	return (*text && !strcmp(id, text) && !strchr(id, ' ')) ||
	       tenant_refuse(request, TENANT_INVALID,
			     "%s must be a string of 1 to %d characters, without spaces", name,
			     TENANT_ID_MAX);
}

static struct tenant_request *begin(const struct rest_call *call, enum tenant_action action)
{
	struct tenant_request *request = tenant_request_create(action);

	read_id(request, "id", call->words[1] ? call->words[1] : json_text_of(call->body, "id"),
		request->id);
	return request;
}

void rest_put_network(const struct rest_call *call)
{
	const char *type = json_text_of(call->body, "provider:network_type");
	const json_t *segment = json_object_get(call->body, "provider:segmentation_id");
	struct tenant_request *request;
	struct line pkey = { "" };

	/* The client takes this status as done, and goes on. */
	if (*type && strcmp(type, "flat") != 0 && strcmp(type, "vlan") != 0) {
		http_refuse(call->exchange, MHD_HTTP_NOT_IMPLEMENTED,
			    "only vlan and flat networks are partitions");
		return;
	}
	request = begin(call, TENANT_PUT_NETWORK);
	if (json_is_string(segment))
		line_format(&pkey, "%s", json_string_value(segment));
	else
		line_format(&pkey, "%lld", json_integer_value(segment));
	if (!strcmp(type, "flat"))
		request->pkey = FLAT_PKEY;
	else if (!*type)
		tenant_refuse(request, TENANT_INVALID,
			      "provider:network_type must be vlan or flat");
	else if (!text_to_number(pkey.text, PKEY_NUMBER_MASK, &(uint64_t){ 0 }) ||
		 !tenant_request_set_pkey(request, pkey.text))
		tenant_refuse(request, TENANT_INVALID,
			      "provider:segmentation_id is the P_Key, and must be from 1 to 32766");
	rest_submit(call, request, finish);
}

void rest_delete_network(const struct rest_call *call)
{
	rest_submit(call, begin(call, TENANT_DELETE_NETWORK), finish);
}

/* "" if the port has none. */
static const char *find_client_id(const json_t *port)
{
	const json_t *option;
	size_t i;

	json_array_foreach(json_object_get(port, "extra_dhcp_opts"), i, option)
		if (!strcmp(json_text_of(option, "opt_name"), "client-id") ||
		    !strcmp(json_text_of(option, "opt_name"), "61") ||
		    json_number_of(option, "opt_name") == 61)
			return json_text_of(option, "opt_value");
	return "";
}

/* 0 if it does not end in one. */
static uint64_t guid_in(const char *client_id)
{
	const char *octet = client_id + strlen(client_id) - GUID_TEXT_LENGTH;
	char number[sizeof("0x0123456789abcdef")] = "0x";
	uint64_t guid;

	if (octet > client_id && octet[-1] != ':')
		return 0;
	for (size_t i = 0; i < sizeof(guid); i++) {
		if (i && octet[3 * i - 1] != ':')
			return 0;
		memcpy(number + 2 + 2 * i, octet + 3 * i, 2);
	}
	return text_to_number(number, UINT64_MAX, &guid) ? guid : 0;
}

/* A port without a GUID, such as that of a DHCP server or an Ethernet one, is no member. */
static void read_port(struct tenant_request *request, const json_t *port)
{
	const char *client_id = find_client_id(port);

	if (strlen(client_id) < GUID_TEXT_LENGTH ||
	    !read_id(request, "network_id", json_text_of(port, "network_id"), request->network))
		return;
	tenant_request_reserve(request, 1);
	request->members[request->num_members++].guid = guid_in(client_id);
	if (!request->members->guid)
		tenant_refuse(request, TENANT_INVALID,
			      "the client-id \"%.80s\" does not end in the 8 octets of a port GUID",
			      client_id);
}

void rest_put_port(const struct rest_call *call)
{
	struct tenant_request *request = begin(call, TENANT_PUT_PORT);

	if (!json_is_object(call->body))
		tenant_refuse(request, TENANT_INVALID, "the body must be Neutron's port object");
	else if (!request->refusal)
		read_port(request, call->body);
	rest_submit(call, request, finish);
}

/* What is stored decides, so a mistake in the body must not keep the port in its tenant. */
void rest_delete_port(const struct rest_call *call)
{
	struct tenant_request *request = begin(call, TENANT_DELETE_PORT);

	if (!request->refusal) {
		read_port(request, call->body);
		request->refusal = TENANT_ACCEPTED;
	}
	rest_submit(call, request, finish);
}

void rest_get_job(const struct rest_call *call)
{
	const struct policy *policy = keeper_in_force(call->api->keeper);
	uint64_t job;

	if (policy && text_to_number(call->words[0], policy->generation, &job) && job)
		http_reply_json(call->exchange, json_pack("{s:s, s:s}", "ID", call->words[0],
							  "Status", "Completed"));
	else
		http_refuse(call->exchange, MHD_HTTP_NOT_FOUND, "there is no such job");
}
