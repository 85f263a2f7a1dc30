/* Writes a capture as one JSON object a line, so that no reader needs the whole file at once. */
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <string.h>

#include "fabric/capture.h"
#include "util/alloc.h"
#include "util/json.h"

struct writer {
	FILE *out;
	struct sha256_ctx sum;
};

static json_t *json_hex(const uint8_t *bytes, size_t size)
{
	char *digits = xmalloc(2 * size + 1);
	json_t *text;

	if (size)
		base16_encode_update(digits, size, bytes);
	text = json_stringn_nocheck(digits, 2 * size);
	free(digits);
	return text;
}

static int put_text(const char *text, size_t size, void *arg)
{
	struct writer *writer = arg;

	sha256_update(&writer->sum, size, (const uint8_t *)text);
	fwrite(text, 1, size, writer->out);
	return 0;
}

static void put_line(struct writer *writer, json_t *line)
{
	json_dump_callback(line, put_text, writer, JSON_COMPACT);
	put_text("\n", 1, writer);
	json_decref(line);
}

static json_t *node_json(const struct capture_node *node)
{
	json_t *cables = json_array(), *answers = json_array();

	for (size_t i = 0; i < node->num_cables; i++)
		json_array_append_new(cables, json_pack("[i I i]", node->cables[i].port,
							(json_int_t)node->cables[i].peer,
							node->cables[i].peer_port));
	for_each_answer(answer, node)
		json_array_append_new(answers,
				      json_pack("[i i i I i i I o]", answer->key.agent,
						answer->key.attribute, answer->key.port,
						(json_int_t)answer->key.modifier, answer->count,
						answer->status, (json_int_t)answer->time_us,
						json_hex(answer->data, answer->size)));
	return json_pack("{s:o, s:o, s:i, s:i, s:o, s:o}", "node", json_guid(node->guid),
			 "description", json_line(node->description), "type", node->type, "ports",
			 node->num_ports, "cables", cables, "answers", answers);
}

static json_t *query_json(const struct capture_query *query)
{
	size_t asked = sizeof(query->asked);

	while (asked && !query->asked[asked - 1])
		asked--;
	return json_pack("{s:i, s:o, s:o, s:i, s:I, s:I, s:o}", "sa", query->attribute, "mask",
			 json_guid(query->mask), "asked", json_hex(query->asked, asked), "status",
			 query->status, "us", (json_int_t)query->time_us, "stride",
			 (json_int_t)query->stride, "records",
			 json_hex(query->records, query->count * query->stride));
}

void capture_write(FILE *out, const struct capture *capture)
{
	struct writer writer = { .out = out };
	uint8_t sum[SHA256_DIGEST_SIZE];

	sha256_init(&writer.sum);
	put_line(&writer,
		 json_pack("{s:s, s:i, s:s, s:I, s:b, s:[I i]}", "format", "weft-capture",
			   "version", CAPTURE_VERSION, "weft", PACKAGE_VERSION, "taken",
			   (json_int_t)capture->taken_s, "anonymised", capture->is_anonymised,
			   "origin", (json_int_t)capture->origin, capture->origin_port));
	for (size_t i = 0; i < capture->num_nodes; i++)
		put_line(&writer, node_json(&capture->nodes[i]));
	for (size_t i = 0; i < capture->num_queries; i++)
		put_line(&writer, query_json(&capture->queries[i]));
	sha256_digest(&writer.sum, sizeof(sum), sum);
	put_line(&writer, json_pack("{s:o}", "sha256", json_hex(sum, sizeof(sum))));
}
