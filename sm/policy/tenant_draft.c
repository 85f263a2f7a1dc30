/* Writes to the tenants, marks what it writes, and notes it in the request. */
#include "sm/policy/tenant_draft.h"

#include <string.h>

#include "sm/config/partitions_edit.h"
#include "util/alloc.h"
#include "util/hash.h"
#include "util/json.h"
#include "util/report.h"

/* As UFM's: 2048 bytes, and a rate that every link has. */
#define DEFAULT_MTU  4
#define DEFAULT_RATE 2

#define WITHDRAWALS_KEPT 1000

void tenant_draft_begin(struct tenant_draft *draft, const struct policy *base,
			const struct policy_author *author)
{
	const json_t *tenants = base->settings->tenants;
	const char *key;
	json_t *tenant;

	*draft = (struct tenant_draft){
		.base = tenants,
		.tenants = tenants ? json_copy((json_t *)tenants) : json_object(),
		.file = partitions_hold(base->settings->file_partitions),
		.settings = base->settings,
	};
	snprintf(draft->mark, sizeof(draft->mark), "%s:%lld:%" PRId64, author->run,
		 json_number_of(json_object_get(base->json, "clock"), author->run) + 1,
		 author->time_ms);
	json_object_foreach(json_object_get(tenants, "partitions"), key, tenant)
		draft->num_members += json_object_size(json_object_get(tenant, "members"));
}

json_t *tenant_draft_end(struct tenant_draft *draft)
{
	json_t *patch = json_object();

	/* The first tenant turns enforcement on, which a removal from nothing must not. */
	if (draft->base || json_object_get(draft->tenants, "partitions"))
		json_object_set(patch, POLICY_TENANTS, draft->tenants);
	json_object_set_new(patch, item_name(ITEM_PARTITIONS), draft->file_item);
	json_decref(draft->tenants);
	partitions_free(draft->file);
	return patch;
}

/* The member @key of @parent, which is the draft's own, as an object that may be written to. */
static json_t *own(json_t *parent, const json_t *parent_in_base, const char *key)
{
	json_t *object = json_object_get(parent, key);

	if (json_is_object(object) && object != json_object_get(parent_in_base, key))
		return object;
	object = json_is_object(object) ? json_copy(object) : json_object();
	json_object_set_new(parent, key, object);
	return object;
}

static json_t *own_tenant(struct tenant_draft *draft, uint16_t pkey)
{
	return own(own(draft->tenants, draft->base, "partitions"),
		   json_object_get(draft->base, "partitions"), tenant_key_of_pkey(pkey).text);
}

static void put(const struct tenant_draft *draft, json_t *object, const char *key, const char *text)
{
	if (text)
		json_object_set_new(object, key, json_sprintf("%s %s", draft->mark, text));
	else
		json_object_del(object, key);
}

void tenant_draft_put(struct tenant_draft *draft, const char *table, const char *key,
		      const char *text)
{
	const json_t *old = json_object_get(json_object_get(draft->tenants, table), key);

	if (text ? !old || strcmp(tenant_value_text(old), text) != 0 : old != NULL)
		put(draft, own(draft->tenants, draft->base, table), key, text);
}

/* One note about all tenants takes their place, with the time of the latest. */
static void forget_older_half(const struct tenant_draft *draft, json_t *withdrawn)
{
	struct tenant_key all = tenant_key_of_member(0, 0);
	int64_t latest = tenant_value_time(json_object_get(withdrawn, all.text)), sum = 0, mean;
	const char *key;
	json_t *value;
	void *next;

	json_object_del(withdrawn, all.text);
	json_object_foreach(withdrawn, key, value)
		sum += tenant_value_time(value) % (INT64_MAX / UINT16_MAX);
	mean = sum / (int64_t)json_object_size(withdrawn);
	json_object_foreach_safe(withdrawn, next, key, value) {
		if (tenant_value_time(value) > mean)
			continue;
		latest = MAX(latest, tenant_value_time(value));
		json_object_del(withdrawn, key);
	}
	json_object_set_new(withdrawn, all.text,
			    json_sprintf("%.*s:%" PRId64,
					 (int)(strrchr(draft->mark, ':') - draft->mark),
					 draft->mark, latest));
}

/*
 * Another manager may have granted it too, unknown to this one. The causes of the last withdrawal
 * stay unless it has been granted since.
 */
static void note_withdrawal(struct tenant_draft *draft, uint16_t pkey, uint64_t guid,
			    bool was_granted)
{
	json_t *withdrawn = own(draft->tenants, draft->base, "withdrawn");
	struct tenant_key key = tenant_key_of_member(pkey, guid);
	const char *causes;

	if (json_object_size(withdrawn) >= WITHDRAWALS_KEPT)
		forget_older_half(draft, withdrawn);
	causes = was_granted ? "" : tenant_value_text(json_object_get(withdrawn, key.text));
	json_object_set_new(withdrawn, key.text,
			    json_sprintf("%s%s%s", draft->mark, *causes ? " " : "", causes));
}

struct tenant_cause tenant_cause(const char *table, const char *id)
{
	struct tenant_cause cause;

	snprintf(cause.text, sizeof(cause.text), "%016" PRIx64, hash_text(hash_text(0, table), id));
	return cause;
}

void tenant_draft_note_cause(struct tenant_draft *draft, uint16_t pkey, uint64_t guid,
			     struct tenant_cause cause)
{
	json_t *withdrawn = own(draft->tenants, draft->base, "withdrawn");
	struct tenant_key key = tenant_key_of_member(pkey, guid);
	const char *earlier = tenant_value_text(json_object_get(withdrawn, key.text));
	struct line causes = { "" };

	if (strstr(earlier, cause.text))
		return;
	/* If they are too many for a line, the oldest drop out. */
	line_format(&causes, "%s%s%s", cause.text, *earlier ? " " : "", earlier);
	put(draft, withdrawn, key.text, causes.text);
}

static void note_change(struct tenant_request *request, struct tenant_change change)
{
	request->changes = xgrow(request->changes, &request->changes_capacity,
				 request->num_changes + 1, sizeof(change));
	request->changes[request->num_changes++] = change;
}

static void set_number(json_t *settings, const char *name, int value)
{
	if (value != TENANT_UNCHANGED)
		json_object_set_new(settings, name, json_integer(value));
}

static void set_flag(json_t *settings, const char *name, int value)
{
	if (value != TENANT_UNCHANGED)
		json_object_set_new(settings, name, json_boolean(value));
}

/* A new object. */
static json_t *settings_after(const json_t *old, const struct tenant_request *request,
			      uint16_t pkey)
{
	json_t *settings =
		old ? json_copy((json_t *)old) :
		      json_pack("{s:o, s:b, s:b, s:i, s:i, s:i}", "name",
				json_sprintf("api_pkey_%#x", pkey), "ipoib", true, "index0", false,
				"mtu", DEFAULT_MTU, "rate", DEFAULT_RATE, "sl", 0);

	if (*request->name)
		json_object_set_new(settings, "name", json_string(request->name));
	/* In any other request, it is about the members that are named. */
	if (request->action == TENANT_CREATE)
		set_flag(settings, "index0", request->index0);
	set_flag(settings, "ipoib", request->ipoib);
	set_number(settings, "mtu", request->mtu);
	set_number(settings, "rate", request->rate);
	set_number(settings, "sl", request->sl);
	return settings;
}

void tenant_draft_open(struct tenant_draft *draft, uint16_t pkey)
{
	const json_t *old = json_object_get(tenants_find(draft->tenants, pkey), "settings");
	json_t *settings = settings_after(old, draft->request, pkey);

	if (!json_equal(settings, old)) {
		json_t *tenant = own_tenant(draft, pkey);

		draft->request->fate = old ? "changed" : "created";
		if (!old)
			json_object_set_new(tenant, "created", json_string(draft->mark));
		json_object_set_new(settings, "mark", json_string(draft->mark));
		json_object_set(tenant, "settings", settings);
	}
	snprintf(draft->request->name, sizeof(draft->request->name), "%s",
		 json_text_of(settings, "name"));
	json_decref(settings);
}

void tenant_draft_set_member(struct tenant_draft *draft, uint16_t pkey, uint64_t guid,
			     enum membership membership, bool index0)
{
	struct tenant_key key = tenant_key_of_guid(guid);
	const json_t *old = json_object_get(tenant_members(draft, pkey), key.text);
	struct tenant_change change = { guid, pkey, tenant_membership(old), membership };
	char text[sizeof("limited index0")];

	note_change(draft->request, change);
	if (!membership)
		note_withdrawal(draft, pkey, guid, old != NULL);
	if (change.from == membership && tenant_member_has_index0(old) == index0)
		return;
	draft->num_members += !old;
	draft->num_members -= !membership;
	snprintf(text, sizeof(text), "%s%s", membership_name(membership), index0 ? " index0" : "");
	put(draft, own(own_tenant(draft, pkey), tenants_find(draft->base, pkey), "members"),
	    key.text, membership ? text : NULL);
}

/* What the note under @key is about. */
static struct tenant_change withdrawal_of(const char *key)
{
	char *slash;
	uint16_t pkey = strtoul(key, &slash, 0);

	return (struct tenant_change){ .guid = *slash ? strtoull(slash + 1, NULL, 0) : 0,
				       .pkey = pkey };
}

static void recall(struct tenant_draft *draft, struct tenant_change ended)
{
	if (ended.guid && !json_object_get(tenant_members(draft, ended.pkey),
					   tenant_key_of_guid(ended.guid).text))
		note_change(draft->request, ended);
}

void tenant_draft_recall_tenant(struct tenant_draft *draft, uint16_t pkey,
				const struct guid_map *kept)
{
	const char *key;
	json_t *note;

	json_object_foreach(json_object_get(draft->tenants, "withdrawn"), key, note) {
		struct tenant_change ended = withdrawal_of(key);

		if (ended.pkey == pkey && ended.guid && !guid_map_get(kept, ended.guid))
			recall(draft, ended);
	}
}

uint16_t tenant_draft_recall_cause(struct tenant_draft *draft, struct tenant_cause cause)
{
	int64_t latest = INT64_MIN;
	uint16_t pkey = 0;
	const char *key;
	json_t *note;

	json_object_foreach(json_object_get(draft->tenants, "withdrawn"), key, note) {
		if (!strstr(tenant_value_text(note), cause.text))
			continue;
		recall(draft, withdrawal_of(key));
		if (tenant_value_time(note) >= latest) {
			latest = tenant_value_time(note);
			pkey = withdrawal_of(key).pkey;
		}
	}
	return pkey;
}

void tenant_draft_keep_members(struct tenant_draft *draft, uint16_t pkey,
			       const struct guid_map *kept)
{
	json_t *members = json_copy(tenant_members(draft, pkey)), *value;
	const char *key;

	tenant_draft_recall_tenant(draft, pkey, kept);
	json_object_foreach(members, key, value)
		if (!guid_map_get(kept, strtoull(key, NULL, 0)))
			tenant_draft_set_member(draft, pkey, strtoull(key, NULL, 0), MEMBER_NONE,
						false);
	json_decref(members);
	note_withdrawal(draft, pkey, 0, tenants_find(draft->tenants, pkey) != NULL);
}

void tenant_draft_delete(struct tenant_draft *draft, uint16_t pkey)
{
	const json_t *tenant = tenants_find(draft->tenants, pkey);
	struct tenant_request *request = draft->request;

	if (!tenant)
		return;
	request->fate = "deleted";
	snprintf(request->name, sizeof(request->name), "%s",
		 json_text_of(json_object_get(tenant, "settings"), "name"));
	json_object_del(own(draft->tenants, draft->base, "partitions"),
			tenant_key_of_pkey(pkey).text);
}

static void adopt_member(const struct listed_member *member, void *arg)
{
	struct tenant_draft *draft = arg;

	if (member->partition->pkey == draft->request->pkey)
		tenant_draft_set_member(draft, member->partition->pkey, member->guid,
					MIN(member->membership, MEMBER_FULL),
					member->partition->index0);
}

static void adopt_partition(struct tenant_draft *draft, const struct partition *found)
{
	struct tenant_request *asked = draft->request;
	const struct partition_group *group = partition_broadcast(found);

	draft->request = tenant_request_create(TENANT_CREATE);
	draft->request->pkey = found->pkey;
	draft->request->sl = found->sl;
	draft->request->ipoib = group != NULL;
	if (group) {
		draft->request->mtu = group->mtu;
		draft->request->rate = group->rate;
	}
	tenant_draft_open(draft, found->pkey);
	partitions_visit_guids(draft->file, adopt_member, draft);
	tenant_request_free(draft->request);
	draft->request = asked;
}

struct confinement {
	const json_t *tenants;
	bool is_broken;
};

static void check_confinement(const struct listed_member *member, void *arg)
{
	struct confinement *confinement = arg;
	struct tenant_key guid = tenant_key_of_guid(member->guid);
	const char *key;
	json_t *tenant;

	if (member->partition->pkey != PKEY_DEFAULT || !(member->membership & MEMBER_FULL))
		return;
	json_object_foreach(json_object_get(confinement->tenants, "partitions"), key, tenant)
		if (json_object_get(json_object_get(tenant, "members"), guid.text))
			confinement->is_broken = true;
}

/* As they are if an earlier release was master meanwhile, and has left all as it was. */
static bool were_found_confined(const struct tenant_draft *draft)
{
	struct confinement confinement = { draft->base, false };

	partitions_visit_guids(draft->file, check_confinement, &confinement);
	return draft->base && !confinement.is_broken;
}

/*
 * Tenants are not laid over partitions that were found, so the rest of those become a file's. That
 * holds every tenant that there was before as well.
 */
void tenant_draft_adopt(struct tenant_draft *draft, uint16_t pkey)
{
	struct partitions *file = draft->file, *none;
	struct report unused = { 0 };
	uint8_t *choices;
	bool confines;
	char *text;

	if (!file->is_found && !(file->was_found && partitions_find(file, pkey)))
		return;
	confines = file->is_found ? were_found_confined(draft) : file->confines;
	choices = xcalloc(PKEY_NUMBER_MASK + 1, sizeof(*choices));
	for (const struct partition *found = file->list + 1; found < file->list + file->count;
	     found++) {
		if (found->pkey != pkey && !tenants_find(draft->tenants, found->pkey))
			continue;
		adopt_partition(draft, found);
		choices[found->pkey] = MERGE_SECOND;
	}
	none = partitions_create_default();
	text = partitions_merge(file, none, choices);
	json_decref(draft->file_item);
	draft->file_item = item_of(draft->settings, ITEM_PARTITIONS, text);
	json_object_set_new(draft->file_item, "was_found", json_true());
	json_object_set_new(draft->file_item, "confines", json_boolean(confines));
	draft->file = partitions_parse("the live partitions", text, true, &unused);
	draft->file->was_found = true;
	draft->file->confines = confines;
	report_clear(&unused);
	partitions_free(none);
	partitions_free(file);
	free(choices);
	free(text);
}
