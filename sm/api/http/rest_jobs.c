/* The calls of weft job, which are Weft's own. Their bodies and replies are the commands'. */
#include "sm/api/http/rest.h"

#include "routing/model/job_declare.h"
#include "util/json.h"

/* Answers and returns true if asking again, or elsewhere, may help. */
static bool is_unavailable(const struct rest_call *call)
{
	const char *master = ha_master_name(call->api->ha);

	if (!core_may_write(call->api->core))
		http_reply(
			call->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
			json_pack("{s:o, s:o*}", "error",
				  json_sprintf("this weftd is %s, and only the master takes jobs",
					       core_role_name(call->api->core)),
				  "master", master ? json_line(master) : NULL));
	else if (!subnet_is_explored(call->api->subnet))
		http_refuse(call->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
			    "this weftd is still reading the fabric; try again shortly");
	else
		return false;
	return true;
}

static void finish(struct exchange *exchange, json_t *reply)
{
	http_reply(exchange,
		   json_object_get(reply, "error") ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
		   json_incref(reply));
}

/* Takes over @request. */
static void execute(const struct rest_call *call, const char *command, json_t *request, int refusal)
{
	struct deferred_reply *later;
	json_t *reply;

	json_object_set_new(request, "command", json_string(command));
	reply = api_execute(call->api, request, true, &later);
	json_decref(request);
	if (reply)
		http_reply(call->exchange, json_object_get(reply, "error") ? refusal : MHD_HTTP_OK,
			   reply);
	else
		http_await(call->exchange, later, finish);
}

void rest_list_jobs(const struct rest_call *call)
{
	execute(call, "job_list", json_object(), MHD_HTTP_SERVICE_UNAVAILABLE);
}

void rest_start_job(const struct rest_call *call)
{
	struct error err;

	if (!json_is_object(call->body))
		http_refuse(call->exchange, MHD_HTTP_BAD_REQUEST, "the body must be a JSON object");
	else if (route_job_check_request(call->body, &err))
		http_refuse(call->exchange, MHD_HTTP_BAD_REQUEST, "%s", err.text);
	else if (!is_unavailable(call))
		execute(call, "job_start", json_copy((json_t *)call->body), MHD_HTTP_BAD_REQUEST);
}

void rest_end_job(const struct rest_call *call)
{
	if (!is_unavailable(call))
		execute(call, "job_end", json_pack("{s:o}", "id", json_line(call->words[0])),
			MHD_HTTP_NOT_FOUND);
}
