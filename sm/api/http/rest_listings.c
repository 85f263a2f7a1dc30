/* The calls that read: the version, the keys' strength, the ports and the partitions. */
#include "sm/api/http/rest.h"

#include <string.h>

#include "fabric/resolve.h"
#include "mad/keyring.h"
#include "mad/sa_records.h"
#include "sm/ports/pkeys.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"

/* The release of UFM whose calls these are. */
#define UFM_RELEASE "6.23.1-6"

#define MTU_4K 5

void rest_get_version(const struct rest_call *call)
{
	http_reply_json(call->exchange, json_pack("{s:s, s:s}", "ufm_release_version", UFM_RELEASE,
						  "weft_version", PACKAGE_VERSION));
}

/* Clients only want to know whether it is the default. */
static json_t *key_json(uint64_t key, uint64_t usual)
{
	return key == usual ? json_guid(key) : json_string("hidden");
}

void rest_get_smconf(const struct rest_call *call)
{
	const struct core *core = call->api->core;

	http_reply_json(call->exchange,
			json_pack("{s:o, s:o, s:o, s:o, s:b}", "subnet_prefix",
				  json_guid(core->policy->subnet_prefix), "m_key",
				  key_json(core->config->m_key, 0), "sm_key",
				  key_json(core_self(core)->sm_key, KEYRING_DEFAULT_KEY), "sa_key",
				  key_json(core->config->sa_key, KEYRING_DEFAULT_KEY),
				  "m_key_per_port", core->config->m_key_per_port));
}

static json_t *system_name(const struct node *node)
{
	size_t length;
	const char *host = name_host(node->name, &length);

	return length ? json_stringn(host, length) : json_string(node->name);
}

static json_t *port_json(const struct port *port)
{
	static const char *const states[] = { "Down", "Down", "Initialize", "Armed", "Active" };
	const struct node *node = port->node;
	const struct port *end = end_port_of(port);

	return json_pack(
		"{s:o, s:o, s:i, s:o, s:i, s:s, s:s, s:o, s:o, s:s, s:s, s:o, s:o}", "guid",
		rest_guid(end->guid), "name",
		json_sprintf("%016" PRIx64 "_%u", end->guid, port->num), "number", port->num,
		"dname", json_sprintf("%u", port->num), "lid", end->info.lid, "logical_state",
		states[MIN(port->info.state, PORT_ACTIVE)], "physical_state",
		port->info.phys_state == PHYS_LINK_UP ? "Link Up" :
							phys_state_name(port->info.phys_state),
		"systemID", rest_guid(node->system_guid), "system_name", system_name(node),
		"node_description", node->name, "description",
		node_is_switch(node) ? "Switch IB Port" : "Computer IB Port", "peer_node_name",
		system_name(port->peer->node), "peer_guid",
		rest_guid(end_port_of(port->peer)->guid));
}

static bool begin_list(struct api *api, unsigned number, struct evbuffer *out)
{
	evbuffer_add(out, number ? "]" : "[", 1);
	return !number;
}

static void write_ports(struct api *api, unsigned number, const struct node *node, bool first,
			struct evbuffer *out)
{
	if (node->type == NODE_ROUTER || node_is_aggregation(node))
		return;
	for_each_external_port(port, node) {
		if (!port->peer)
			continue;
		evbuffer_add(out, ",", !first);
		http_write_json(out, port_json(port));
		first = false;
	}
}

static void write_host_ports(struct api *api, unsigned number, const struct node *node, bool first,
			     struct evbuffer *out)
{
	if (!node_is_switch(node))
		write_ports(api, number, node, first, out);
}

static void write_switch_ports(struct api *api, unsigned number, const struct node *node,
			       bool first, struct evbuffer *out)
{
	if (node_is_switch(node))
		write_ports(api, number, node, first, out);
}

void rest_get_ports(const struct rest_call *call)
{
	static const struct http_stream all = { HTTP_JSON, begin_list, write_ports },
					hosts = { HTTP_JSON, begin_list, write_host_ports },
					switches = { HTTP_JSON, begin_list, write_switch_ports };
	const char *type = http_parameter(call->exchange, "sys_type");

	/* A client would take the ports that are still to be found for lost. */
	if (!subnet_is_explored(call->api->subnet))
		http_refuse(call->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
			    "this weftd is still reading the fabric; try again shortly");
	else if (type && strcasecmp(type, "Computer") != 0 && strcasecmp(type, "Switch") != 0)
		http_refuse(call->exchange, MHD_HTTP_BAD_REQUEST,
			    "sys_type must be Computer or Switch");
	else
		http_reply_stream(call->exchange, !type			     ? &all :
						  strcasecmp(type, "Switch") ? &hosts :
									       &switches);
}

struct listing {
	struct policy *policy;
	struct partitions *partitions;
	uint16_t pkey; /* 0 for all */
	bool has_members, has_details;
	const struct ports *ports; /* NULL unless this manager knows what they hold */
	struct guid_map pending;
	json_t *members; /* by P_Key, and then by GUID */
};

static bool is_listed(const struct listing *listing, const struct listed_member *member)
{
	return listing->has_members && member->partition->pkey != PKEY_DEFAULT &&
	       (!listing->pkey || listing->pkey == member->partition->pkey);
}

static uint64_t key_of(const struct listed_member *member)
{
	return hash_number(member->guid, member->partition->pkey);
}

static void note_if_pending(const struct listed_member *member, void *arg)
{
	uint16_t full = member->membership & MEMBER_FULL ? PKEY_FULL_MEMBER : 0;
	struct listing *listing = arg;

	if (is_listed(listing, member) &&
	    !pkeys_are_in_force(listing->ports, member->guid, member->partition->pkey | full))
		guid_map_put(&listing->pending, key_of(member), listing);
}

static void list_member(const struct listed_member *member, void *arg)
{
	struct tenant_key pkey = tenant_key_of_pkey(member->partition->pkey);
	struct listing *listing = arg;
	json_t *members = json_object_get(listing->members, pkey.text), *entry;

	if (!is_listed(listing, member))
		return;
	if (!members)
		json_object_set_new(listing->members, pkey.text, members = json_object());
	entry = json_pack("{s:o, s:b, s:s}", "guid", rest_guid(member->guid), "index0",
			  member->index0, "membership",
			  member->membership & MEMBER_FULL ? "full" : "limited");
	if (listing->ports)
		json_object_set_new(entry, "pending",
				    json_boolean(guid_map_get(&listing->pending, key_of(member))));
	json_object_set_new(members, json_text_of(entry, "guid"), entry);
}

/* One client fails on any other rate, so a partition's is rounded down to these. */
static json_t *rate_json(const struct partition_group *group)
{
	static const unsigned gbps[] = { 300, 200, 168, 120, 112, 100, 80, 60,
					 56,  40,  30,	25,  20,  14,  10, 5 };

	for (size_t i = 0; group && i < ARRAY_SIZE(gbps); i++)
		if (1000 * gbps[i] <= sa_rate_mbps(group->rate))
			return json_integer(gbps[i]);
	return json_real(2.5);
}

static json_t *partition_json(const struct listing *listing, const struct partition *partition)
{
	const struct partition_group *group =
		partition->is_tenant ? &partition->limits : partition_broadcast(partition);
	bool is_default = partition->pkey == PKEY_DEFAULT;
	json_t *object = json_pack("{s:s, s:b, s:{s:i, s:i, s:o}}", "partition",
				   is_default ? "management" : partition->name, "ip_over_ib",
				   partition->ipoib, "qos_conf", "mtu_limit",
				   group && group->mtu == MTU_4K ? 4 : 2, "service_level",
				   partition->sl, "rate_limit", rate_json(group));
	json_t *guids = json_array(), *entry;
	const char *guid;

	json_object_foreach(
		json_object_get(listing->members, tenant_key_of_pkey(partition->pkey).text), guid,
		entry)
		json_array_append(guids, entry);
	if (listing->has_members)
		json_object_set(object, "guids", guids);
	json_decref(guids);
	if (is_default) {
		json_object_set_new(object, "index0", json_false());
		json_object_set_new(object, "membership",
				    json_string(partitions_default_is_open(listing->partitions) ?
							"full" :
							"limited"));
	}
	return object;
}

static json_t *list_partitions(struct listing *listing)
{
	const struct partitions *partitions = listing->partitions;
	const struct partition *one = partitions_find(partitions, listing->pkey);
	json_t *all;

	listing->members = json_object();
	partitions_visit_guids(partitions, list_member, listing);
	if (listing->pkey)
		all = one ? partition_json(listing, one) : json_object();
	else
		all = listing->has_details ? json_object() : json_array();
	for (const struct partition *each = partitions->list;
	     !listing->pkey && each < partitions->list + partitions->count; each++) {
		char key[sizeof("0xffff")];

		snprintf(key, sizeof(key), "%#x", each->pkey);
		if (listing->has_details)
			json_object_set_new(all, key, partition_json(listing, each));
		else
			json_array_append_new(all, json_string(key));
	}
	json_decref(listing->members);
	return all;
}

/*
 * Partitions that were found lack the members that are absent, and the tenants that have only such.
 * A client would give those GUIDs and keys to others, though the next change brings them back.
 */
static json_t *make_listing(void *arg, struct error *err)
{
	struct listing *listing = arg;
	const struct subnet_settings *settings = listing->policy->settings;
	json_t *all;

	if (settings->tenants && settings->partitions->is_found) {
		listing->partitions = tenants_join_found(settings->partitions, settings->tenants);
		listing->ports = NULL;
	} else {
		listing->partitions = partitions_hold(settings->partitions);
	}
	all = list_partitions(listing);
	partitions_free(listing->partitions);
	return all;
}

static void free_listing(void *arg)
{
	struct listing *listing = arg;

	policy_release(listing->policy);
	guid_map_clear(&listing->pending);
	free(listing);
}

static bool is_set(const struct rest_call *call, const char *name)
{
	const char *value = http_parameter(call->exchange, name);

	return value && (!strcasecmp(value, "true") || !strcmp(value, "1"));
}

void rest_get_pkeys(const struct rest_call *call)
{
	const struct api *api = call->api;
	struct listing listing = { .pkey = call->words[0] ? rest_read_pkey(call->words[0]) : 0,
				   .has_members = call->words[0] || is_set(call, "guids_data"),
				   .ports = core_may_write(api->core) ? api->ports : NULL };

	if (call->words[0] && !listing.pkey) {
		http_refuse(call->exchange, MHD_HTTP_BAD_REQUEST,
			    "\"%.40s\" is not a P_Key from 0x1 to 0x7fff", call->words[0]);
		return;
	}
	/* A client would take every GUID for free. */
	if (!keeper_in_force(api->keeper)) {
		http_refuse(call->exchange, MHD_HTTP_SERVICE_UNAVAILABLE,
			    "this weftd does not know the partitions yet; see weft status");
		return;
	}
	listing.has_details = listing.has_members || is_set(call, "qos_conf");
	listing.policy = policy_hold(keeper_in_force(api->keeper));
	if (listing.ports && listing.has_members)
		partitions_visit_guids(api->core->policy->partitions, note_if_pending, &listing);
	http_reply_from_job(call->exchange,
			    &(struct http_work){ make_listing, free_listing,
						 xmemdup(&listing, sizeof(listing)) });
}
