#include "tests/tenants/asking.h"

#include "util/json.h"

static char outcome[2000];

struct tenant_request *request_for(enum tenant_action action, uint16_t pkey, uint64_t guid,
				   bool index0)
{
	struct tenant_request *request = tenant_request_create(action);

	request->pkey = pkey;
	request->index0 = index0;
	request->follows_members = true;
	line_format(&request->who, "a test");
	tenant_request_reserve(request, 1);
	request->members[0] = (struct tenant_member){ guid, MEMBER_FULL };
	request->num_members = guid != 0;
	return request;
}

static void take_reply(json_t *reply, void *place)
{
	*(json_t **)place = reply;
}

enum tenant_refusal carry_out(struct daemon *daemon, struct tenant_request *request)
{
	enum tenant_refusal refusal;
	json_t *reply = NULL;

	*tenants_submit(daemon->sm->tenants, request) =
		(struct deferred_reply){ take_reply, &reply };
	rig_run_until(daemon->rig, reply);
	outcome[MIN(json_dumpb(reply, outcome, sizeof(outcome), JSON_COMPACT),
		    sizeof(outcome) - 1)] = '\0';
	refusal = json_number_of(reply, "refusal");
	json_decref(reply);
	return refusal;
}

const char *last_outcome(void)
{
	return outcome;
}
