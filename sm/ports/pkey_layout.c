/* Lists of keys, and fitting one into a table that is in use. */
#include "sm/ports/pkey_layout.h"

#include "util/alloc.h"
#include "util/work.h"

#define SEARCH_STEPS 8

static unsigned rank_of(uint16_t key)
{
	return ((key + 1) & PKEY_NUMBER_MASK) << 1 | !(key & PKEY_FULL_MEMBER);
}

static int compare_keys(const void *a, const void *b)
{
	return (int)rank_of(*(const uint16_t *)a) - (int)rank_of(*(const uint16_t *)b);
}

void key_list_sort(struct key_list *list)
{
	size_t count = 0, sorted = 1;

	while (sorted < list->count &&
	       rank_of(list->keys[sorted - 1]) <= rank_of(list->keys[sorted]))
		sorted++;
	if (sorted < list->count)
		qsort(list->keys, list->count, sizeof(*list->keys), compare_keys);
	work_steps += list->count * (sorted < list->count ? SEARCH_STEPS : 1);
	for (size_t i = 0; i < list->count; i++)
		if (list->keys[i] & PKEY_NUMBER_MASK &&
		    (!count || list->keys[i] != list->keys[count - 1]))
			list->keys[count++] = list->keys[i];
	list->count = count;
}

struct key_list key_list_copy(const uint16_t *keys, size_t count)
{
	struct key_list list = { .keys = xcalloc(count + 1, sizeof(*keys)) };

	for (size_t i = 0; i < count; i++)
		if (keys[i])
			list.keys[list.count++] = keys[i];
	key_list_sort(&list);
	return list;
}

void key_list_clear(struct key_list *list)
{
	free(list->keys);
	*list = (struct key_list){ 0 };
}

struct key_list key_list_of(const struct partitions *partitions, const struct partition_port *port)
{
	struct key_list list;

	list.count = partitions_keys_of(partitions, port, &list.keys, &list.first);
	return list;
}

static const uint16_t *find(const struct key_list *list, uint16_t key)
{
	work_steps += SEARCH_STEPS;
	return list->count ? bsearch(&key, list->keys, list->count, sizeof(key), compare_keys) :
			     NULL;
}

enum membership key_list_membership(const struct key_list *list, uint16_t pkey)
{
	return (find(list, pkey | PKEY_FULL_MEMBER) ? MEMBER_FULL : 0) |
	       (find(list, pkey & PKEY_NUMBER_MASK) ? MEMBER_LIMITED : 0);
}

bool key_list_covers(const struct key_list *list, uint16_t key)
{
	return find(list, key) || find(list, key | PKEY_FULL_MEMBER);
}

bool pkey_table_covers(const uint16_t *table, unsigned size, uint16_t key)
{
	work_steps += size / 4;
	for (unsigned i = 0; i < size; i++)
		if (table[i] == key || table[i] == (key | PKEY_FULL_MEMBER))
			return true;
	return false;
}

struct layout {
	uint16_t *table;
	const struct key_list *wanted;
	const struct layout_rules *rules;
	bool *placed; /* for each wanted key */
	bool *stays;  /* for each entry */
	unsigned searched;
};

static bool claim(struct layout *layout, unsigned index, uint16_t key)
{
	const uint16_t *found = find(layout->wanted, key);

	if (!found || layout->placed[found - layout->wanted->keys])
		return false;
	layout->placed[found - layout->wanted->keys] = true;
	layout->table[index] = key;
	return true;
}

/* An entry that is wanted as it is comes before one that only needs another membership. */
static void keep_entries(struct layout *layout)
{
	uint16_t *table = layout->table;

	for (unsigned i = 0; i < layout->rules->size; i++)
		layout->stays[i] = table[i] && claim(layout, i, table[i]);
	for (unsigned i = 0; i < layout->rules->size; i++) {
		uint16_t key = table[i];

		if (!key || layout->stays[i])
			continue;
		if (!claim(layout, i, key ^ PKEY_FULL_MEMBER))
			table[i] = 0;
		if (layout->rules->additive)
			table[i] |= key;
	}
}

static bool put(struct layout *layout, uint16_t key)
{
	for (; layout->searched < layout->rules->size; layout->searched++) {
		unsigned index =
			(layout->rules->unused_from + layout->searched) % layout->rules->size;

		if (!layout->table[index]) {
			layout->table[index] = key;
			return true;
		}
	}
	return false;
}

static bool is_default(uint16_t key)
{
	return (key & PKEY_NUMBER_MASK) == PKEY_DEFAULT;
}

/* Puts partition @number at index 0 if it is wanted. What was there is placed again later. */
static void lead_with(struct layout *layout, uint16_t number)
{
	const uint16_t *key = find(layout->wanted, number | PKEY_FULL_MEMBER);
	const uint16_t *displaced = find(layout->wanted, layout->table[0]);

	if (!key)
		key = find(layout->wanted, number);
	if (!key || (layout->table[0] & PKEY_NUMBER_MASK) == number)
		return;
	if (displaced)
		layout->placed[displaced - layout->wanted->keys] = false;
	for (unsigned i = 1; i < layout->rules->size; i++)
		if (layout->table[i] == *key)
			layout->table[i] = 0;
	layout->table[0] = *key;
	layout->placed[key - layout->wanted->keys] = true;
}

size_t pkey_layout(uint16_t *table, const struct key_list *wanted, const struct layout_rules *rules)
{
	bool *flags = xcalloc(wanted->count + rules->size, sizeof(*flags));
	struct layout layout = { table, wanted, rules, flags, flags + wanted->count, 0 };
	size_t left_out = 0;

	work_steps += wanted->count + rules->size;
	keep_entries(&layout);
	if (wanted->first && !rules->additive)
		lead_with(&layout, wanted->first);
	/* IPoIB's main interface, and most programs, use whatever is at index 0. */
	if (!table[0] && !rules->partial)
		lead_with(&layout, PKEY_DEFAULT);
	for (size_t i = 0; i < wanted->count; i++) {
		if (layout.placed[i] || put(&layout, wanted->keys[i]))
			continue;
		left_out++;
		if (!i && is_default(wanted->keys[i]) && !rules->additive)
			table[rules->size - 1] = wanted->keys[i];
	}
	free(flags);
	return left_out;
}

bool pkey_table_shows_partitions(const uint16_t *table, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		if (table[i] && (table[i] & PKEY_NUMBER_MASK) != PKEY_DEFAULT)
			return true;
	return pkey_table_covers(table, size, PKEY_DEFAULT) &&
	       !pkey_table_covers(table, size, PKEY_DEFAULT_FULL);
}
