/*
 * OpenStack's networks and ports. A network stands for a tenant, and each of its ports for a full
 * member with the key at index 0. Several may stand for the same one, which ends with the last.
 */
#include "sm/policy/tenant_draft.h"

#include <string.h>

#include "util/json.h"

static json_t *table_of(const struct tenant_draft *draft, const char *name)
{
	return json_object_get(draft->tenants, name);
}

bool tenant_has_network(const struct tenant_draft *draft, uint16_t pkey)
{
	const char *id;
	json_t *value;

	json_object_foreach(table_of(draft, "networks"), id, value)
		if (strtoul(tenant_value_text(value), NULL, 0) == pkey)
			return true;
	return false;
}

static bool is_bound_by_other(const struct tenant_draft *draft, const char *own_id,
			      const struct tenant_binding *binding)
{
	struct tenant_key guid = tenant_key_of_guid(binding->guid);
	const char *id;
	json_t *port;

	json_object_foreach(table_of(draft, "ports"), id, port)
		if (!strncmp(tenant_value_text(port), guid.text, strlen(guid.text)) &&
		    strcmp(id, own_id) != 0 &&
		    tenants_binding_of(draft->tenants, port).pkey == binding->pkey)
			return true;
	return false;
}

void tenant_put_network(struct tenant_draft *draft)
{
	struct tenant_request *request = draft->request;
	uint16_t old = tenants_pkey_of_network(draft->tenants, request->id);

	if (old && old != request->pkey) {
		tenant_refuse(
			request, TENANT_CLASH,
			"network %s has the P_Key 0x%04x, which cannot change; delete it first",
			request->id, old);
		return;
	}
	if (!tenant_has_room(draft, json_object_size(table_of(draft, "networks")), !old,
			     "networks") ||
	    !tenant_may_use_pkey(draft, request->pkey))
		return;
	tenant_draft_open(draft, request->pkey);
	tenant_draft_put(draft, "networks", request->id, tenant_key_of_pkey(request->pkey).text);
}

/* Deleting either the port or its network must wait until this is in force. */
static void unbind(struct tenant_draft *draft, const char *id, const struct tenant_binding *binding)
{
	tenant_draft_set_member(draft, binding->pkey, binding->guid, MEMBER_NONE, false);
	tenant_draft_note_cause(draft, binding->pkey, binding->guid, tenant_cause("ports", id));
	tenant_draft_note_cause(draft, binding->pkey, binding->guid,
				tenant_cause("networks", binding->network));
}

/* The GUIDs that other networks bind to @pkey, and in @own those that this one does. */
static void sort_ports(struct tenant_draft *draft, struct guid_map *others, json_t *own)
{
	const struct tenant_request *request = draft->request;
	const char *id;
	json_t *port;

	json_object_foreach(table_of(draft, "ports"), id, port) {
		struct tenant_binding binding = tenants_binding_of(draft->tenants, port);

		if (!strcmp(binding.network, request->id))
			json_object_set(own, id, port);
		else if (binding.guid && binding.pkey == request->pkey)
			guid_map_put(others, binding.guid, others);
	}
}

void tenant_delete_network(struct tenant_draft *draft)
{
	struct tenant_request *request = draft->request;
	struct guid_map others = { 0 };
	json_t *own, *port;
	const char *id;
	uint16_t former = tenant_draft_recall_cause(draft, tenant_cause("networks", request->id));

	request->pkey = tenants_pkey_of_network(draft->tenants, request->id);
	if (!request->pkey) {
		request->pkey = former;
		return;
	}
	tenant_draft_adopt(draft, request->pkey);
	own = json_object();
	sort_ports(draft, &others, own);
	json_object_foreach(own, id, port) {
		struct tenant_binding binding = tenants_binding_of(draft->tenants, port);

		if (!guid_map_get(&others, binding.guid))
			unbind(draft, id, &binding);
		tenant_draft_put(draft, "ports", id, NULL);
	}
	tenant_draft_put(draft, "networks", request->id, NULL);
	if (!tenant_has_network(draft, request->pkey) &&
	    !json_object_size(tenant_members(draft, request->pkey)))
		tenant_draft_delete(draft, request->pkey);
	guid_map_clear(&others);
	json_decref(own);
}

static bool may_bind(struct tenant_draft *draft, const struct tenant_binding *binding,
		     const struct tenant_binding *ending)
{
	struct tenant_request *request = draft->request;
	const char *other;

	if (!binding->pkey)
		return tenant_refuse(request, TENANT_CLASH,
				     "network %s is not known here; send it before its ports",
				     binding->network);
	if (!tenant_may_use_pkey(draft, binding->pkey))
		return false;
	other = tenant_at_index0(draft, binding->guid, binding->pkey,
				 ending->guid == binding->guid ? ending->pkey : 0);
	if (other)
		return tenant_refuse(request, TENANT_CLASH,
				     "port 0x%016" PRIx64 " is still in partition %s, at index 0",
				     binding->guid, other);
	return tenant_has_room(draft,
			       MAX(draft->num_members, json_object_size(table_of(draft, "ports"))),
			       !json_object_get(table_of(draft, "ports"), request->id), "members");
}

/*
 * A deletion names the GUID and the network too, if it can. That ends the membership of a port that
 * was bound before Weft was the manager.
 */
void tenant_put_port(struct tenant_draft *draft)
{
	struct tenant_request *request = draft->request;
	struct tenant_binding old = tenants_binding_of(
		draft->tenants, json_object_get(table_of(draft, "ports"), request->id));
	struct tenant_binding named = { request->num_members ? request->members->guid : 0,
					tenants_pkey_of_network(draft->tenants, request->network),
					request->network };
	bool binds = request->action == TENANT_PUT_PORT && named.guid;
	struct line value = { "" };

	if (!old.guid && !binds)
		old = named;
	if (!old.guid || !old.pkey || is_bound_by_other(draft, request->id, &old) ||
	    (binds && old.guid == named.guid && old.pkey == named.pkey))
		old = (struct tenant_binding){ 0 };
	if (binds && !may_bind(draft, &named, &old))
		return;
	request->pkey = binds ? named.pkey : old.pkey;
	if (old.guid) {
		tenant_draft_adopt(draft, old.pkey);
		unbind(draft, request->id, &old);
	}
	if (binds) {
		tenant_draft_open(draft, named.pkey);
		tenant_draft_set_member(draft, named.pkey, named.guid, MEMBER_FULL, true);
	}
	tenant_draft_recall_cause(draft, tenant_cause("ports", request->id));
	line_format(&value, "%s %s", tenant_key_of_guid(named.guid).text, request->network);
	tenant_draft_put(draft, "ports", request->id, binds ? value.text : NULL);
}
