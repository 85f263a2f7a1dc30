/* Reads the request that weft partitions sends to change a tenant. */
#include "sm/tenants/tenants.h"

#include <string.h>

#include "util/json.h"

static bool read_members(struct tenant_request *request, const json_t *command)
{
	const json_t *guids = json_object_get(command, "members"), *guid;
	size_t i;

	if (!tenant_request_reserve(request, json_array_size(guids)))
		return false;
	json_array_foreach(guids, i, guid) {
		struct tenant_member *member = &request->members[request->num_members++];

		member->membership =
			json_flag_of(command, "limited") ? MEMBER_LIMITED : MEMBER_FULL;
		if (!json_is_string(guid) ||
		    !text_to_number(json_string_value(guid), UINT64_MAX, &member->guid) ||
		    !member->guid)
			return tenant_refuse(request, TENANT_INVALID,
					     "a member is not a port GUID");
	}
	return true;
}

static bool read_tenant(struct tenant_request *request, const json_t *command)
{
	const char *name = json_text_of(command, "name");

	if (request->action == TENANT_CREATE)
		return tenant_request_set_name(request, name) &&
		       tenant_request_set_pkey(request, json_text_of(command, "pkey"));
	return text_to_number(name, UINT64_MAX, &(uint64_t){ 0 }) ?
		       tenant_request_set_pkey(request, name) :
		       tenant_request_set_name(request, name);
}

struct deferred_reply *tenants_begin_command(void *tenants, const json_t *command,
					     struct error *err)
{
	static const char *const verbs[] = { [TENANT_CREATE] = "create",
					     [TENANT_ADD] = "add",
					     [TENANT_REMOVE] = "remove",
					     [TENANT_DELETE] = "delete" };
	struct tenant_request *request;
	size_t action = 0;

	while (action < ARRAY_SIZE(verbs) &&
	       !(verbs[action] && !strcmp(verbs[action], json_text_of(command, "action"))))
		action++;
	if (action == ARRAY_SIZE(verbs)) {
		error_format(err, "the action must be create, add, remove or delete");
		return NULL;
	}
	request = tenant_request_create(action);
	request->who = request_author(command);
	if (json_flag_of(command, "index0"))
		request->index0 = true;
	if (read_tenant(request, command))
		read_members(request, command);
	return tenants_submit(tenants, request);
}
