/*
 * Finds the rules that name a port. They are chained by what they match, so that a port's keys cost
 * what applies to that port, however long the file is.
 */
#include "sm/config/partition_rules.h"

#include <fnmatch.h>
#include <string.h>

#include "util/alloc.h"
#include "util/hash.h"
#include "util/text.h"
#include "util/work.h"

#define LITERAL_MAX   63
#define EMPTY_LITERAL 1
#define FNMATCH_STEPS 32
#define WORD_BITS     64

/* Each step gives the hash of one more character, and never 0. */
static uint64_t extend_literal(uint64_t hash, char next)
{
	return hash_number(hash, (unsigned char)next);
}

uint64_t rules_index_pattern(struct partition_rules *rules, const char *pattern)
{
	const char *longest = pattern, *last_bracket = strrchr(pattern, ']');
	uint64_t hash = EMPTY_LITERAL;
	size_t length = 0;

	for (const char *at = pattern; *at;) {
		size_t run = strcspn(at, "*?[\\");

		if (run > length) {
			longest = at;
			length = run;
		}
		at += run;
		/* Where a set ends takes a parser to tell, but it is no later than this. */
		if (*at == '[' && last_bracket && last_bracket > at)
			at = last_bracket;
		at += !!*at;
	}
	length = MIN(length, LITERAL_MAX);
	rules->literal_lengths |= UINT64_C(1) << length;
	for (size_t i = 0; i < length; i++)
		hash = extend_literal(hash, longest[i]);
	return hash;
}

struct search {
	const struct partition_rules *rules;
	const char *name;
	bool *matched; /* by rule, if that is all that is asked; otherwise NULL */

	/* Partitions go by rank: the default one first, then by number. */
	const struct partitions *partitions;
	uint64_t *ranks;
	uint32_t *last_rule; /* by partition, where its rank is set */
};

static unsigned rank_of(uint16_t pkey)
{
	return (pkey + 1) & PKEY_NUMBER_MASK;
}

/* The last rule wins. */
static void note_rule(struct search *search, uint32_t index)
{
	unsigned partition = search->rules->list[index].partition;
	unsigned rank = rank_of(search->partitions->list[partition].pkey);
	uint64_t *word = &search->ranks[rank / WORD_BITS], bit = UINT64_C(1) << rank % WORD_BITS;

	if (!(*word & bit) || search->last_rule[rank] < index)
		search->last_rule[rank] = index;
	*word |= bit;
}

static void follow_chain(struct search *search, uint32_t number)
{
	for (; number; number = search->rules->list[number - 1].previous) {
		const char *pattern = search->rules->list[number - 1].pattern;

		if (search->matched && search->matched[number - 1])
			continue;
		work_steps += pattern ? FNMATCH_STEPS : 2;
		if (pattern && fnmatch(pattern, search->name, 0) != 0)
			continue;
		if (search->ranks)
			note_rule(search, number - 1);
		else if (search->matched)
			search->matched[number - 1] = true;
	}
}

/* A pattern can match only if its literal is somewhere in the name. */
static void follow_patterns(struct search *search)
{
	const struct partition_rules *rules = search->rules;

	follow_chain(search, index_get(&rules->by_literal, EMPTY_LITERAL));
	for (const char *start = search->name; *start; start++) {
		uint64_t hash = EMPTY_LITERAL, lengths = rules->literal_lengths >> 1;

		for (const char *next = start; *next && lengths; next++, lengths >>= 1) {
			hash = extend_literal(hash, *next);
			work_steps += 2;
			if (lengths & 1)
				follow_chain(search, index_get(&rules->by_literal, hash));
		}
	}
}

static void find_rules(struct search *search, const struct partition_port *port)
{
	const struct partition_rules *rules = search->rules;

	follow_chain(search, rules->by_kind[MEMBERS_ALL]);
	follow_chain(search, rules->by_kind[port->is_virtual ? MEMBERS_VCAS : port->type]);
	/* The very last rule is ours, and add_keys() applies it. */
	if (port->is_self)
		follow_chain(search, rules->list[rules->count - 1].previous);
	follow_chain(search, index_get(&rules->by_guid, port->guid));
	/* A virtual port is named by whoever rents it. */
	if (rules->by_literal.count && !port->is_virtual)
		follow_patterns(search);
}

/* Returns how many it has added. The master is always a full member of the default partition. */
static size_t add_keys(const struct search *search, const struct rule *rule, bool is_self,
		       uint16_t *keys)
{
	uint16_t pkey = search->partitions->list[rule->partition].pkey;
	unsigned membership = rule->membership;
	size_t count = 0;

	if (is_self && !rule->partition && membership != MEMBER_BOTH)
		membership = MEMBER_FULL;
	if (membership & MEMBER_FULL)
		keys[count++] = pkey | PKEY_FULL_MEMBER;
	if (membership == MEMBER_LIMITED ||
	    (membership == MEMBER_BOTH && search->rules->allow_both))
		keys[count++] = pkey;
	return count;
}

size_t partitions_keys_of(const struct partitions *partitions, const struct partition_port *port,
			  uint16_t **keys, uint16_t *first)
{
	uint64_t ranks[(PKEY_NUMBER_MASK + 1) / WORD_BITS] = { 0 };
	struct search search = {
		.rules = partitions->rules,
		.name = port->name,
		.partitions = partitions,
		.ranks = ranks,
		.last_rule = xreallocarray(NULL, PKEY_NUMBER_MASK + 1, sizeof(uint32_t)),
	};
	size_t count = 0, room = 0;
	int leader = -1, own_leader = -1;

	find_rules(&search, port);
	for (size_t i = 0; i < ARRAY_SIZE(ranks); i++)
		room += ranks[i] ? __builtin_popcountll(ranks[i]) : 0;
	*keys = xcalloc(room << search.rules->allow_both, sizeof(**keys));
	for (size_t i = 0; i < ARRAY_SIZE(ranks); i++) {
		for (uint64_t rest = ranks[i]; rest; rest &= rest - 1) {
			size_t rank = i * WORD_BITS + __builtin_ctzll(rest);
			const struct rule *rule = &search.rules->list[search.last_rule[rank]];

			count += add_keys(&search, rule, port->is_self, *keys + count);
			if (partitions->list[rule->partition].index0)
				leader = MAX(leader, rule->partition);
			if (rule->index0)
				own_leader = rule->partition;
		}
	}
	if (own_leader >= 0)
		leader = own_leader;
	*first = leader < 0 ? 0 : partitions->list[leader].pkey;
	work_steps += ARRAY_SIZE(ranks) / 2 + count;
	free(search.last_rule);
	return count;
}

struct line partitions_idle_patterns(const struct partitions *partitions, const char *const *names,
				     size_t count)
{
	const struct partition_rules *rules = partitions->rules;
	struct search search = { .rules = rules, .matched = xcalloc(rules->count, sizeof(bool)) };
	struct line words = { "" }, others = { "" };
	const struct rule *first = NULL;
	size_t idle = 0;

	for (size_t i = 0; i < count; i++) {
		search.name = names[i];
		follow_patterns(&search);
	}
	for (size_t i = 0; i < rules->count; i++)
		if (rules->list[i].pattern && !search.matched[i] && !idle++)
			first = &rules->list[i];
	if (idle > 1)
		line_format(&others, ", nor %zu more pattern%s", idle - 1, plural(idle - 1));
	if (first)
		line_format(
			&words,
			"no node's name matches \"%.64s\" in partition 0x%04x%s; a pattern must match the whole name",
			first->pattern, partitions->list[first->partition].pkey, others.text);
	free(search.matched);
	return words;
}
