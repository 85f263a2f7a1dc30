/* Compares and merges partitions by their rules, so that the result holds for absent ports too. */
#include "sm/config/partitions_edit.h"

#include <inttypes.h>
#include <string.h>

#include "sm/config/partition_rules.h"
#include "util/alloc.h"
#include "util/hash.h"

static uint64_t key_of_members(const struct rule *rule)
{
	return hash_text(hash_number(rule->kind, rule->guid), rule->pattern ? rule->pattern : "");
}

static uint64_t key_of_rule(const struct partitions *partitions, const struct rule *rule)
{
	return hash_number(key_of_members(rule),
			   partitions->list[rule->partition].pkey << 2 | rule->membership);
}

/* Of all but its members; 0 for NULL. */
static uint64_t digest_of_flags(const struct partition *partition)
{
	uint64_t digest =
		partition ? hash_text(partition->sl << 1 | partition->index0, partition->name) : 0;

	for (size_t i = 0; partition && i < partition->num_groups; i++)
		digest = hash_bytes(digest, &partition->groups[i], sizeof(partition->groups[i]));
	return digest;
}

uint64_t *partitions_digests(const struct partitions *partitions)
{
	uint64_t *digests = xcalloc(PKEY_NUMBER_MASK + 1, sizeof(*digests));
	const struct partition_rules *rules = partitions->rules;

	for (const struct partition *each = partitions->list;
	     each < partitions->list + partitions->count; each++)
		digests[each->pkey] = digest_of_flags(each);
	for (const struct rule *rule = rules->list; rule < rules->list + rules->count; rule++) {
		uint64_t *digest = &digests[partitions->list[rule->partition].pkey];

		*digest = hash_number(*digest, key_of_rule(partitions, rule));
	}
	return digests;
}

/* The rules of one partition. The last that matches a port decides. */
struct side {
	const struct rule *rules;
	size_t count;
	enum membership least;	  /* of every port */
	struct guid_map last;	  /* GUID to the last rule for it */
	const struct rule **wide; /* those that name no GUID */
	size_t num_wide;
};

static struct side side_of(const struct partitions *partitions, const struct rule_index *index,
			   const struct partition *partition)
{
	size_t at = partition - partitions->list, count = index->first[at + 1] - index->first[at];
	struct side side = { .rules = index->rules + index->first[at],
			     .count = count,
			     .least = at ? MEMBER_NONE : MEMBER_LIMITED,
			     .wide = xcalloc(count + 1, sizeof(void *)) };

	for (const struct rule *rule = side.rules; rule < side.rules + count; rule++)
		if (rule->guid)
			guid_map_put(&side.last, rule->guid, (void *)rule);
		else
			side.wide[side.num_wide++] = rule;
	return side;
}

static void side_clear(struct side *side)
{
	guid_map_clear(&side->last);
	free(side->wide);
}

/* Full membership includes limited. */
static enum membership lesser(enum membership a, enum membership b)
{
	return MIN(a, b);
}

static bool is_type(const struct rule *rule)
{
	return rule->kind < MEMBERS_ALL;
}

/* The least that @side gives any port that @members matches, apart from ports that it lists. */
static enum membership assured(const struct side *side, const struct rule *members)
{
	const struct rule *own = members->guid ? guid_map_get(&side->last, members->guid) : NULL;
	enum membership least = own ? own->membership : side->least;

	for (size_t i = 0; i < side->num_wide; i++) {
		const struct rule *rule = side->wide[i];

		if (own && rule < own)
			continue;
		if (rule->kind == MEMBERS_ALL || key_of_members(rule) == key_of_members(members))
			least = rule->membership;
		else if (!is_type(rule) || !is_type(members))
			least = lesser(least, rule->membership);
	}
	return least;
}

static struct rule common_rule(const struct side sides[2], const struct rule *members)
{
	struct rule rule = *members;

	rule.membership = lesser(assured(&sides[0], members), assured(&sides[1], members));
	return rule;
}

static int compare_rules(const void *a, const void *b)
{
	const struct rule *one = a, *other = b;

	if (!one->guid != !other->guid)
		return one->guid ? 1 : -1;
	if (one->membership != other->membership)
		return one->membership - other->membership;
	return (key_of_members(one) > key_of_members(other)) -
	       (key_of_members(one) < key_of_members(other));
}

/*
 * Each rule of the result is safe for all that it matches, but for listed ports, whose rules come
 * last. If a listed port gets no rule, the wide ones must suit it too.
 */
static void write_common(FILE *out, const struct partition *partition, const struct side sides[2])
{
	struct rule *rules = xcalloc(sides[0].count + sides[1].count + 1, sizeof(*rules));
	enum membership widest = MEMBER_BOTH;
	struct guid_map seen = { 0 };
	size_t count = 0;

	for (const struct side *side = sides; side < sides + 2; side++)
		for (const struct rule *rule = side->rules; rule < side->rules + side->count;
		     rule++) {
			if (guid_map_get(&seen, key_of_members(rule)))
				continue;
			guid_map_put(&seen, key_of_members(rule), &seen);
			rules[count] = common_rule(sides, rule);
			if (rules[count].membership)
				count++;
			else if (rule->guid)
				widest = lesser(widest, assured(side, rule));
		}
	for (size_t i = 0; i < count; i++)
		if (!rules[i].guid)
			rules[i].membership = lesser(rules[i].membership, widest);
	qsort(rules, count, sizeof(*rules), compare_rules);
	partition_write(out, partition, rules, count);
	guid_map_clear(&seen);
	free(rules);
}

static void write_choice(FILE *out, const struct partitions *sets[2],
			 const struct rule_index indexes[2], uint16_t pkey,
			 enum merge_choice choice)
{
	const struct partition *both[] = { partitions_find(sets[0], pkey),
					   partitions_find(sets[1], pkey) };
	struct side sides[2] = { 0 };

	for (int i = 0; i < 2; i++)
		if (both[i])
			sides[i] = side_of(sets[i], &indexes[i], both[i]);
	if (choice != MERGE_COMMON && both[choice])
		partition_write(out, both[choice], sides[choice].rules, sides[choice].count);
	else if (choice == MERGE_COMMON && both[0] && both[1])
		write_common(out, both[0], sides);
	side_clear(&sides[0]);
	side_clear(&sides[1]);
}

char *partitions_merge(const struct partitions *first, const struct partitions *second,
		       const uint8_t *choices)
{
	struct rule_index indexes[] = { rule_index_create(first), rule_index_create(second) };
	const struct partitions *sets[] = { first, second };
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (int i = 0; i < 2; i++)
		for (const struct partition *each = sets[i]->list;
		     each < sets[i]->list + sets[i]->count; each++)
			if (!i || !partitions_find(first, each->pkey))
				write_choice(out, sets, indexes, each->pkey, choices[each->pkey]);
	fclose(out);
	rule_index_clear(&indexes[0]);
	rule_index_clear(&indexes[1]);
	return text;
}

static struct guid_map set_of_rules(const struct partitions *partitions)
{
	struct guid_map set = { 0 };

	for (size_t i = 0; i < partitions->rules->count; i++)
		guid_map_put(&set, key_of_rule(partitions, &partitions->rules->list[i]),
			     &partitions->rules->list[i]);
	return set;
}

static struct line title_of(const struct partition *partition)
{
	struct line title = { "" };

	line_format(&title, "partition %.64s%s0x%04x", partition->name, *partition->name ? " " : "",
		    partition->pkey);
	return title;
}

static struct line label_of(const struct partitions *partitions, const struct rule *rule)
{
	struct line label = { "" };

	if (rule->guid)
		line_format(&label, "0x%016" PRIx64, rule->guid);
	else
		line_format(&label, rule->pattern ? "\"%.64s\"" : "%s",
			    rule->pattern ? rule->pattern : member_keyword(rule->kind));
	line_format(&label, "%s as a %s member of %s", label.text,
		    rule->membership & MEMBER_FULL ? "full" : "limited",
		    title_of(&partitions->list[rule->partition]).text);
	return label;
}

static void visit_rule(const struct partitions *from, const struct rule *rule,
		       void (*visit)(const char *what, void *arg), void *arg)
{
	struct line what = label_of(from, rule);

	line_format(&what, "%s, which only one side had", what.text);
	visit(what.text, arg);
}

void partitions_visit_dropped(const struct partitions *from, const struct partitions *merged,
			      const uint8_t *choices, void (*visit)(const char *rule, void *arg),
			      void *arg)
{
	struct guid_map kept = set_of_rules(merged);

	for (const struct rule *rule = from->rules->list;
	     rule < from->rules->list + from->rules->count; rule++)
		if (choices[from->list[rule->partition].pkey] == MERGE_COMMON &&
		    !guid_map_get(&kept, key_of_rule(from, rule)))
			visit_rule(from, rule, visit, arg);
	for (const struct partition *each = from->list; each < from->list + from->count; each++) {
		const struct partition *result = partitions_find(merged, each->pkey);
		struct line what = { "" };

		if (choices[each->pkey] != MERGE_COMMON || !result ||
		    digest_of_flags(each) == digest_of_flags(result))
			continue;
		line_format(&what, "one side's name, flags and groups for %s", title_of(each).text);
		visit(what.text, arg);
	}
	guid_map_clear(&kept);
}

/* The first rule of @partitions that is not in @other, and is in @base or not as @was_there says.
 */
static const struct rule *find_rule(const struct partitions *partitions,
				    const struct partitions *other, const struct guid_map *base,
				    bool was_there)
{
	struct guid_map others = set_of_rules(other);
	const struct rule *found = NULL;

	for (size_t i = 0; !found && i < partitions->rules->count; i++) {
		uint64_t key = key_of_rule(partitions, &partitions->rules->list[i]);

		if (!guid_map_get(&others, key) && !!guid_map_get(base, key) == was_there)
			found = &partitions->rules->list[i];
	}
	guid_map_clear(&others);
	return found;
}

/* A new array, by P_Key, of digests of the order of those rules that all three sets have. */
static uint64_t *orders_of(const struct partitions *partitions, const struct guid_map sets[3])
{
	uint64_t *orders = xcalloc(PKEY_NUMBER_MASK + 1, sizeof(*orders));

	for (const struct rule *rule = partitions->rules->list;
	     rule < partitions->rules->list + partitions->rules->count; rule++) {
		uint64_t key = key_of_rule(partitions, rule),
			 *order = &orders[partitions->list[rule->partition].pkey];

		if (guid_map_get(&sets[0], key) && guid_map_get(&sets[1], key) &&
		    guid_map_get(&sets[2], key))
			*order = hash_number(*order, key);
	}
	return orders;
}

void partitions_visit_changed(const struct partitions *before, const struct partitions *after,
			      void (*visit)(uint16_t pkey, uint64_t guid, void *arg), void *arg)
{
	const struct partitions *versions[] = { before, after };
	struct guid_map sets[3] = { set_of_rules(before), set_of_rules(after) };
	uint64_t *orders[2];

	sets[2] = sets[1];
	for (int i = 0; i < 2; i++) {
		const struct partition_rules *rules = versions[i]->rules;

		orders[i] = orders_of(versions[i], sets);
		for (const struct rule *rule = rules->list; rule < rules->list + rules->count;
		     rule++)
			if (!guid_map_get(&sets[!i], key_of_rule(versions[i], rule)))
				visit(versions[i]->list[rule->partition].pkey, rule->guid, arg);
	}
	for (unsigned pkey = 1; pkey <= PKEY_NUMBER_MASK; pkey++)
		if (orders[0][pkey] != orders[1][pkey])
			visit(pkey, 0, arg);
	for (int i = 0; i < 2; i++) {
		guid_map_clear(&sets[i]);
		free(orders[i]);
	}
}

/* @versions are the base, the present and the edited one. */
static bool undoes_flags_or_order(const struct partitions *versions[3], struct line *example)
{
	struct guid_map sets[3];
	uint64_t *orders[3];

	example->text[0] = '\0';
	for (int i = 0; i < 3; i++)
		sets[i] = set_of_rules(versions[i]);
	for (int i = 0; i < 3; i++)
		orders[i] = orders_of(versions[i], sets);
	for (const struct partition *each = versions[1]->list;
	     each < versions[1]->list + versions[1]->count; each++) {
		uint64_t flags = digest_of_flags(each), order = orders[1][each->pkey];

		if (flags != digest_of_flags(partitions_find(versions[0], each->pkey)) &&
		    flags != digest_of_flags(partitions_find(versions[2], each->pkey)))
			line_format(example, "it has other flags for %s", title_of(each).text);
		else if (order != orders[0][each->pkey] && order != orders[2][each->pkey])
			line_format(example, "it has the members of %s in another order",
				    title_of(each).text);
	}
	for (int i = 0; i < 3; i++) {
		guid_map_clear(&sets[i]);
		free(orders[i]);
	}
	return example->text[0];
}

bool partitions_would_undo(const struct partitions *base, const struct partitions *present,
			   const struct partitions *edited, struct line *example)
{
	struct guid_map old = set_of_rules(base);
	const struct rule *back = find_rule(edited, present, &old, true);
	const struct rule *lost = find_rule(present, edited, &old, false);

	guid_map_clear(&old);
	if (back)
		line_format(example, "it still has %s", label_of(edited, back).text);
	else if (lost)
		line_format(example, "it lacks %s", label_of(present, lost).text);
	return back || lost ||
	       undoes_flags_or_order((const struct partitions *[]){ base, present, edited },
				     example);
}
