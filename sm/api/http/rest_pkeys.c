/* The calls that change partitions: each reads its body into a request for the tenants. */
#include "sm/api/http/rest.h"

#include <string.h>

#include "mad/sa_records.h"
#include "util/json.h"

#define MTU_2K 4
#define MTU_4K 5

#define GUID_DIGITS	16
#define GUID_CHARACTERS 20

#define invalid(request, ...) tenant_refuse(request, TENANT_INVALID, __VA_ARGS__)

/* Clients write null for what they leave out. */
static const json_t *field(const json_t *body, const char *name)
{
	const json_t *value = json_object_get(body, name);

	return json_is_null(value) ? NULL : value;
}

static bool read_pkey(struct tenant_request *request, const char *text)
{
	if (!rest_read_pkey(text))
		return invalid(request,
			       "pkey must be a string from \"0x1\" to \"0x7ffe\", and is \"%.40s\"",
			       text);
	return tenant_request_set_pkey(request, text);
}

static bool read_flag(struct tenant_request *request, const json_t *body, const char *name,
		      int *flag)
{
	const json_t *value = field(body, name);

	if (value && !json_is_boolean(value))
		return invalid(request, "%s must be true or false", name);
	if (value)
		*flag = json_is_true(value);
	return true;
}

static bool read_qos(struct tenant_request *request, const json_t *body)
{
	const json_t *mtu = field(body, "mtu_limit"), *sl = field(body, "service_level"),
		     *rate = field(body, "rate_limit");
	double mbps = 1000 * json_number_value(rate);

	if (mtu && json_number_value(mtu) != 2 && json_number_value(mtu) != 4)
		return invalid(request, "mtu_limit must be 2 or 4, in KiB");
	if (mtu)
		request->mtu = json_number_value(mtu) == 2 ? MTU_2K : MTU_4K;
	if (sl && (!json_is_integer(sl) || json_integer_value(sl) < 0 ||
		   json_integer_value(sl) >= QOS_SLS))
		return invalid(request, "service_level must be a number from 0 to 15");
	if (sl)
		request->sl = (int)json_integer_value(sl);
	if (rate && (mbps < 1 || mbps > UINT32_MAX || sa_rate_mbps(sa_rate_code(mbps)) != mbps))
		return invalid(
			request,
			"rate_limit must be one of InfiniBand's rates in Gb/s, such as 2.5, 100 or 200");
	if (rate)
		request->rate = (int)sa_rate_code(mbps);
	return true;
}

/* Fewer digits are taken only after 0x, since they might be meant as decimal. */
static bool add_member(struct tenant_request *request, const char *text, size_t length)
{
	size_t prefix = length > 2 && !strncasecmp(text, "0x", 2) ? 2 : 0;
	struct tenant_member *member = &request->members[request->num_members++];
	char number[sizeof("0x") + GUID_CHARACTERS];

	member->membership = MEMBER_FULL;
	snprintf(number, sizeof(number), "0x%.*s", (int)(length - prefix), text + prefix);
	if ((prefix || length >= GUID_DIGITS) && length <= GUID_CHARACTERS &&
	    text_to_number(number, UINT64_MAX, &member->guid) && member->guid)
		return true;
	return invalid(request, "\"%.*s\" is not a port GUID of 16 hexadecimal digits",
		       (int)MIN(length, 40), text);
}

static bool read_membership(struct tenant_request *request, const json_t *value,
			    struct tenant_member *member)
{
	const char *text = json_is_string(value) ? json_string_value(value) : "";

	if (value && strcasecmp(text, "full") != 0 && strcasecmp(text, "limited") != 0)
		return invalid(request, "a membership must be \"full\" or \"limited\"");
	if (!strcasecmp(text, "limited"))
		member->membership = MEMBER_LIMITED;
	return true;
}

static bool read_members(struct tenant_request *request, const json_t *body)
{
	const json_t *guids = field(body, "guids"), *memberships = field(body, "memberships"),
		     *guid;
	size_t i;

	if (!json_is_array(guids))
		return invalid(request, "guids must be a list of port GUIDs");
	if (memberships &&
	    (!json_is_array(memberships) || json_array_size(memberships) != json_array_size(guids)))
		return invalid(request, "memberships must be a list as long as guids");
	if (!tenant_request_reserve(request, json_array_size(guids)))
		return false;
	json_array_foreach(guids, i, guid) {
		if (!json_is_string(guid))
			return invalid(request, "each of guids must be a string");
		if (!add_member(request, json_string_value(guid), json_string_length(guid)) ||
		    !read_membership(request,
				     memberships ? json_array_get(memberships, i) :
						   field(body, "membership"),
				     &request->members[i]))
			return false;
	}
	return true;
}

static bool read_settings(struct tenant_request *request, const json_t *body)
{
	return read_flag(request, body, "index0", &request->index0) &&
	       read_flag(request, body, "ip_over_ib", &request->ipoib) && read_qos(request, body);
}

static void finish(struct exchange *exchange, json_t *outcome)
{
	json_t *pending = json_object_get(outcome, "pending"), *guid;
	size_t i;

	if (rest_refuse(exchange, outcome))
		return;
	json_array_foreach(pending, i, guid)
		json_array_set_new(pending, i, json_string(json_string_value(guid) + strlen("0x")));
	http_reply_json(
		exchange,
		json_pack("{s:o, s:O, s:O, s:O}", "pkey",
			  json_sprintf("%#x", rest_read_pkey(json_text_of(outcome, "pkey"))),
			  "pending", pending, "generation", json_object_get(outcome, "generation"),
			  "not_replicated", json_object_get(outcome, "not_replicated")));
}

/* The request is refused already if the path, or else the body, does not name a partition. */
static struct tenant_request *begin(const struct rest_call *call, enum tenant_action action)
{
	struct tenant_request *request = tenant_request_create(action);

	request->follows_members = true;
	if (!call->words[0] && !json_is_object(call->body))
		invalid(request, "the body must be a JSON object");
	else
		read_pkey(request,
			  call->words[0] ? call->words[0] : json_text_of(call->body, "pkey"));
	return request;
}

void rest_create_pkey(const struct rest_call *call)
{
	struct tenant_request *request = begin(call, TENANT_CREATE);

	if (!request->refusal && read_settings(request, call->body) &&
	    field(call->body, "partition_name"))
		tenant_request_set_name(request, json_text_of(call->body, "partition_name"));
	rest_submit(call, request, finish);
}

static void set_guids(const struct rest_call *call, enum tenant_action action)
{
	struct tenant_request *request = begin(call, action);

	if (!request->refusal && read_settings(request, call->body))
		read_members(request, call->body);
	rest_submit(call, request, finish);
}

void rest_add_guids(const struct rest_call *call)
{
	set_guids(call, TENANT_ADD);
}

void rest_replace_guids(const struct rest_call *call)
{
	set_guids(call, TENANT_REPLACE);
}

void rest_remove_guids(const struct rest_call *call)
{
	struct tenant_request *request = begin(call, TENANT_REMOVE);

	if (!request->refusal)
		read_members(request, call->body);
	rest_submit(call, request, finish);
}

void rest_delete_guids(const struct rest_call *call)
{
	struct tenant_request *request = begin(call, TENANT_REMOVE);
	const char *list = call->words[1];
	size_t count = 1;

	for (const char *at = list; *at; at++)
		count += *at == ',';
	if (!request->refusal && tenant_request_reserve(request, count))
		while (count-- && add_member(request, list, strcspn(list, ",")))
			list += strcspn(list, ",") + (count > 0);
	rest_submit(call, request, finish);
}

void rest_set_qos(const struct rest_call *call)
{
	struct tenant_request *request = begin(call, TENANT_CHANGE);

	if (!request->refusal)
		read_qos(request, call->body);
	rest_submit(call, request, finish);
}

void rest_delete_pkey(const struct rest_call *call)
{
	rest_submit(call, begin(call, TENANT_DELETE), finish);
}
