/* Reads a policy, and makes its next generation. */
#include "sm/policy/draft.h"

#include <string.h>

#include "fabric/name_map.h"
#include "sm/config/partitions_edit.h"
#include "sm/config/tenants.h"
#include "util/alloc.h"
#include "util/digest.h"
#include "util/json.h"
#include "util/pack.h"

#define FORMAT		1
#define LOG_ENTRIES	100
#define EARLIER_ENTRIES 10

/* An act that changes more memberships counts as a change of all. */
#define MOST_TOUCHED	     64
#define MEMBERSHIP_NAME_SIZE 48

struct policy *policy_hold(const struct policy *policy)
{
	struct policy *held = (struct policy *)policy;

	if (held)
		held->further_holders++;
	return held;
}

void policy_release(struct policy *policy)
{
	if (!policy || policy->further_holders--)
		return;
	config_free(&policy->parsed);
	json_decref(policy->json);
	free(policy->text);
	free(policy);
}

static json_t *clock_of(const struct policy *policy)
{
	return policy ? json_object_get(policy->json, "clock") : NULL;
}

struct policy *draft_create(json_t *json, struct error *err)
{
	struct policy *draft = xcalloc(1, sizeof(*draft));
	const char *run;
	json_t *count;

	draft->json = json;
	draft->items = json_object_get(json, "items");
	draft->settings = &draft->parsed.own;
	config_init(&draft->parsed);
	json_object_foreach(clock_of(draft), run, count)
		draft->generation += (uint32_t)json_integer_value(count);
	if (!items_parse(&draft->parsed, draft->items, err))
		return draft;
	policy_release(draft);
	return NULL;
}

static uint64_t id_of(const char *text, size_t size)
{
	uint8_t digest[DIGEST_SIZE];

	digest_of(text, size, digest);
	return unpack_number(&(struct unpacker){ .at = digest, .left = sizeof(digest) }, 8) | 1;
}

struct policy *draft_seal(struct policy *draft)
{
	draft->text = json_dumps(draft->json, JSON_COMPACT | JSON_SORT_KEYS);
	draft->size = strlen(draft->text);
	draft->id = id_of(draft->text, draft->size);
	return draft;
}

struct policy *policy_parse(const char *text, size_t size, struct error *err)
{
	json_error_t why;
	json_t *json = json_loadb(text, size, 0, &why), *clock, *items, *changed, *log;
	struct policy *policy;
	int version;

	if (!json ||
	    json_unpack_ex(json, &why, 0, "{s:i, s:o, s:o, s:o, s:o}", "version", &version, "clock",
			   &clock, "items", &items, "changed", &changed, "log", &log))
		error_format(err, "it is damaged: %s", why.text);
	else if (version != FORMAT)
		error_format(err, "it is of version %d, and this weftd knows only %d", version,
			     FORMAT);
	else if (!json_object_size(clock) || !json_is_object(items) || !json_is_object(changed) ||
		 !json_is_array(log))
		error_format(err, "it is damaged: a member has the wrong type");
	else
		return (policy = draft_create(json, err)) ? draft_seal(policy) : NULL;
	json_decref(json);
	return NULL;
}

bool policy_has_seen(const struct policy *policy, const json_t *change)
{
	return json_number_of(clock_of(policy), json_text_of(change, "run")) >=
	       json_number_of(change, "count");
}

bool policy_includes(const struct policy *policy, const struct policy *other)
{
	const char *run;
	json_t *count;

	json_object_foreach(clock_of(other), run, count)
		if (json_number_of(clock_of(policy), run) < json_integer_value(count))
			return false;
	return true;
}

bool policy_has_found(const struct policy *policy, enum item item)
{
	return json_flag_of(items_get(policy->items, item), "found");
}

bool policy_is_related(const struct policy *a, const struct policy *b)
{
	const char *run;
	json_t *count;

	json_object_foreach(clock_of(a), run, count)
		if (json_object_get(clock_of(b), run))
			return true;
	return false;
}

static void name_membership(char name[static MEMBERSHIP_NAME_SIZE], uint16_t pkey, uint64_t guid)
{
	snprintf(name, MEMBERSHIP_NAME_SIZE,
		 guid ? PART_PARTITION "/0x%016" PRIx64 : PART_PARTITION, pkey, guid);
}

static bool touches(const struct policy *policy, const json_t *entry,
		    const struct policy_topic *topic)
{
	const json_t *touched = json_object_get(entry, "touched");
	char of_port[MEMBERSHIP_NAME_SIZE], of_all[MEMBERSHIP_NAME_SIZE];

	if (!touched || items_get(touched, topic->item))
		return touched;
	if (topic->item != ITEM_PARTITIONS)
		return false;
	name_membership(of_port, topic->pkey, topic->guid);
	name_membership(of_all, topic->pkey, 0);
	return json_object_get(touched, of_port) || json_object_get(touched, of_all) ||
	       (items_get(touched, ITEM_NAMES) && policy->settings->partitions->uses_names);
}

bool policy_has_act_since(const struct policy *policy, const struct policy_topic *topic,
			  const struct policy *base, int64_t time_ms)
{
	const json_t *log = json_object_get(policy->json, "log"), *entry;
	bool is_cut = json_array_size(log) < policy->generation;
	size_t i;

	json_array_foreach(log, i, entry)
		if ((!policy_has_seen(base, entry) ||
		     json_number_of(entry, "time_ms") >= time_ms) &&
		    ((is_cut && !i) || touches(policy, entry, topic)))
			return true;
	return false;
}

json_t *policy_history(const struct policy *policy)
{
	json_t *history = json_array();

	json_array_extend(history, json_object_get(policy->json, "earlier"));
	json_array_extend(history, json_object_get(policy->json, "log"));
	return history;
}

const json_t *policy_last_change(const struct policy *policy)
{
	const json_t *log = json_object_get(policy->json, "log");

	return json_array_get(log, json_array_size(log) - 1);
}

struct line policy_describe_change(const json_t *entry)
{
	const char *who = json_text_of(entry, "who");
	struct line line = { "" };

	line_format(&line, "%s%s%s on \"%s\"", json_text_of(entry, "what"), *who ? ", by " : ",",
		    who, json_text_of(entry, "manager"));
	return line;
}

json_t *draft_add_change(struct policy *draft, const struct policy_author *author)
{
	json_int_t count = json_number_of(clock_of(draft), author->run) + 1;
	json_t *log = json_object_get(draft->json, "log");
	json_t *entry =
		json_pack("{s:s, s:I, s:I, s:I, s:i, s:o, s:o, s:o}", "run", author->run, "count",
			  count, "generation", (json_int_t)++draft->generation, "time_ms",
			  (json_int_t)author->time_ms, "rank", author->rank, "manager",
			  json_line(author->manager), "who", json_line(author->who.text), "what",
			  json_line(author->what.text));

	json_object_set_new(clock_of(draft), author->run, json_integer(count));
	json_array_append_new(log, entry);
	while (json_array_size(log) > LOG_ENTRIES)
		json_array_remove(log, 0);
	return entry;
}

/* The mark stands in for earlier ones, but not for those of a higher rank. */
static void mark_part(struct policy *draft, const char *part, const json_t *entry,
		      enum policy_rank rank)
{
	json_t *changed = json_object_get(draft->json, "changed"), *marks = json_array(), *mark;
	size_t i;

	json_array_foreach(json_object_get(changed, part), i, mark)
		if (json_number_of(mark, "rank") > rank)
			json_array_append(marks, mark);
	json_array_append_new(marks, json_pack("{s:O, s:O, s:O, s:i}", "run",
					       json_object_get(entry, "run"), "count",
					       json_object_get(entry, "count"), "time_ms",
					       json_object_get(entry, "time_ms"), "rank", rank));
	json_object_set_new(changed, part, marks);
}

static void mark_partitions(struct policy *draft, const struct policy *base, const json_t *entry)
{
	uint64_t *before = partitions_digests(base->settings->file_partitions);
	uint64_t *after = partitions_digests(draft->settings->file_partitions);
	char part[32];

	for (unsigned pkey = 1; pkey <= PKEY_NUMBER_MASK; pkey++) {
		if (before[pkey] == after[pkey])
			continue;
		snprintf(part, sizeof(part), PART_PARTITION, pkey);
		mark_part(draft, part, entry, RANK_ACT);
	}
	free(before);
	free(after);
}

/* Those that @names has, and that @other lacks or has otherwise. */
static void mark_names(struct policy *draft, const struct name_map *names,
		       const struct name_map *other, const json_t *entry)
{
	char part[32];
	uint64_t guid;

	for (size_t cursor = 0; (guid = name_map_next(names, &cursor));) {
		if (name_map_get(other, guid) &&
		    !strcmp(name_map_get(other, guid), name_map_get(names, guid)))
			continue;
		snprintf(part, sizeof(part), PART_NAME, guid);
		mark_part(draft, part, entry, RANK_ACT);
	}
}

/* A first generation marks the defaults too, so that a later first one does not replace them. */
static void mark_items(struct policy *draft, const struct policy *base, const json_t *patch,
		       const json_t *entry)
{
	enum policy_rank rank = json_number_of(entry, "rank");
	bool has_file = draft->settings->file_partitions->path;

	for_each_item(item) {
		if (!items_get(patch, item) && (base || item >= ITEM_PARTITIONS))
			continue;
		mark_part(draft, item_name(item), entry,
			  item == ITEM_PARTITIONS && !base && has_file ? RANK_FILE : rank);
	}
	if (base && rank == RANK_ACT && items_get(patch, ITEM_PARTITIONS))
		mark_partitions(draft, base, entry);
	if (base && rank == RANK_ACT && items_get(patch, ITEM_NAMES)) {
		mark_names(draft, base->settings->names, draft->settings->names, entry);
		mark_names(draft, draft->settings->names, base->settings->names, entry);
	}
}

static void touch_membership(uint16_t pkey, uint64_t guid, void *touched)
{
	char name[MEMBERSHIP_NAME_SIZE];

	name_membership(name, pkey, guid);
	if (json_object_size(touched) <= MOST_TOUCHED)
		json_object_set_new(touched, name, json_true());
}

static json_t *list_touched(const struct policy *draft, const struct policy *base,
			    const json_t *whole_items)
{
	const struct partitions *before = base->settings->partitions,
				*after = draft->settings->partitions;
	json_t *touched = json_object();

	if (base->settings->digests[ITEM_PARTITIONS] != draft->settings->digests[ITEM_PARTITIONS] ||
	    base->settings->tenants != draft->settings->tenants)
		partitions_visit_changed(before, after, touch_membership, touched);
	if (json_object_size(touched) > MOST_TOUCHED || before->is_found != after->is_found) {
		json_object_clear(touched);
		json_object_set_new(touched, item_name(ITEM_PARTITIONS), json_true());
	}
	for_each_item(item)
		if (items_get(whole_items, item) ||
		    (item != ITEM_PARTITIONS &&
		     base->settings->digests[item] != draft->settings->digests[item]))
			json_object_set_new(touched, item_name(item), json_true());
	return touched;
}

static void mark_drains(struct policy *draft, const json_t *patch, const json_t *entry)
{
	const char *key;
	json_t *drain;

	json_object_foreach(json_object_get(patch, POLICY_DRAINS), key, drain) {
		char *part = xasprintf(PART_DRAIN, key);

		mark_part(draft, part, entry, json_number_of(entry, "rank"));
		free(part);
	}
}

/* A new object, which shares the values. */
static json_t *patched(const json_t *object, const json_t *patch, bool is_top)
{
	json_t *result = json_object(), *value;
	const char *key;

	json_object_update(result, (json_t *)object);
	json_object_foreach((json_t *)patch, key, value) {
		if (is_top && !strcmp(key, POLICY_DRAINS))
			continue;
		if (json_is_null(value))
			json_object_del(result, key);
		else
			json_object_set(result, key, value);
	}
	return result;
}

static json_t *patched_items(const json_t *items, const json_t *patch)
{
	json_t *result = patched(items, patch, true);

	json_object_set_new(result, POLICY_DRAINS,
			    patched(json_object_get(items, POLICY_DRAINS),
				    json_object_get(patch, POLICY_DRAINS), false));
	return result;
}

bool policy_has_patch(const struct policy *policy, const json_t *patch)
{
	json_t *items = patched_items(policy->items, patch);
	bool is_same = json_equal(items, policy->items);

	json_decref(items);
	return is_same;
}

/* Whoever applies a file in place of what the fabric was found with has seen the tenants in it. */
static bool brings_clash(const struct policy *draft, const struct policy *base,
			 const struct policy_author *author, struct error *err)
{
	const struct subnet_settings *before = base->settings, *after = draft->settings;
	struct line example, unused;

	if (author->ends_overrides || before->partitions->is_found || after->partitions->is_found ||
	    tenants_count_clashes(after->file_partitions, after->tenants, &example) <=
		    tenants_count_clashes(before->file_partitions, before->tenants, &unused))
		return false;
	error_format(err, "%s; change the file, or delete the tenant with weft partitions delete",
		     example.text);
	return true;
}

/* A controller fills the log in seconds, and an operator may still want to revert a reload. */
static json_t *add_routine_change(struct policy *draft, const struct policy_author *author)
{
	const json_t *log = json_object_get(draft->json, "log");
	json_t *oldest = json_array_get(log, 0), *entry;

	if (json_array_size(log) >= LOG_ENTRIES && !json_flag_of(oldest, "routine")) {
		json_t *earlier = json_array();

		json_array_extend(earlier, json_object_get(draft->json, "earlier"));
		json_array_append(earlier, oldest);
		if (json_array_size(earlier) > EARLIER_ENTRIES)
			json_array_remove(earlier, 0);
		json_object_set_new(draft->json, "earlier", earlier);
	}
	entry = draft_add_change(draft, author);
	json_object_set_new(entry, "routine", json_true());
	return entry;
}

struct policy *policy_derive(const struct policy *base, const json_t *patch,
			     const struct policy_author *author, struct error *err)
{
	json_t *json = base ? json_copy(base->json) :
			      json_pack("{s:i, s:{}, s:{}, s:[]}", "version", FORMAT, "clock",
					"changed", "log");
	static const char *const edited[] = { "clock", "changed", "log" };
	struct policy *draft;
	json_t *entry;

	for (size_t i = 0; i < ARRAY_SIZE(edited); i++)
		json_object_set_new(json, edited[i], json_copy(json_object_get(json, edited[i])));
	json_object_set_new(json, "items", patched_items(base ? base->items : NULL, patch));
	draft = draft_create(json, err);
	if (!draft)
		return NULL;
	if (base && items_get(patch, ITEM_PARTITIONS) && brings_clash(draft, base, author, err)) {
		policy_release(draft);
		return NULL;
	}
	if (json_object_size(patch) == 1 && json_object_get(patch, POLICY_TENANTS))
		entry = add_routine_change(draft, author);
	else
		entry = draft_add_change(draft, author);
	mark_items(draft, base, patch, entry);
	mark_drains(draft, patch, entry);
	if (base && author->rank == RANK_ACT)
		json_object_set_new(
			entry, "touched",
			list_touched(draft, base, author->ends_overrides ? patch : NULL));
	return draft_seal(draft);
}
