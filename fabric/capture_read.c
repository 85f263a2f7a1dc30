/* Reads a capture. It may come from a stranger, so every number is checked before it is used. */
#include <errno.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <string.h>

#include "fabric/capture.h"
#include "fabric/topology_read.h"
#include "util/alloc.h"
#include "util/json.h"

#define WIDEST_RECORD 4096

#define MIB(count) ((uint64_t)(count) << 20)

struct reader {
	struct capture *capture;
	struct sha256_ctx sum;
	struct guid_map guids, cabled; /* sets */
	size_t line, num_ports;
	char *text;	 /* of this line, with one LF for whatever ending it had */
	bool is_unended; /* the file ends within this line */
	size_t length, room;
	uint64_t size; /* of the file so far */
	json_int_t version;
	bool has_ended;
	const char *flaw; /* the first thing that is wrong with this line */
};

static void complain(struct reader *reader, const char *flaw)
{
	if (!reader->flaw)
		reader->flaw = flaw;
}

/* These two yield something harmless after a complaint, so that one check a line is enough. */
static json_int_t take_number(struct reader *reader, const json_t *value, json_int_t least,
			      json_int_t most)
{
	json_int_t number = json_integer_value(value);

	if (json_is_integer(value) && number >= least && number <= most)
		return number;
	complain(reader, "a number is missing or out of range");
	return least;
}

static size_t take_bytes(struct reader *reader, const json_t *value, uint8_t *bytes, size_t room)
{
	size_t digits = json_string_length(value), size = 0;
	struct base16_decode_ctx decoder;

	base16_decode_init(&decoder);
	if (json_is_string(value) && digits <= 2 * room &&
	    base16_decode_update(&decoder, &size, bytes, digits, json_string_value(value)) &&
	    2 * size == digits)
		return size;
	complain(reader, "data is missing, too long or not hexadecimal");
	return 0;
}

#define MEMBER(name, least, most)   take_number(reader, json_object_get(line, name), least, most)
#define ELEMENT(index, least, most) take_number(reader, json_array_get(row, index), least, most)

static void take_header(struct reader *reader, const json_t *line)
{
	const json_t *row = json_object_get(line, "origin");
	struct capture *capture = reader->capture;

	if (strcmp(json_text_of(line, "format"), "weft-capture") != 0) {
		complain(reader, "it is not the header of a capture");
		return;
	}
	reader->version = MEMBER("version", 1, INT64_MAX);
	capture->taken_s = json_number_of(line, "taken");
	capture->is_anonymised = json_flag_of(line, "anonymised");
	capture->origin = ELEMENT(0, 0, TOPOLOGY_MAX_NODES);
	capture->origin_port = ELEMENT(1, 0, NODE_MAX_PORTS);
}

static bool is_end_port_of(const struct capture_node *node, unsigned port)
{
	return node->type == NODE_SWITCH ? !port : port && port <= node->num_ports;
}

static void plug(struct reader *reader, size_t node, unsigned port)
{
	if (guid_map_get(&reader->cabled, node << 8 | port))
		complain(reader, "a port has two cables");
	guid_map_put(&reader->cabled, node << 8 | port, reader);
}

static void take_cable(struct reader *reader, struct capture_node *node, const json_t *row)
{
	struct capture_node *nodes = reader->capture->nodes;
	struct capture_cable *cable = &node->cables[node->num_cables++];

	cable->port = ELEMENT(0, 1, node->num_ports);
	cable->peer = ELEMENT(1, 0, node - nodes);
	cable->peer_port = ELEMENT(2, 1, nodes[cable->peer].num_ports);
	plug(reader, node - nodes, cable->port);
	if (&nodes[cable->peer] != node || cable->peer_port != cable->port)
		plug(reader, cable->peer, cable->peer_port);
}

static void take_answer(struct reader *reader, struct capture_node *node, const json_t *row)
{
	struct capture_answer *answer = &node->answers[node->num_answers++];
	uint8_t data[CAPTURE_DATA_SIZE];

	answer->key.agent = ELEMENT(0, 0, UINT8_MAX);
	answer->key.attribute = ELEMENT(1, 0, UINT16_MAX);
	answer->key.port = ELEMENT(2, 0, NODE_MAX_PORTS);
	answer->key.modifier = ELEMENT(3, 0, UINT32_MAX);
	answer->count = ELEMENT(
		4, 1, MIN(CAPTURE_LONGEST_RUN, (json_int_t)UINT32_MAX + 1 - answer->key.modifier));
	answer->status = (int32_t)ELEMENT(5, CAPTURE_NO_ANSWER, UINT16_MAX);
	answer->time_us = ELEMENT(6, 0, UINT32_MAX);
	capture_set_data(answer, data,
			 take_bytes(reader, json_array_get(row, 7), data, sizeof(data)));
	if (!is_end_port_of(node, answer->key.port))
		complain(reader, "an answer is from no end port of its node");
}

static void take_node(struct reader *reader, const json_t *line)
{
	const json_t *cables = json_object_get(line, "cables"), *row;
	const json_t *answers = json_object_get(line, "answers");
	struct capture *capture = reader->capture;
	struct capture_node *node;
	size_t i;

	capture->nodes = xgrow(capture->nodes, &capture->node_capacity, capture->num_nodes + 1,
			       sizeof(*node));
	node = memset(&capture->nodes[capture->num_nodes++], 0, sizeof(*node));
	node->type = MEMBER("type", NODE_CA, NODE_ROUTER);
	node->num_ports = MEMBER("ports", 1, NODE_MAX_PORTS);
	snprintf(node->description, sizeof(node->description), "%s",
		 json_text_of(line, "description"));
	if (!text_to_number(json_text_of(line, "node"), UINT64_MAX, &node->guid) || !node->guid ||
	    guid_map_get(&reader->guids, node->guid))
		complain(reader, "the node's GUID is invalid, or another node's");
	else
		guid_map_put(&reader->guids, node->guid, reader);
	reader->num_ports += node->num_ports;
	if (capture->num_nodes > TOPOLOGY_MAX_NODES || reader->num_ports > TOPOLOGY_MAX_PORTS)
		complain(reader, "there are over 100,000 nodes or 2,000,000 ports");
	if (!json_is_array(cables) || !json_is_array(answers))
		complain(reader, "the node's cables or answers are missing");
	node->cables = xcalloc(json_array_size(cables), sizeof(*node->cables));
	json_array_foreach(cables, i, row)
		take_cable(reader, node, row);
	node->capacity = json_array_size(answers);
	node->answers = xcalloc(node->capacity, sizeof(*node->answers));
	json_array_foreach(answers, i, row)
		take_answer(reader, node, row);
	capture_sort(node);
}

static void take_query(struct reader *reader, const json_t *line)
{
	const json_t *records = json_object_get(line, "records");
	size_t size = json_string_length(records) / 2;
	struct capture_query query = { .records = xmalloc(size + 1) };

	query.attribute = MEMBER("sa", 0, UINT16_MAX);
	query.status = (int32_t)MEMBER("status", CAPTURE_NO_ANSWER, UINT16_MAX);
	query.time_us = MEMBER("us", 0, UINT32_MAX);
	query.stride = MEMBER("stride", 0, WIDEST_RECORD);
	take_bytes(reader, json_object_get(line, "asked"), query.asked, sizeof(query.asked));
	size = take_bytes(reader, records, query.records, size);
	query.count = query.stride ? size / query.stride : 0;
	if (query.count * query.stride != size || query.stride % 8)
		complain(reader, "the records do not fit their stride");
	if (!text_to_number(json_text_of(line, "mask"), UINT64_MAX, &query.mask))
		complain(reader, "the component mask is invalid");
	capture_add_query(reader->capture, &query);
}

static void take_end(struct reader *reader, const json_t *line)
{
	uint8_t stated[SHA256_DIGEST_SIZE] = { 0 }, sum[SHA256_DIGEST_SIZE];
	const struct capture *capture = reader->capture;

	take_bytes(reader, json_object_get(line, "sha256"), stated, sizeof(stated));
	sha256_digest(&reader->sum, sizeof(sum), sum);
	if (memcmp(stated, sum, sizeof(sum)) != 0)
		complain(reader, "the checksum does not match the lines before it");
	if (capture->origin >= capture->num_nodes ||
	    !is_end_port_of(&capture->nodes[capture->origin], capture->origin_port))
		complain(reader, "the port from which it was taken is not in it");
	reader->has_ended = true;
}

/* Lines of other kinds are skipped, so that a later release may add some. */
static void take_line(struct reader *reader)
{
	json_t *line = json_loadb(reader->text, reader->length, 0, NULL);

	/* A line that was cut off is not damaged, and not whole either. */
	if (!line && reader->is_unended && !reader->has_ended)
		return;
	reader->line++;
	if (reader->has_ended)
		complain(reader, "something follows the checksum");
	else if (!json_is_object(line))
		complain(reader, "it is not a JSON object");
	else if (!reader->version)
		take_header(reader, line);
	else if (json_object_get(line, "node"))
		take_node(reader, line);
	else if (json_object_get(line, "sa"))
		take_query(reader, line);
	else if (json_object_get(line, "sha256"))
		take_end(reader, line);
	sha256_update(&reader->sum, reader->length, (const uint8_t *)reader->text);
	json_decref(line);
}

static bool is_too_large(const struct reader *reader)
{
	return reader->length > MIB(CAPTURE_LINE_MAX_MIB) || reader->size > MIB(CAPTURE_MAX_MIB);
}

static void append(struct reader *reader, char c)
{
	if (reader->length == reader->room)
		reader->text = xgrow(reader->text, &reader->room, reader->length + 1, 1);
	reader->text[reader->length++] = c;
}

/* A byte, with LF for CR and for CR LF. */
static int read_byte(struct reader *reader, FILE *in)
{
	int c = getc_unlocked(in);

	reader->size += c != EOF;
	if (c != '\r')
		return c;
	c = getc_unlocked(in);
	if (c != '\n')
		ungetc(c, in);
	return '\n';
}

/*
 * Returns whether there is a line to take. Line endings and blank lines are not part of the
 * checksum, since an editor or a transfer changes them. getline() would read a line of any length.
 */
static bool read_line(struct reader *reader, FILE *in)
{
	bool is_blank = true;
	int c = 0;

	reader->length = 0;
	while (!is_too_large(reader) && (c = read_byte(reader, in)) != EOF) {
		if (c == '\n' && !is_blank)
			break;
		if (c == '\n') {
			reader->line++;
			reader->length = 0;
			continue;
		}
		is_blank &= c == ' ' || c == '\t';
		append(reader, (char)c);
	}
	reader->is_unended = c == EOF;
	append(reader, '\n');
	return !is_blank && !is_too_large(reader);
}

static int judge(const struct reader *reader, FILE *in, const char *name, struct error *err)
{
	if (ferror(in))
		return error_set(err, "cannot read %s: %s", name, strerror(errno));
	if (reader->version > CAPTURE_VERSION)
		return error_set(
			err,
			"%s is a capture of version %lld, and this release reads up to version %d; use a newer Weft",
			name, (long long)reader->version, CAPTURE_VERSION);
	if (is_too_large(reader))
		return error_set(
			err,
			"%s is too large at line %zu: a capture may have %d MiB, and %d MiB in a line",
			name, reader->line + 1, CAPTURE_MAX_MIB, CAPTURE_LINE_MAX_MIB);
	if (reader->flaw)
		return error_set(err, "%s is damaged: line %zu: %s", name, reader->line,
				 reader->flaw);
	if (!reader->has_ended)
		return error_set(err, "%s is cut short after %zu whole line%s; copy it again", name,
				 reader->line, plural(reader->line));
	return 0;
}

struct capture *capture_read(FILE *in, const char *name, struct error *err)
{
	struct reader reader = { .capture = xcalloc(1, sizeof(struct capture)) };

	sha256_init(&reader.sum);
	while (!reader.flaw && reader.version <= CAPTURE_VERSION && read_line(&reader, in)) {
		take_line(&reader);
	}
	if (judge(&reader, in, name, err)) {
		capture_free(reader.capture);
		reader.capture = NULL;
	}
	free(reader.text);
	guid_map_clear(&reader.guids);
	guid_map_clear(&reader.cabled);
	return reader.capture;
}

bool capture_is_next(FILE *in)
{
	int c = getc(in);

	for (const char *mark = "\xef\xbb\xbf"; *mark && c == (unsigned char)*mark; mark++)
		c = getc(in);
	return ungetc(c, in) == '{';
}
