/*
 * Merges two histories, part by part. A part is an item, a partition, a name or a drain. It has
 * news on one side if it has a mark that the other side has not seen. If both sides have news:
 *
 *   - The higher rank wins.
 *   - Of two acts the later wins. But a cable stays drained, and a partition that both have changed
 *     keeps only the members that both allow.
 *   - Of two other changes the earlier wins, since hosts have lived with it for longer.
 */
#include "sm/policy/draft.h"

#include <string.h>

#include "fabric/name_map.h"
#include "sm/config/partitions_edit.h"
#include "sm/config/tenants.h"
#include "util/alloc.h"
#include "util/json.h"

#define NO_NEWS		 (-1)
#define SET_ASIDE_LISTED 100

struct merge {
	const struct policy *sides[2];
	json_t *items, *set_aside;
	size_t num_set_aside;
	uint8_t choices[PKEY_NUMBER_MASK +
			1]; /* for the partitions of sides[first] and the other */
	int first;
};

struct news {
	int rank;
	json_int_t time_ms;
};

static struct news news_of(const struct merge *merge, int side, const char *part)
{
	struct news news = { .rank = NO_NEWS };
	json_t *mark;
	size_t i;

	json_array_foreach(
		json_object_get(json_object_get(merge->sides[side]->json, "changed"), part), i,
		mark)
		if (!policy_has_seen(merge->sides[!side], mark) &&
		    json_number_of(mark, "rank") > news.rank)
			news = (struct news){ (int)json_number_of(mark, "rank"),
					      json_number_of(mark, "time_ms") };
	return news;
}

/* The lower rank of the two sides' news; NO_NEWS unless both have some. */
static int conflict_in(const struct merge *merge, const char *part)
{
	return MIN(news_of(merge, 0, part).rank, news_of(merge, 1, part).rank);
}

static int winner_of(const struct merge *merge, const char *part)
{
	struct news a = news_of(merge, 0, part), b = news_of(merge, 1, part);

	if (a.rank != b.rank)
		return b.rank > a.rank;
	return a.rank == RANK_ACT ? b.time_ms > a.time_ms : b.time_ms < a.time_ms;
}

static void set_aside(const char *what, void *arg)
{
	struct merge *merge = arg;

	if (merge->num_set_aside++ < SET_ASIDE_LISTED)
		json_array_append_new(merge->set_aside, json_line(what));
}

static void set_item_aside(struct merge *merge, enum item item, const struct policy *loser)
{
	json_t *value = item_of(loser->settings, item, NULL);
	struct line line = { "" };

	if (item < ITEM_PARTITIONS)
		line_format(&line, "%s %s", item_name(item),
			    json_text_of(json_object_get(value, "keys"), item_name(item)));
	else
		line_format(&line, "the %s of generation %" PRIu64 " on \"%s\"", item_title(item),
			    loser->generation, json_text_of(policy_last_change(loser), "manager"));
	set_aside(line.text, merge);
	json_decref(value);
}

static bool sides_differ(const struct merge *merge, enum item item)
{
	return merge->sides[0]->settings->digests[item] != merge->sides[1]->settings->digests[item];
}

static enum merge_choice choose_partition(const struct merge *merge, unsigned pkey, uint64_t first,
					  uint64_t second)
{
	bool has_news[2];
	char part[32];

	if (first == second)
		return MERGE_FIRST;
	snprintf(part, sizeof(part), PART_PARTITION, pkey);
	has_news[0] = news_of(merge, merge->first, part).rank != NO_NEWS;
	has_news[1] = news_of(merge, !merge->first, part).rank != NO_NEWS;
	if (has_news[0] != has_news[1])
		return has_news[0] ? MERGE_FIRST : MERGE_SECOND;
	/* Without news, the two histories began with different partitions. */
	if (!has_news[0] && !(first && second))
		return first ? MERGE_FIRST : MERGE_SECOND;
	return MERGE_COMMON;
}

static void merge_acts_on_partitions(struct merge *merge)
{
	const struct subnet_settings *first = merge->sides[merge->first]->settings,
				     *second = merge->sides[!merge->first]->settings;
	uint64_t *digests[] = { partitions_digests(first->file_partitions),
				partitions_digests(second->file_partitions) };
	struct subnet_settings keys = *first;
	char *text;

	for (unsigned pkey = 1; pkey <= PKEY_NUMBER_MASK; pkey++)
		merge->choices[pkey] =
			choose_partition(merge, pkey, digests[0][pkey], digests[1][pkey]);
	keys.part_enforce |= second->part_enforce;
	text = partitions_merge(first->file_partitions, second->file_partitions, merge->choices);
	json_object_set_new(merge->items, item_name(ITEM_PARTITIONS),
			    item_of(&keys, ITEM_PARTITIONS, text));
	free(text);
	free(digests[0]);
	free(digests[1]);
}

static bool is_unlisted(uint64_t guid, const void *partitions)
{
	return !partitions_list_guid(partitions, guid);
}

/* Each side knows the ports that it has seen. */
static void merge_found_partitions(struct merge *merge)
{
	const struct subnet_settings *first = merge->sides[merge->first]->settings;
	char *more = partitions_write(merge->sides[!merge->first]->settings->file_partitions,
				      is_unlisted, first->file_partitions);
	char *text = xasprintf("%s\n%s", first->file_partitions->text, more);
	json_t *value = item_of(first, ITEM_PARTITIONS, text);

	json_object_set_new(value, "found", json_true());
	json_object_set_new(merge->items, item_name(ITEM_PARTITIONS), value);
	free(text);
	free(more);
}

static size_t count_keys(const struct partitions *partitions, const char *name)
{
	uint16_t *keys, first;
	size_t count = partitions_keys_of(
		partitions, &(struct partition_port){ .type = NODE_CA, .name = name ? name : "" },
		&keys, &first);

	free(keys);
	return count;
}

/* A name can make a member. So if both sides have renamed a node, the name with fewer keys wins. */
static const char *choose_name(struct merge *merge, uint64_t guid)
{
	const char *names[2];
	size_t keys[2] = { 0, 0 };
	struct line line = { "" };
	char part[32];
	int winner;

	snprintf(part, sizeof(part), PART_NAME, guid);
	winner = winner_of(merge, part);
	for (int side = 0; side < 2; side++)
		names[side] = name_map_get(merge->sides[side]->settings->names, guid);
	if (conflict_in(merge, part) == NO_NEWS ||
	    (names[0] && names[1] ? !strcmp(names[0], names[1]) : names[0] == names[1]))
		return names[winner];
	for (int i = 0; i < 4; i++)
		keys[i % 2] +=
			count_keys(merge->sides[i / 2]->settings->file_partitions, names[i % 2]);
	if (keys[0] != keys[1])
		winner = keys[1] < keys[0];
	line_format(&line, "one side's name for the node 0x%016" PRIx64, guid);
	set_aside(line.text, merge);
	return names[winner];
}

static void merge_acts_on_names(struct merge *merge)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	uint64_t guid;

	fputs("# Merged from two histories.\n", out);
	for (int side = 0; side < 2; side++) {
		for (size_t cursor = 0;
		     (guid = name_map_next(merge->sides[side]->settings->names, &cursor));) {
			const char *name =
				side && name_map_get(merge->sides[0]->settings->names, guid) ?
					NULL :
					choose_name(merge, guid);

			if (name)
				fprintf(out, "0x%016" PRIx64 " \"%s\"\n", guid, name);
		}
	}
	fclose(out);
	json_object_set_new(merge->items, item_name(ITEM_NAMES),
			    item_of(merge->sides[0]->settings, ITEM_NAMES, text));
	free(text);
}

static void merge_item(struct merge *merge, enum item item)
{
	const char *name = item_name(item);
	int winner = winner_of(merge, name), conflict = conflict_in(merge, name);
	bool are_partitions = item == ITEM_PARTITIONS;

	json_object_del(merge->items, name);
	json_object_set(merge->items, name, items_get(merge->sides[winner]->items, item));
	if (conflict == NO_NEWS || !sides_differ(merge, item))
		return;
	if (are_partitions)
		merge->first = winner;
	if (are_partitions && conflict == RANK_ACT)
		merge_acts_on_partitions(merge);
	else if (item == ITEM_NAMES && conflict == RANK_ACT)
		merge_acts_on_names(merge);
	else if (are_partitions && merge->sides[0]->settings->file_partitions->is_found &&
		 merge->sides[1]->settings->file_partitions->is_found &&
		 news_of(merge, winner, name).rank == RANK_FOUND)
		merge_found_partitions(merge);
	else
		set_item_aside(merge, item, merge->sides[!winner]);
}

static void merge_drains_of(struct merge *merge, int side, json_t *drains)
{
	const json_t *others = json_object_get(merge->sides[!side]->items, POLICY_DRAINS);
	const char *key;
	json_t *drain;

	json_object_foreach(json_object_get(merge->sides[side]->items, POLICY_DRAINS), key, drain) {
		char *part = xasprintf(PART_DRAIN, key);
		bool is_undrained = !json_object_get(others, key) &&
				    news_of(merge, !side, part).rank != NO_NEWS;
		struct line line = { "" };

		if (!is_undrained || news_of(merge, side, part).rank != NO_NEWS)
			json_object_set(drains, key, drain);
		if (is_undrained && json_object_get(drains, key)) {
			line_format(&line, "the end of the drain at \"%s\" port %lld",
				    json_text_of(drain, "name"), json_number_of(drain, "port"));
			set_aside(line.text, merge);
		}
		free(part);
	}
}

/* Items of a later release, which only their marks tell apart. */
static void merge_unknown_items(struct merge *merge, int side)
{
	const char *name;
	json_t *value;

	json_object_foreach((json_t *)merge->sides[side]->items, name, value)
		if (winner_of(merge, name) == side)
			json_object_set(merge->items, name, value);
}

static void merge_items(struct merge *merge)
{
	json_t *drains = json_object();

	merge_unknown_items(merge, 0);
	merge_unknown_items(merge, 1);
	for_each_item(item)
		merge_item(merge, item);
	merge_drains_of(merge, 0, drains);
	merge_drains_of(merge, 1, drains);
	json_object_set_new(merge->items, POLICY_DRAINS, drains);
	json_object_set_new(merge->items, POLICY_TENANTS,
			    merge_tenants(merge->sides, set_aside, merge));
}

/* All of @a, and those of @b that the first side has not seen, in the order of their times. */
static json_t *join_changes(const struct merge *merge, const json_t *a, const json_t *b)
{
	json_t *joined = json_array(), *change;
	size_t i, at = 0;

	json_array_extend(joined, (json_t *)a);
	json_array_foreach(b, i, change) {
		if (policy_has_seen(merge->sides[0], change))
			continue;
		while (at < json_array_size(joined) &&
		       json_number_of(json_array_get(joined, at), "time_ms") <=
			       json_number_of(change, "time_ms"))
			at++;
		json_array_insert(joined, at++, change);
	}
	return joined;
}

static json_t *join_histories(const struct merge *merge)
{
	json_t *json = json_copy(merge->sides[0]->json), *other = merge->sides[1]->json, *value;
	json_t *clock = json_copy(json_object_get(json, "clock"));
	json_t *changed = json_copy(json_object_get(json, "changed"));
	const char *key;

	json_object_foreach(json_object_get(other, "clock"), key, value)
		if (json_integer_value(value) > json_number_of(clock, key))
			json_object_set(clock, key, value);
	json_object_foreach(json_object_get(other, "changed"), key, value)
		json_object_set_new(changed, key,
				    join_changes(merge, json_object_get(changed, key), value));
	json_object_set_new(json, "clock", clock);
	json_object_set_new(json, "changed", changed);
	json_object_set_new(
		json, "log",
		join_changes(merge, json_object_get(json, "log"), json_object_get(other, "log")));
	json_object_set_new(json, "items", merge->items);
	return json;
}

struct policy *policy_merge(const struct policy *a, const struct policy *b,
			    const struct policy_author *author, struct error *err)
{
	/* Where nothing else decides, the first side wins. */
	struct merge merge = { .sides = { a->id < b->id ? a : b, a->id < b->id ? b : a },
			       .items = json_object(),
			       .set_aside = json_array() };
	struct policy *draft;
	json_t *entry;

	merge_items(&merge);
	draft = draft_create(join_histories(&merge), err);
	if (!draft) {
		json_decref(merge.set_aside);
		return NULL;
	}
	for (int side = 0; side < 2; side++)
		partitions_visit_dropped(merge.sides[side]->settings->file_partitions,
					 draft->settings->file_partitions, merge.choices, set_aside,
					 &merge);
	entry = draft_add_change(draft, author);
	json_object_set_new(entry, "set_aside", merge.set_aside);
	json_set_count(entry, "set_aside_count", merge.num_set_aside);
	return draft_seal(draft);
}
