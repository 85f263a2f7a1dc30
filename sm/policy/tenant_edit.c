/* Checks each request against the tenants as they are by then, and only then writes. */
#include "sm/policy/tenant_draft.h"

#include <string.h>

#include "util/json.h"

/* 0 if there is none. */
static uint16_t find_by_name(const struct tenant_draft *draft, const char *name)
{
	const char *key;
	json_t *tenant;

	json_object_foreach(json_object_get(draft->tenants, "partitions"), key, tenant)
		if (!strcmp(json_text_of(json_object_get(tenant, "settings"), "name"), name))
			return strtoul(key, NULL, 0);
	return 0;
}

static bool refuse_file_partition(struct tenant_draft *draft, const struct partition *partition)
{
	return tenant_refuse(
		draft->request, TENANT_CLASH,
		"partition %.64s%s0x%04x is defined by the partitions file, so only a reload can change it",
		partition->name, *partition->name ? " " : "", partition->pkey);
}

static bool refuse_missing(struct tenant_draft *draft)
{
	struct tenant_request *request = draft->request;

	tenant_refuse(request, TENANT_MISSING, "there is no tenant %s",
		      request->pkey ? tenant_key_of_pkey(request->pkey).text : request->name);
	if (request->action != TENANT_DELETE)
		return false;
	if (!request->pkey)
		request->pkey =
			tenant_draft_recall_cause(draft, tenant_cause("partitions", request->name));
	tenant_draft_recall_tenant(draft, request->pkey, &(struct guid_map){ 0 });
	return false;
}

/* Leaves the request with a P_Key in place of the name. */
static bool resolve_name(struct tenant_draft *draft)
{
	struct tenant_request *request = draft->request;
	const struct partition *of_file = partitions_find_name(draft->file, request->name);

	if (request->pkey)
		return true;
	request->pkey = find_by_name(draft, request->name);
	if (!request->pkey)
		return of_file ? refuse_file_partition(draft, of_file) : refuse_missing(draft);
	request->name[0] = '\0';
	return true;
}

bool tenant_may_use_pkey(struct tenant_draft *draft, uint16_t pkey)
{
	const struct partition *partition;

	tenant_draft_adopt(draft, pkey);
	partition = partitions_find(draft->file, pkey);
	return !partition || refuse_file_partition(draft, partition);
}

bool tenant_has_room(struct tenant_draft *draft, size_t held, size_t more, const char *things)
{
	return !more || held + more <= TENANT_MEMBERS_MAX ||
	       tenant_refuse(draft->request, TENANT_INVALID,
			     "the tenants can have %d %s in all, and have %zu", TENANT_MEMBERS_MAX,
			     things, held);
}

const char *tenant_at_index0(const struct tenant_draft *draft, uint64_t guid, uint16_t pkey,
			     uint16_t leaving)
{
	struct tenant_key member = tenant_key_of_guid(guid);
	const char *key;
	json_t *tenant;

	json_object_foreach(json_object_get(draft->tenants, "partitions"), key, tenant)
		if (tenant_member_has_index0(
			    json_object_get(json_object_get(tenant, "members"), member.text)) &&
		    strtoul(key, NULL, 0) != pkey && strtoul(key, NULL, 0) != leaving)
			return key;
	return NULL;
}

static bool may_use_name(struct tenant_draft *draft)
{
	struct tenant_request *request = draft->request;
	const struct partition *of_file = partitions_find_name(draft->file, request->name);
	uint16_t holder = of_file ? of_file->pkey : find_by_name(draft, request->name);

	return !*request->name || !holder || holder == request->pkey ||
	       tenant_refuse(request, TENANT_CLASH, "partition 0x%04x has the name \"%s\" already",
			     holder, request->name);
}

static void create(struct tenant_draft *draft)
{
	struct tenant_request *request = draft->request;
	const char *name = json_text_of(
		json_object_get(tenants_find(draft->base, request->pkey), "settings"), "name");
	const json_t *now =
		json_object_get(tenants_find(draft->tenants, request->pkey), "settings");

	if (now && !draft->file_item)
		name = json_text_of(now, "name");
	if (now && *name && *request->name && strcmp(name, request->name) != 0)
		tenant_refuse(request, TENANT_CLASH,
			      "the tenant \"%s\" has the P_Key 0x%04x already", name,
			      request->pkey);
	else if (may_use_name(draft))
		tenant_draft_open(draft, request->pkey);
}

static const json_t *find_member(const struct tenant_draft *draft, uint64_t guid)
{
	return json_object_get(tenant_members(draft, draft->request->pkey),
			       tenant_key_of_guid(guid).text);
}

static bool gets_index0(const struct tenant_draft *draft, uint64_t guid)
{
	const struct tenant_request *request = draft->request;

	if (request->index0 != TENANT_UNCHANGED)
		return request->index0;
	if (find_member(draft, guid))
		return tenant_member_has_index0(find_member(draft, guid));
	return json_flag_of(
		json_object_get(tenants_find(draft->tenants, request->pkey), "settings"), "index0");
}

static bool may_add_members(struct tenant_draft *draft, size_t leaving)
{
	struct tenant_request *request = draft->request;
	size_t more = 0;

	for (size_t i = 0; i < request->num_members; i++) {
		uint64_t guid = request->members[i].guid;
		const char *other = gets_index0(draft, guid) ?
					    tenant_at_index0(draft, guid, request->pkey, 0) :
					    NULL;

		if (other)
			return tenant_refuse(
				request, TENANT_INVALID,
				"port 0x%016" PRIx64
				" has partition %s at index 0, where only one can be; remove it from that partition first",
				guid, other);
		more += leaving || !find_member(draft, guid);
	}
	return tenant_has_room(draft, draft->num_members - leaving, more, "members");
}

static void add_members(struct tenant_draft *draft)
{
	const struct tenant_request *request = draft->request;

	tenant_draft_open(draft, request->pkey);
	for (const struct tenant_member *member = request->members;
	     member && member < request->members + request->num_members; member++)
		tenant_draft_set_member(draft, request->pkey, member->guid, member->membership,
					gets_index0(draft, member->guid));
}

static void end_if_emptied(struct tenant_draft *draft, size_t members_before)
{
	uint16_t pkey = draft->request->pkey;

	if (draft->request->follows_members && members_before &&
	    !json_object_size(tenant_members(draft, pkey)) && !tenant_has_network(draft, pkey))
		tenant_draft_delete(draft, pkey);
}

static void remove_members(struct tenant_draft *draft)
{
	const struct tenant_request *request = draft->request;
	size_t before = json_object_size(tenant_members(draft, request->pkey));

	if (tenants_find(draft->tenants, request->pkey))
		tenant_draft_open(draft, request->pkey);
	for (size_t i = 0; i < request->num_members; i++)
		tenant_draft_set_member(draft, request->pkey, request->members[i].guid, MEMBER_NONE,
					false);
	end_if_emptied(draft, before);
}

static void replace_members(struct tenant_draft *draft)
{
	const struct tenant_request *request = draft->request;
	size_t before = json_object_size(tenant_members(draft, request->pkey));
	struct guid_map kept = { 0 };

	if (!may_add_members(draft, before))
		return;
	for (size_t i = 0; i < request->num_members; i++)
		guid_map_put(&kept, request->members[i].guid, &kept);
	tenant_draft_keep_members(draft, request->pkey, &kept);
	guid_map_clear(&kept);
	/* Or else a second try would bring back the tenant that the first has ended. */
	if (request->num_members || tenants_find(draft->tenants, request->pkey))
		add_members(draft);
	end_if_emptied(draft, before);
}

static void delete_tenant(struct tenant_draft *draft)
{
	const struct tenant_request *request = draft->request;

	tenant_draft_keep_members(draft, request->pkey, &(struct guid_map){ 0 });
	tenant_draft_delete(draft, request->pkey);
	if (request->fate)
		tenant_draft_note_cause(draft, request->pkey, 0,
					tenant_cause("partitions", request->name));
}

static bool may_begin(struct tenant_draft *draft)
{
	struct tenant_request *request = draft->request;

	if (!resolve_name(draft))
		return false;
	tenant_draft_adopt(draft, request->pkey);
	/* That is the way out if a merge has brought a file with the tenant's P_Key. */
	if (request->action == TENANT_DELETE && tenants_find(draft->tenants, request->pkey))
		return true;
	if (!tenant_may_use_pkey(draft, request->pkey))
		return false;
	if (tenants_find(draft->tenants, request->pkey) || request->action == TENANT_CREATE ||
	    (request->follows_members && request->action != TENANT_CHANGE))
		return true;
	return refuse_missing(draft);
}

static void carry_out(struct tenant_draft *draft)
{
	enum tenant_action action = draft->request->action;

	if (action == TENANT_PUT_NETWORK)
		tenant_put_network(draft);
	else if (action == TENANT_DELETE_NETWORK)
		tenant_delete_network(draft);
	else if (action == TENANT_PUT_PORT || action == TENANT_DELETE_PORT)
		tenant_put_port(draft);
	else if (!may_begin(draft))
		return;
	else if (action == TENANT_CREATE)
		create(draft);
	else if (action == TENANT_REMOVE)
		remove_members(draft);
	else if (action == TENANT_REPLACE)
		replace_members(draft);
	else if (action == TENANT_DELETE)
		delete_tenant(draft);
	else if (may_add_members(draft, 0))
		add_members(draft);
}

json_t *tenants_edit(const struct policy *base, const struct policy_author *author,
		     struct tenant_request *const *requests, size_t count)
{
	struct tenant_draft draft;
	bool any = false;
	json_t *patch;

	tenant_draft_begin(&draft, base, author);
	for (size_t i = 0; i < count; i++) {
		draft.request = requests[i];
		carry_out(&draft);
		any |= !requests[i]->refusal;
	}
	patch = tenant_draft_end(&draft);
	if (!any)
		json_object_clear(patch);
	return patch;
}
