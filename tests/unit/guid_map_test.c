/* The hash table against a plain array. */
#include "util/guid_map.h"

#include "tests/unit/unit.h"
#include "util/rng.h"

#define KEYS 300

TEST_LOOP(map_agrees_with_an_array, 5)
{
	char present[KEYS + 1] = { 0 };
	struct guid_map map = { 0 };
	struct rng rng = { _i };
	size_t count = 0, cursor = 0;

	for (int step = 0; step < 5000; step++) {
		unsigned key = 1 + rng_below(&rng, KEYS);

		present[key] = rng_below(&rng, 2);
		if (present[key])
			guid_map_put(&map, key, &present[key]);
		else
			guid_map_remove(&map, key);
	}
	for (unsigned key = 0; key <= KEYS; key++) {
		ck_assert_ptr_eq(guid_map_get(&map, key), present[key] ? &present[key] : NULL);
		count += present[key];
	}
	ck_assert_uint_eq(map.count, count);
	while (guid_map_next(&map, &cursor))
		count--;
	ck_assert_uint_eq(count, 0);
	guid_map_clear(&map);
}
