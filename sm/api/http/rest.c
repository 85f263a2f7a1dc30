/* Finds the call that a method and a path mean. */
#include "sm/api/http/rest.h"

#include <string.h>

#include "sm/api/http/gate.h"
#include "util/alloc.h"
#include "util/json.h"

/* The first that fits counts. */
const struct rest_route rest_routes[] = {
	{ "GET", "/app/ufm_version", rest_get_version },
	{ "GET", "/app/smconf", rest_get_smconf },
	{ "GET", "/app/jobs/{job}", rest_get_job },
	{ "GET", "/resources/ports", rest_get_ports },
	{ "GET", "/resources/pkeys", rest_get_pkeys },
	{ "POST", "/resources/pkeys", rest_add_guids },
	{ "PUT", "/resources/pkeys", rest_replace_guids },
	{ "POST", "/resources/pkeys/add", rest_create_pkey },
	{ "PUT", "/resources/pkeys/qos_conf", rest_set_qos },
	{ "GET", "/resources/pkeys/{pkey}", rest_get_pkeys },
	{ "DELETE", "/resources/pkeys/{pkey}", rest_delete_pkey },
	{ "DELETE", "/resources/pkeys/{pkey}/guids/{guids}", rest_delete_guids },
	{ "POST", "/actions/remove_guids_from_pkey", rest_remove_guids },
	{ "GET", "/weft/jobs", rest_list_jobs },
	{ "POST", "/weft/jobs", rest_start_job },
	{ "DELETE", "/weft/jobs/{id}", rest_end_job },
	{ "POST", "/{domain}/Network", rest_put_network },
	{ "PUT", "/{domain}/Network/{id}", rest_put_network },
	{ "DELETE", "/{domain}/Network/{id}", rest_delete_network },
	{ "POST", "/{domain}/Port", rest_put_port },
	{ "PUT", "/{domain}/Port/{id}", rest_put_port },
	{ "DELETE", "/{domain}/Port/{id}", rest_delete_port },
	{ 0 },
};

/* Cuts @path into segments, to which the call's words then point. Empty ones do not count. */
static bool fits(const char *pattern, char *path, struct rest_call *call)
{
	size_t count = 0;
	char *rest;

	call->words[0] = call->words[1] = NULL;
	for (char *segment = strtok_r(path, "/", &rest); segment;
	     segment = strtok_r(NULL, "/", &rest)) {
		size_t length = *pattern ? strcspn(++pattern, "/") : 0;

		if (*pattern == '{')
			call->words[count++] = segment;
		else if (strlen(segment) != length || strncmp(segment, pattern, length) != 0)
			return false;
		pattern += length;
	}
	return !*pattern;
}

void rest_serve(struct api *api, struct exchange *exchange)
{
	struct rest_call call = { api, exchange, http_document(exchange), { NULL } };
	struct line methods = { "" };

	for (const struct rest_route *route = rest_routes; route->method; route++) {
		char *path = xstrdup(http_api_path(http_path(exchange)));
		bool has_path = fits(route->path, path, &call);
		bool is_meant = has_path && !strcmp(route->method, http_method(exchange));

		if (is_meant)
			route->serve(&call);
		free(path);
		if (is_meant)
			return;
		if (has_path)
			line_format(&methods, "%s%s%s", methods.text, *methods.text ? ", " : "",
				    route->method);
	}
	if (*methods.text)
		http_refuse(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "this path takes only %s",
			    methods.text);
	else
		http_refuse(
			exchange, MHD_HTTP_NOT_FOUND,
			"Weft does not have this call; its openapi.json lists those that it has");
}

void rest_submit(const struct rest_call *call, struct tenant_request *request,
		 void (*finish)(struct exchange *exchange, json_t *outcome))
{
	request->who = *http_caller(call->exchange);
	http_await(call->exchange, tenants_submit(call->api->tenants, request), finish);
}

bool rest_refuse(struct exchange *exchange, const json_t *outcome)
{
	static const int statuses[] = { [TENANT_INVALID] = MHD_HTTP_BAD_REQUEST,
					[TENANT_MISSING] = MHD_HTTP_NOT_FOUND,
					[TENANT_CLASH] = MHD_HTTP_CONFLICT,
					[TENANT_UNAVAILABLE] = MHD_HTTP_SERVICE_UNAVAILABLE };
	long long refusal = json_number_of(outcome, "refusal");

	if (refusal)
		http_reply(exchange, statuses[refusal],
			   json_pack("{s:s, s:O*}", "error", json_text_of(outcome, "error"),
				     "master", json_object_get(outcome, "master")));
	return refusal;
}

uint16_t rest_read_pkey(const char *text)
{
	uint64_t pkey;

	return !strncasecmp(text, "0x", 2) && text_to_number(text, PKEY_NUMBER_MASK, &pkey) ? pkey :
											      0;
}
