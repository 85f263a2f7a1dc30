/* Seeded pairs of histories, merged in both orders. */
#include "sm/policy/policy.h"

#include "sm/ports/pkey_layout.h"
#include "tests/unit/unit.h"
#include "util/rng.h"

#define PORTS	6
#define TENANTS 3

struct state {
	uint8_t members[TENANTS][PORTS]; /* enum membership */
	bool exists[TENANTS];
};

static json_t *patch_for(const struct state *state)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	json_t *patch;

	fputs("Default=0x7fff: ALL;\n", out);
	for (int t = 0; t < TENANTS; t++) {
		if (state->exists[t])
			fprintf(out, "t%d=%d: SELF=full;\n", t, t + 1);
		for (int p = 0; state->exists[t] && p < PORTS; p++)
			if (state->members[t][p])
				fprintf(out, "t%d=%d: %d=%s;\n", t, t + 1, p + 1,
					membership_name(state->members[t][p]));
	}
	fclose(out);
	patch = json_pack("{s:{s:{}, s:s}}", "partitions", "keys", "file", text);
	free(text);
	return patch;
}

/* Releases @base. */
static struct policy *act(struct policy *base, const struct state *state, const char *run,
			  struct rng *rng)
{
	struct policy_author author = { .rank = RANK_ACT, .time_ms = (int64_t)rng_below(rng, 4) };
	json_t *patch = patch_for(state);
	struct policy *next;
	struct error err;

	snprintf(author.run, sizeof(author.run), "%s", run);
	if (!rng_below(rng, 3))
		json_object_set_new(patch, "lmc",
				    json_pack("{s:{s:o}}", "keys", "lmc",
					      json_sprintf("%u", (unsigned)rng_below(rng, 4))));
	next = policy_derive(base, patch, &author, &err);
	ck_assert_msg(next, "%s", err.text);
	json_decref(patch);
	policy_release(base);
	return next;
}

static unsigned level(const struct state *state, int t, int p)
{
	return state->exists[t] ? state->members[t][p] : MEMBER_NONE;
}

static unsigned level_in(const struct policy *policy, int t, int p)
{
	struct key_list keys =
		key_list_of(policy->settings->partitions,
			    &(struct partition_port){ p + 1, NODE_CA, "", false, false });
	unsigned membership = key_list_membership(&keys, t + 1);

	key_list_clear(&keys);
	return membership;
}

static void edit(struct state *state, struct rng *rng)
{
	unsigned t = rng_below(rng, TENANTS);

	if (rng_below(rng, 6))
		state->members[t][rng_below(rng, PORTS)] = rng_below(rng, MEMBER_BOTH);
	else
		state->exists[t] = !state->exists[t];
}

TEST_LOOP(a_merge_is_the_same_either_way_and_gives_back_nothing, 200)
{
	static const struct policy_author merger = { .run = "merger" };
	struct state base = { .exists = { true, true, true } }, sides[2];
	struct policy *first, *histories[2], *merged[2];
	struct rng rng = { _i };
	struct error err;

	for (int i = 0; i < TENANTS * PORTS; i++)
		edit(&base, &rng);
	first = act(NULL, &base, "first", &rng);
	for (int side = 0; side < 2; side++) {
		sides[side] = base;
		histories[side] = policy_hold(first);
		for (unsigned left = 1 + rng_below(&rng, 4); left; left--) {
			edit(&sides[side], &rng);
			histories[side] =
				act(histories[side], &sides[side], side ? "b" : "a", &rng);
		}
	}
	for (int side = 0; side < 2; side++) {
		merged[side] = policy_merge(histories[side], histories[!side], &merger, &err);
		ck_assert(merged[side] && policy_includes(merged[side], histories[0]) &&
			  policy_includes(merged[side], histories[1]));
	}
	ck_assert_str_eq(merged[0]->text, merged[1]->text);
	for (int t = 0; t < TENANTS; t++) {
		for (int p = 0; p < PORTS; p++) {
			unsigned a = level(&sides[0], t, p), b = level(&sides[1], t, p),
				 result = level_in(merged[0], t, p);

			ck_assert(result == a || result == b);
			if (MIN(a, b) < level(&base, t, p))
				ck_assert_uint_eq(result, MIN(a, b));
		}
	}
	for (int side = 0; side < 2; side++) {
		policy_release(histories[side]);
		policy_release(merged[side]);
	}
	policy_release(first);
}
