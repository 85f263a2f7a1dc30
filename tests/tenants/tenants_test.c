/* What a reply about a tenant promises, among silent ports, failovers and splits. */
#include <infiniband/umad_types.h>
#include <string.h>

#include "sm/api/http/gate.h"
#include "sm/api/http/rest.h"
#include "sm/ha/replication/difference.h"
#include "sm/ports/pkey_layout.h"
#include "tests/tenants/asking.h"
#include "util/alloc.h"
#include "util/rng.h"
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

/* In the later cases, the host or its switch has been silent since before the master started. */
TEST_LOOP(a_revocation_that_cannot_be_enforced_is_no_success, 3 * 3)
{
	static const enum tenant_action actions[] = { TENANT_REMOVE, TENANT_REPLACE,
						      TENANT_DELETE };
	struct node *silent;

	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT);
	silent = rig_node(rig, _i % 3 == 1 ? "h9" : "leaf2");
	tenant_add(master, 1, GUID("h1"));
	tenant_add(master, 1, GUID("h9"));
	rig_settle(rig);
	sim_silence(silent, true);
	if (_i % 3) {
		daemon_stop(master);
		daemon_start(master, NULL);
		rig_run(rig, 20 * NS_PER_SEC);
	}
	for (int try = 0; try < 2; try++) {
		ck_assert_int_eq(
			carry_out(master, request_for(actions[_i / 3], 1,
						      _i / 3 ? GUID("h1") : GUID("h9"), false)),
			TENANT_UNAVAILABLE);
		ck_assert_msg(strstr(last_outcome(), "may still use"), "%s", last_outcome());
	}
	sim_silence(silent, false);
	rig_run_until(rig, !talk("h9", "h1"));
	rig_converge(rig);
	tenant_remove(master, 1, GUID("h9"));
	end();
}

/* A request of OpenStack's, or of weft partitions if it has a name. */
struct call {
	enum tenant_action action;
	uint16_t pkey;
	const char *id, *network, *host, *name;
};

static enum tenant_refusal make_call(const struct call *call)
{
	struct tenant_request *request =
		request_for(call->action, call->pkey, call->host ? GUID(call->host) : 0, true);

	request->follows_members = false;
	text_format(request->id, sizeof(request->id), "%s", call->id ? call->id : "");
	text_format(request->network, sizeof(request->network), "%s",
		    call->network ? call->network : "");
	if (call->name)
		tenant_request_set_name(request, call->name);
	return carry_out(master, request);
}

/* Each takes h9 out of the tenant 1, and a second try cannot tell so from what it names. */
static const struct call revocations[] = {
	{ TENANT_DELETE_NETWORK, .id = "one" },
	{ TENANT_PUT_PORT, .id = "p", .network = "one", .host = "h3" },
	{ TENANT_PUT_PORT, .id = "p", .network = "two", .host = "h9" },
	{ TENANT_PUT_PORT, .id = "p" },
	{ TENANT_DELETE_PORT, .id = "p" },
	{ TENANT_DELETE, .name = "blue sky" },
	{ TENANT_DELETE, .pkey = 1 },
};

TEST_LOOP(a_second_try_waits_for_the_switch_as_the_first_has, ARRAY_SIZE(revocations))
{
	static const struct call before[] = {
		{ TENANT_CREATE, 1, .name = "blue sky" },
		{ TENANT_PUT_NETWORK, 1, .id = "one" },
		{ TENANT_PUT_NETWORK, 2, .id = "two" },
		{ TENANT_PUT_PORT, .id = "p", .network = "one", .host = "h9" },
	}, unrelated = { TENANT_PUT_PORT, .id = "q", .network = "two", .host = "h2" };
	const struct call *call = &revocations[_i];

	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT);
	for (size_t i = 0; i < ARRAY_SIZE(before); i++)
		ck_assert_msg(!make_call(&before[i]), "%s", last_outcome());
	rig_settle(rig);
	sim_silence(rig_node(rig, "h9"), true);
	/* The last try goes to a master that has only the policy to go by. */
	for (int try = 0; try < 4; try++) {
		if (try % 3 == 0) {
			daemon_stop(master);
			daemon_start(master, NULL);
			rig_run(rig, 20 * NS_PER_SEC);
		}
		/* Another removal of that member must not make it forget the first. */
		if (try == 2)
			ck_assert(carry_out(master,
					    request_for(TENANT_REMOVE, 1, GUID("h9"), false)));
		ck_assert_int_eq(make_call(call), TENANT_UNAVAILABLE);
		assert_contains(last_outcome(), "may still use");
	}
	for (int try = 0; try < 2; try++)
		ck_assert_msg(!make_call(&unrelated), "%s", last_outcome());
	sim_silence(rig_node(rig, "h9"), false);
	rig_run_until(rig, !switch_has("h9", 0x8001));
	rig_converge(rig);
	ck_assert_int_eq(make_call(call),
			 call->action == TENANT_DELETE ? TENANT_MISSING : TENANT_ACCEPTED);
	end();
}

/* So many members leave with h9 that the note of its removal is dropped at once. */
TEST(a_second_try_of_a_large_removal_waits_too)
{
	struct tenant_request *many = request_for(TENANT_ADD, 1, 0, false);

	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT);
	tenant_add(master, 1, GUID("h9"));
	free(many->members);
	tenant_request_reserve(many, 1100);
	for (; many->num_members < 1100; many->num_members++)
		many->members[many->num_members] =
			(struct tenant_member){ UINT64_MAX - many->num_members, MEMBER_FULL };
	ck_assert(!carry_out(master, many));
	rig_settle(rig);
	sim_silence(rig_node(rig, "leaf2"), true);
	for (int try = 0; try < 2; try++)
		ck_assert_int_eq(carry_out(master, request_for(TENANT_REPLACE, 1, 0, false)),
				 TENANT_UNAVAILABLE);
	end();
}

TEST(a_grant_that_is_withheld_from_a_port_that_answers_is_no_success)
{
	uint16_t pkey = 2;

	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT);
	tenant_add(master, 1, GUID("h9"));
	sim_silence(rig_node(rig, "leaf2"), true);
	sim_silence(rig_node(rig, "h9"), true);
	ck_assert(carry_out(master, request_for(TENANT_REMOVE, 1, GUID("h9"), false)));
	ck_assert(carry_out(master, request_for(TENANT_ADD, 1, GUID("h1"), false)));
	assert_contains(last_outcome(), "a former member");
	sim_silence(rig_node(rig, "leaf2"), false);
	sim_silence(rig_node(rig, "h9"), false);
	rig_converge(rig);
	tenant_add(master, 1, GUID("h1"));
	tenant_add(master, 1, GUID("h2"));
	while (!carry_out(master, request_for(TENANT_ADD, pkey, GUID("h1"), false)))
		ck_assert(switch_has("h1", PKEY_FULL_MEMBER | pkey++));
	assert_contains(last_outcome(), "is full");
	ck_assert(talk("h1", "h2"));
	end();
}

TEST(a_change_of_one_member_is_replicated_in_a_few_smps)
{
	uint64_t reads;

	begin_pair();
	for (uint64_t guid = 1; guid <= 300; guid++)
		tenant_add(master, 1 + guid % 10, guid * 0x10001);
	reads = sim_sent(standby->port, UMAD_METHOD_GET);
	tenant_remove(master, 1, 50 * 0x10001);
	ck_assert_uint_eq(keeper_latest(standby->sm->keeper)->id,
			  keeper_latest(master->sm->keeper)->id);
	ck_assert_uint_lt(sim_sent(standby->port, UMAD_METHOD_GET) - reads, 40);
	end();
}

TEST(a_difference_gives_the_text_back_and_a_damaged_one_stays_in_bounds)
{
	struct rng rng = { 1 };
	struct packer out = { 0 };
	uint8_t base[4000], text[3900], made[sizeof(text)];

	for (size_t i = 0; i < sizeof(base); i++)
		base[i] = rng_below(&rng, 256);
	memcpy(text, base + 2100, 1900);
	memcpy(text + 1900, base, 2000);
	text[0]++;
	text[1000]++;
	text[sizeof(text) - 1]++;
	ck_assert(difference_make(base, sizeof(base), text, sizeof(text), &out) && out.size < 100);
	for (size_t size = 0; size <= out.size; size++)
		ck_assert(difference_apply(base, sizeof(base),
					   (struct unpacker){ .at = out.data, .left = size }, made,
					   sizeof(made)) == (size == out.size));
	ck_assert_mem_eq(made, text, sizeof(text));
	/* The first step's count, and the offset and the size that follow its one byte. */
	for (const char *at = "\4\11\15"; *at; out.data[(int)*at++] = 0) {
		out.data[(int)*at] = 1;
		ck_assert(!difference_apply(base, sizeof(base),
					    (struct unpacker){ .at = out.data, .left = out.size },
					    made, sizeof(made)));
	}
	free(out.data);
}

TEST(a_reload_can_be_reverted_after_many_changes_of_tenants)
{
	char request[80];

	site_begin(SMALL_TREE, NULL, LIMITED_DEFAULT);
	for (uint64_t guid = 1; guid <= 300; guid++) {
		tenant_add(master, 1, guid);
		if (guid != 150)
			continue;
		snprintf(request, sizeof(request),
			 "{\"command\":\"revert\",\"generation\":%" PRIu64 "}",
			 keeper_latest(master->sm->keeper)->generation);
		site_change("partitions.conf", LIMITED_DEFAULT "wrong=9: @h1=full;\n");
	}
	assert_keys("h1", "7fff 8009");
	assert_contains(ask_text(master, "policy"), "a reload");
	ask_json(master, request);
	rig_converge(rig);
	assert_keys("h1", "7fff");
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
static struct policy *after(const struct policy *base, const char *run, int64_t time_ms,
			    const char *steps)
{
	struct policy_author author = { .rank = RANK_ACT, .time_ms = time_ms };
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
	int64_t one_ms, other_ms;
} merges[] = {
	{ "+1a", "+1b", "+1c", "1a1b1c", 1, 1 },
	{ "+1a +1b", "-1a", "+1c", "1b1c", 1, 1 },
	{ "+1a +1b +1c", "-1a", "-1b", "1c", 1, 1 },
	{ "+2z", "+1a", "+1b", "1a1b2z", 1, 1 },
	{ "+1a", "-1a", "+1b", "1b", 1, 1 },
	/* The key has gone to another customer meanwhile. */
	{ "+1a", "-1a +1x", "+1b", "1x", 1, 1 },
	/* One side is told to remove what only the other has been given. */
	{ "+1a", "-1b", "+1b +1c", "1a1c", 1, 1 },
	{ "+1a +2z", "x1.", "+1b", "2z", 1, 1 },
	{ "+2z", "x1.", "+1b", "2z", 1, 1 },
	/* A master has died with a request that nobody has heard of, and the client goes on. */
	{ "+1a", "+1b", "+1b -1b", "1a", 1, 2 },
	{ "+1a +1b", "-1b", "-1b +1b", "1a1b", 1, 2 },
	{ "+1a", "-1b", "+1b", "1a1b", 1, 2 },
	{ "+1a", "x1.", "+1b", "1b", 1, 2 },
	{ "+1a", "-1a +1x", "+1x -1a +1b", "1b1x", 1, 2 },
};

TEST_LOOP(a_merge_keeps_both_sides_grants_and_withdrawals, 2 * ARRAY_SIZE(merges))
{
	struct policy_author author = { .run = "first" };
	struct policy *first, *common, *sides[2], *merged;
	json_t *nothing = json_object();
	struct line members = { "" };
	struct error err;

	first = policy_derive(NULL, nothing, &author, &err);
	common = after(first, "first", 0, merges[_i / 2].common);
	sides[0] =
		after(common, _i % 2 ? "one" : "other", merges[_i / 2].one_ms, merges[_i / 2].one);
	sides[1] = after(common, _i % 2 ? "other" : "one", merges[_i / 2].other_ms,
			 merges[_i / 2].other);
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

TEST(a_withdrawal_counts_after_its_note_is_forgotten)
{
	struct policy_author author = { .run = "first" };
	struct policy *policies[6];
	struct tenant_request *flood = request_for(TENANT_REMOVE, 2, 0, false);
	json_t *patch = json_object(), *members;
	struct error err;

	policies[0] = policy_derive(NULL, patch, &author, &err);
	policies[1] = after(policies[0], "first", 0, "+1a");
	policies[2] = after(policies[1], "dead", 1, "+1b");
	policies[3] = after(policies[1], "heir", 2, "+1b -1b");
	free(flood->members);
	tenant_request_reserve(flood, 2000);
	for (; flood->num_members < 2000; flood->num_members++)
		flood->members[flood->num_members].guid = 1000 + flood->num_members;
	author.time_ms = 3;
	json_decref(patch);
	patch = tenants_edit(policies[3], &author, &flood, 1);
	ck_assert(!json_object_get(
		json_object_get(json_object_get(patch, POLICY_TENANTS), "withdrawn"),
		tenant_key_of_member(1, 'b').text));
	policies[4] = policy_derive(policies[3], patch, &author, &err);
	policies[5] = policy_merge(policies[2], policies[4], &author, &err);
	members = json_object_get(tenants_find(policies[5]->settings->tenants, 1), "members");
	ck_assert(json_object_size(members) == 1 &&
		  json_object_get(members, tenant_key_of_guid('a').text));
	for (size_t i = 0; i < ARRAY_SIZE(policies); i++)
		policy_release(policies[i]);
	tenant_request_free(flood);
	json_decref(patch);
}

static uint16_t default_key_of(const struct policy *policy, uint64_t guid)
{
	struct key_list list =
		key_list_of(policy->settings->partitions,
			    &(struct partition_port){ guid, NODE_CA, "", false, false });
	uint16_t key = list.keys[0];

	key_list_clear(&list);
	return key;
}

/* The other master has left them as they were in the first case, and not in the second. */
TEST_LOOP(tenants_stay_apart_after_another_kind_of_master, 2)
{
	struct policy_author author = { .run = "first" };
	char *text = xasprintf("Default=0x7fff: 0x61=%s, 0x63=full; one=1: 0x61=full;",
			       _i ? "full" : "limited");
	json_t *nothing = json_object(),
	       *found = json_pack("{s:{s:s, s:b}}", "partitions", "file", text, "found", true);
	struct policy *policies[4];
	struct partitions *listed;
	struct error err;

	policies[0] = policy_derive(NULL, nothing, &author, &err);
	policies[1] = after(policies[0], "first", 0, "+1a +2b");
	policies[2] = policy_derive(policies[1], found, &author, &err);
	listed = tenants_join_found(policies[2]->settings->partitions,
				    policies[2]->settings->tenants);
	ck_assert(partitions_find(listed, 2) && partitions_list_guid(listed, 'b'));
	policies[3] = after(policies[2], "first", 0, "+2c");
	ck_assert_int_eq(default_key_of(policies[3], 'c'), _i ? 0xffff : 0x7fff);
	ck_assert(tenants_share_default(policies[3]->settings->partitions) == _i);
	for (size_t i = 0; i < ARRAY_SIZE(policies); i++)
		policy_release(policies[i]);
	partitions_free(listed);
	json_decref(nothing);
	json_decref(found);
	free(text);
}

TEST_LOOP(a_token_in_clear_or_a_short_one_is_taken_only_on_loopback, 8)
{
	struct http_token token = { .name = "k8s", .is_short = _i & 4 };
	int status = _i & 1 || _i == 2 ? 0 : _i & 2 ? 401 : 403;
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
	ck_assert_int_eq(http_gate_admit(&gate, &access, &head, 1, &caller, &why), status);
	ck_assert(caller.may_write == !status);
	http_gate_clear(&gate);
}

TEST(a_higher_rate_limit_holds_at_once)
{
	struct http_token token = { .name = "k8s" };
	struct http_access access = {
		.tokens = &token, .num_tokens = 1, .has_api = true, .rate_limit = 1
	};
	struct http_head head = { "GET", "/ufmRest/resources/pkeys", "sm", "Bearer secret",
				  .is_encrypted = true };
	struct http_gate gate = { 0 };
	struct http_caller caller;
	struct error why;

	digest_of("secret", strlen("secret"), token.digest);
	ck_assert_int_eq(http_gate_admit(&gate, &access, &head, 1, &caller, &why), 0);
	ck_assert_int_eq(http_gate_admit(&gate, &access, &head, 1, &caller, &why), 429);
	access.rate_limit = 100;
	ck_assert_int_eq(http_gate_admit(&gate, &access, &head, 1, &caller, &why), 0);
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
