/*
 * A capture: what a fabric's devices and its SA answered, as the bytes that they sent. weft capture
 * fills one, and weft-sim replays it. docs/capture.md describes the file.
 */
#ifndef FABRIC_CAPTURE_H
#define FABRIC_CAPTURE_H

#include <stdio.h>

#include "fabric/fabric.h"
#include "util/error.h"

#define CAPTURE_VERSION 1

/* In place of a status. */
#define CAPTURE_NO_ANSWER (-1)

/* The largest attribute, a performance agent's; and the largest record that a query names. */
#define CAPTURE_DATA_SIZE  192
#define CAPTURE_ASKED_SIZE 64

#define CAPTURE_LONGEST_RUN 1024

/* The most that is read: of a file, and of a line, which holds a node or a table of the SA. */
#define CAPTURE_MAX_MIB	     2048
#define CAPTURE_LINE_MAX_MIB 64

/* The management class that was asked. */
enum capture_agent {
	CAPTURE_SMA = 0x01,
	CAPTURE_PMA = 0x04,
};

/* A Get, as its device sees it. */
struct capture_key {
	uint32_t modifier; /* for the PMA, the PortSelect */
	uint16_t attribute;
	uint8_t agent;
	uint8_t port; /* the end port: 0 on a switch */
};

/* One answer, which a run of Gets with consecutive modifiers all had. */
struct capture_answer {
	struct capture_key key; /* of the first */
	uint16_t count;
	uint8_t size; /* of data, which lacks the zeros at its end */
	int32_t status;
	uint32_t time_us; /* from request to response; of a run, the shortest */
	uint8_t *data;
};

/* Each cable is listed once, at the end that comes later in the capture. */
struct capture_cable {
	uint32_t peer; /* the index of a node */
	uint8_t port, peer_port;
};

struct capture_node {
	uint64_t guid;
	enum node_type type;
	unsigned num_ports;
	char description[NODE_DESCRIPTION_MAX + 1];
	struct capture_cable *cables;
	size_t num_cables;
	struct capture_answer *answers;
	size_t num_answers, capacity;
};

/* A query to the SA, and the records of its response. */
struct capture_query {
	uint64_t mask;
	uint8_t asked[CAPTURE_ASKED_SIZE];
	uint16_t attribute;
	int32_t status;
	uint32_t time_us;
	uint8_t *records;
	size_t count, stride;
};

struct capture {
	int64_t taken_s; /* since 1970 */
	bool is_anonymised;
	size_t origin; /* the node from which it was taken, */
	unsigned origin_port;
	struct capture_node *nodes;
	size_t num_nodes, node_capacity;
	struct capture_query *queries;
	size_t num_queries, query_capacity;
};

/* Has the nodes of @fabric under the same indexes, and its cables, but no answers yet. */
struct capture *capture_create(const struct fabric *fabric);
void capture_free(struct capture *capture);

/* Copies @size bytes of @data, at most CAPTURE_DATA_SIZE. Extends the last run if it can. */
void capture_add_answer(struct capture_node *node, struct capture_key key, int32_t status,
			uint32_t time_us, const void *data, size_t size);

/* Takes over the query's records. */
void capture_add_query(struct capture *capture, const struct capture_query *query);

void capture_get_data(const struct capture_answer *answer, uint8_t data[CAPTURE_DATA_SIZE]);
void capture_set_data(struct capture_answer *answer, const void *data, size_t size);

/* Call it once a node's answers are complete. The reader has done so. */
void capture_sort(struct capture_node *node);

/* The answer that covers @key in a sorted node, or NULL. */
const struct capture_answer *capture_find(const struct capture_node *node, struct capture_key key);

/* Whether @key was answered with status 0, and so @data is filled. */
bool capture_get(const struct capture_node *node, struct capture_key key,
		 uint8_t data[CAPTURE_DATA_SIZE]);

/* The median time of the answers of @agent; 0 if it gave none. */
uint32_t capture_median_us(const struct capture_node *node, enum capture_agent agent);

/* The body must not add answers. */
#define for_each_answer(a, node)                            \
	for (struct capture_answer * (a) = (node)->answers; \
	     (a) && (a) < (node)->answers + (node)->num_answers; (a)++)

/* capture_write.c and capture_read.c */

void capture_write(FILE *out, const struct capture *capture);

/* Whether @in starts as a capture does, and no topology file. It consumes only a byte-order mark.
 */
bool capture_is_next(FILE *in);

/*
 * NULL if the file is damaged, cut short, too large or too new; @name is for that message.
 * Otherwise the node GUIDs are distinct, no port has two cables, and every index and port number is
 * in range. The bytes of the answers are as the devices sent them, and so may be anything.
 */
struct capture *capture_read(FILE *in, const char *name, struct error *err);

#endif
