/* What a reply about a tenant promises, among silent ports, failovers and splits. */
#include <string.h>

#include "sm/api/http/gate.h"
#include "sm/api/http/rest.h"
#include "tests/tenants/asking.h"
#include "util/alloc.h"
#include "util/work.h"

#define GUID(name) (port_of(name)->guid)

static struct daemon *standby;

static void begin_pair(void)
{
	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT);
	standby = rig_start(rig, "h5", "");
	rig_run_until(rig, is_warm(standby));
	rig_settle(rig);
}

static bool switch_has(const char *name, uint16_t key)
{
	for (unsigned i = 0; i < 32; i++)
		if (sim_pkey(port_of(name)->peer, i) == key)
			return true;
	return false;
}

TEST(one_member_costs_two_sets_and_no_whole_pass)
{
	uint64_t sets, passes;

	begin_pair();
	tenant_add(master, 1, GUID("h1"));
	tenant_add(master, 1, GUID("h2"));
	rig_run(rig, 30 * NS_PER_SEC); /* the first tenant changes the default partition for all */
	for (int removes = 0; removes < 2; removes++) {
		sets = rig_sets(rig, 0);
		passes = whole_passes;
		ck_assert(!carry_out(master, request_for(removes ? TENANT_REMOVE : TENANT_ADD, 1,
							 GUID("h9"), true)));
		assert_keys("h9", removes ? "7fff" : "8001 7fff");
		ck_assert(switch_has("h9", 0x8001) == !removes);
		rig_run(rig, 50 * NS_PER_MS);
		ck_assert_int_eq(rig_sets(rig, 0) - sets, 2);
		ck_assert_int_eq(whole_passes - passes, 0);
	}
	end();
}

TEST(a_silent_member_is_pending_and_is_shut_out_at_its_switch)
{
	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT);
	tenant_add(master, 1, GUID("h1"));
	tenant_add(master, 1, GUID("h9"));
	sim_silence(rig_node(rig, "h9"), true);
	sim_silence(rig_node(rig, "h10"), true);
	tenant_add(master, 1, GUID("h10"));
	ck_assert(!strstr(last_outcome(), "\"pending\":[]"));
	tenant_remove(master, 1, GUID("h9"));
	assert_keys("h9", "7fff 8001");
	ck_assert(!talk("h9", "h1") && !talk("h1", "h9"));
	sim_silence(rig_node(rig, "h9"), false);
	sim_silence(rig_node(rig, "h10"), false);
	rig_run_until(rig, talk("h10", "h1"));
	rig_converge(rig);
	assert_keys("h9", "7fff");
	end();
}

/* In the second case, it has been silent since before the master started. */
TEST_LOOP(a_revocation_that_cannot_be_enforced_is_no_success, 2)
{
	struct node *silent;

	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT);
	silent = rig_node(rig, _i ? "h9" : "leaf2");
	tenant_add(master, 1, GUID("h1"));
	tenant_add(master, 1, GUID("h9"));
	rig_settle(rig);
	sim_silence(silent, true);
	if (_i) {
		daemon_stop(master);
		daemon_start(master, NULL);
		rig_run(rig, 20 * NS_PER_SEC);
	}
	for (int try = 0; try < 2; try++) {
		ck_assert_int_eq(
			carry_out(master, request_for(TENANT_REMOVE, 1, GUID("h9"), false)),
			TENANT_UNAVAILABLE);
		ck_assert_msg(strstr(last_outcome(), "may still use"), "%s", last_outcome());
	}
	sim_silence(silent, false);
	rig_run_until(rig, !talk("h9", "h1"));
	rig_converge(rig);
	tenant_remove(master, 1, GUID("h9"));
	end();
}

TEST_LOOP(what_is_acknowledged_outlives_a_kill, 2)
{
	begin_pair();
	tenant_add(master, 1, GUID("h1"));
	tenant_add(master, 1, GUID("h9"));
	tenant_add(master, 1, GUID("h10"));
	tenant_remove(master, 1, GUID("h10"));
	ck_assert_int_eq(carry_out(standby, request_for(TENANT_ADD, 1, GUID("h3"), false)),
			 TENANT_UNAVAILABLE);
	ck_assert(strstr(last_outcome(), "\"master\":\"h0\""));
	daemon_kill(master);
	if (_i) {
		daemon_kill(standby);
		daemon_start(standby, NULL);
	}
	sim_reboot(rig_node(rig, "h9"), NS_PER_MS);
	await_master(standby);
	ck_assert(talk("h9", "h1") && !talk("h10", "h1"));
	end();
}

TEST(without_a_file_only_tenants_lose_each_other)
{
	site_begin(SMALL_TREE, NULL, NULL);
	tenant_add(master, 1, GUID("h1"));
	tenant_add(master, 1, GUID("h9"));
	tenant_add(master, 2, GUID("h2"));
	ck_assert(talk("h1", "h9") && talk("h1", "h7") && talk("h7", "h8") && !talk("h1", "h2"));
	ck_assert(port_of("h1")->peer->info.enforce_inbound);
	tenant_remove(master, 2, GUID("h2"));
	ck_assert(!carry_out(master, request_for(TENANT_DELETE, 1, 0, false)));
	daemon_stop(master);
	daemon_start(master, NULL);
	rig_converge(rig);
	assert_keys("h1", "ffff");
	assert_keys("h2", "ffff");
	end();
}

/* As after a takeover from UFM, whose controller goes on with the partitions that it made there. */
TEST(a_partition_that_was_found_becomes_a_tenant)
{
	site_begin(SMALL_TREE, NULL,
		   LIMITED_DEFAULT "a=1, ipoib: @h1=full, @h2=full, @h3=limited;\n"
				   "b=2, ipoib: @h8=full, @h9=full;\n");
	daemon_kill(master);
	master = rig_start(rig, "h5", "");
	rig_converge(rig);
	ck_assert(master->sm->core->policy->partitions->is_found);
	tenant_remove(master, 1, GUID("h2"));
	ck_assert(!talk("h1", "h2") && talk("h1", "h3") && talk("h8", "h9") && !talk("h7", "h8"));
	assert_keys("h3", "7fff 1");
	tenant_add(master, 2, GUID("h10"));
	ck_assert(talk("h10", "h8"));
	ck_assert(!carry_out(master, request_for(TENANT_DELETE, 2, 0, false)));
	rig_converge(rig);
	ck_assert(!talk("h8", "h9") && talk("h1", "h3"));
	end();
}

TEST(a_tenants_new_sl_disturbs_no_other_host)
{
	struct tenant_request *request = request_for(TENANT_CHANGE, 1, 0, false);
	unsigned member, other;

	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT);
	tenant_add(master, 1, GUID("h1"));
	tenant_add(master, 1, GUID("h9"));
	member = sim_reregistrations(port_of("h1"));
	other = sim_reregistrations(port_of("h2"));
	request->sl = 3;
	ck_assert(!carry_out(master, request));
	rig_converge(rig);
	ck_assert_int_eq(path_between("h1", "h9").sl, 3);
	ck_assert_int_eq(sim_reregistrations(port_of("h1")), member + 1);
	ck_assert_int_eq(sim_reregistrations(port_of("h2")), other);
	end();
}

/* Steps are separated by spaces: + adds, - removes, and x deletes. Then come a key and a GUID. */
static struct policy *after(const struct policy *base, const char *run, const char *steps)
{
	struct policy_author author = { .rank = RANK_ACT };
	struct policy *policy = policy_hold(base), *next;
	struct error err;

	snprintf(author.run, sizeof(author.run), "%s", run);
	for (; *steps; steps += 3 + (steps[3] == ' ')) {
		struct tenant_request *request =
			request_for(*steps == '+' ? TENANT_ADD :
				    *steps == '-' ? TENANT_REMOVE :
						    TENANT_DELETE,
				    steps[1] - '0', steps[2] == '.' ? 0 : steps[2], false);
		json_t *patch = tenants_edit(policy, &author, &request, 1);

		ck_assert_msg(!request->refusal, "%s", request->why.text);
		next = policy_derive(policy, patch, &author, &err);
		ck_assert_msg(next, "%s", err.text);
		policy_release(policy);
		policy = next;
		tenant_request_free(request);
		json_decref(patch);
	}
	return policy;
}

static const struct {
	const char *common, *one, *other, *merged;
} merges[] = {
	{ "+1a", "+1b", "+1c", "1a1b1c" },
	{ "+1a +1b", "-1a", "+1c", "1b1c" },
	{ "+1a +1b +1c", "-1a", "-1b", "1c" },
	{ "+2z", "+1a", "+1b", "1a1b2z" },
	{ "+1a", "-1a", "+1b", "1b" },
	/* The key has gone to another customer meanwhile. */
	{ "+1a", "-1a +1x", "+1b", "1x" },
	/* One side is told to remove what only the other has been given. */
	{ "+1a", "-1b", "+1b +1c", "1a1c" },
	{ "+1a +2z", "x1.", "+1b", "2z" },
	{ "+2z", "x1.", "+1b", "2z" },
};

TEST_LOOP(a_merge_keeps_both_sides_grants_and_withdrawals, 2 * ARRAY_SIZE(merges))
{
	struct policy_author author = { .run = "first" };
	struct policy *first, *common, *sides[2], *merged;
	json_t *nothing = json_object();
	struct line members = { "" };
	struct error err;

	first = policy_derive(NULL, nothing, &author, &err);
	common = after(first, "first", merges[_i / 2].common);
	sides[0] = after(common, _i % 2 ? "one" : "other", merges[_i / 2].one);
	sides[1] = after(common, _i % 2 ? "other" : "one", merges[_i / 2].other);
	merged = policy_merge(sides[0], sides[1], &author, &err);
	for (uint16_t pkey = 1; pkey <= 2; pkey++)
		for (int guid = 'a'; guid <= 'z'; guid++)
			if (json_object_get(
				    json_object_get(tenants_find(merged->settings->tenants, pkey),
						    "members"),
				    tenant_key_of_guid(guid).text))
				line_format(&members, "%s%u%c", members.text, pkey, guid);
	ck_assert_str_eq(members.text, merges[_i / 2].merged);
	policy_release(merged);
	policy_release(sides[0]);
	policy_release(sides[1]);
	policy_release(common);
	policy_release(first);
	json_decref(nothing);
}

TEST_LOOP(a_token_is_taken_in_clear_only_on_loopback, 4)
{
	struct http_token token = { .name = "k8s" };
	struct http_access access = {
		.tokens = &token, .num_tokens = 1, .has_api = true, .rate_limit = 10
	};
	struct http_head head = {
		"POST",		 "/ufmRest/resources/pkeys", "sm",
		"Bearer secret", .is_from_loopback = _i & 1, .is_encrypted = _i & 2
	};
	struct http_gate gate = { 0 };
	struct http_caller caller;
	struct error why;

	digest_of("secret", strlen("secret"), token.digest);
	ck_assert_int_eq(http_gate_admit(&gate, &access, &head, 1, &caller, &why), _i ? 0 : 403);
	ck_assert(caller.may_write == !!_i);
	http_gate_clear(&gate);
}

TEST(the_openapi_file_has_every_route_and_no_other)
{
	char *path = xasprintf("%s/docs/openapi.json", getenv("top_srcdir"));
	json_t *api = json_load_file(path, JSON_REJECT_DUPLICATES, NULL), *methods;
	size_t count = 0;
	const char *key;

	json_object_foreach(json_object_get(api, "paths"), key, methods)
		count += json_object_size(methods);
	for (const struct rest_route *route = rest_routes; route->method; route++, count--) {
		char method[8] = "";

		for (size_t i = 0; route->method[i]; i++)
			method[i] = (char)(route->method[i] | 0x20);
		methods = json_object_get(json_object_get(api, "paths"), route->path);
		ck_assert_msg(json_object_get(methods, method), "%s %s", route->method,
			      route->path);
	}
	ck_assert_int_eq(count, 0);
	json_decref(api);
	free(path);
}
