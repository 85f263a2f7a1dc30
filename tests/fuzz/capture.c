/* The target for captures, which are then written again and replayed. */
#include <nettle/base16.h>
#include <nettle/sha2.h>

#include "sim/model/replay.h"
#include "tests/fuzz/fuzz.h"
#include "util/loop_virtual.h"

static struct capture *read_capture(const void *data, size_t size, struct error *err)
{
	FILE *in = fmemopen((void *)data, size, "r");
	struct capture *capture;

	ck_assert_ptr_nonnull(in);
	capture = capture_read(in, "input", err);
	fclose(in);
	return capture;
}

/* No fuzzer finds a checksum, so an input that lacks its last line is given one. */
static struct capture *read_sealed(const uint8_t *data, size_t size, struct error *err)
{
	char digits[2 * SHA256_DIGEST_SIZE + 1] = "", *text;
	uint8_t sum[SHA256_DIGEST_SIZE];
	struct capture *capture;
	struct sha256_ctx hash;
	size_t length;
	FILE *out = open_memstream(&text, &length);

	sha256_init(&hash);
	sha256_update(&hash, size, data);
	sha256_digest(&hash, sizeof(sum), sum);
	base16_encode_update(digits, sizeof(sum), sum);
	fwrite(data, 1, size, out);
	fprintf(out, "{\"sha256\":\"%s\"}\n", digits);
	fclose(out);
	capture = read_capture(text, length, err);
	free(text);
	return capture;
}

static void check_round_trip(const struct capture *capture)
{
	struct capture *again;
	struct error err;
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	capture_write(out, capture);
	fclose(out);
	again = read_capture(text, size, &err);
	ck_assert_msg(again, "%s", err.text);
	ck_assert_uint_eq(again->num_nodes, capture->num_nodes);
	ck_assert_uint_eq(again->num_queries, capture->num_queries);
	for (size_t i = 0; i < capture->num_nodes; i++)
		ck_assert_uint_eq(again->nodes[i].num_answers, capture->nodes[i].num_answers);
	capture_free(again);
	free(text);
}

/* Hosts ask the stand-in's SA, the judge walks the tables, and every device reboots. */
static void check_replay(const struct capture *capture)
{
	struct loop *loop = loop_virtual_create();
	struct sim *sim = sim_create(replay_fabric(capture), loop, 1);
	struct error err;

	sim_replay(sim, capture);
	for_each_node(node, sim_fabric(sim)) {
		assert_printable(node->name);
		if (node->type == NODE_CA)
			sim_start_host(&node->ports[1], false);
	}
	loop_virtual_advance(loop, 2 * NS_PER_SEC);
	sim_check(sim_fabric(sim)->sm_port, &err);
	for_each_node(node, sim_fabric(sim))
		sim_reboot(node, NS_PER_MS);
	loop_virtual_advance(loop, NS_PER_SEC);
	sim_destroy(sim);
	loop_destroy(loop);
}

FUZZ_TARGET(capture)
{
	struct error err = { "" };
	struct capture *capture = read_capture(data, size, &err);

	if (!capture)
		capture = read_sealed(data, size, &err);
	if (!capture) {
		assert_contains(err.text, "input");
		return;
	}
	check_round_trip(capture);
	check_replay(capture);
	capture_free(capture);
}
