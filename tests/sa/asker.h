/* A host's side of the SA, on any transport. It adds nothing, so it can send bad requests. */
#ifndef TESTS_SA_ASKER_H
#define TESTS_SA_ASKER_H

#include "mad/sa_records.h"
#include "mad/transport.h"
#include "util/loop.h"

#define ASKER_REPORTS_KEPT 64

#define SA_GET	     UMAD_METHOD_GET
#define SA_SET	     UMAD_METHOD_SET
#define SA_GET_TABLE UMAD_SA_METHOD_GET_TABLE
#define SA_GET_MULTI UMAD_SA_METHOD_GET_MULTI
#define SA_DELETE    UMAD_SA_METHOD_DELETE

struct question {
	uint8_t method;
	uint16_t attribute;
	uint64_t mask;
	const void *record; /* may be NULL */
	size_t size;
	uint32_t modifier;
};

struct asker {
	struct loop *loop;
	struct transport *transport;
	int agent;

	/* For the caller to set. */
	struct mad_address to;
	uint64_t key;
	unsigned timeout_ms;
	bool ignores_reports;
	void (*answered)(struct asker *asker); /* after each reply or timeout */
	void *arg;

	uint32_t last_tid;
	unsigned unanswered;
	bool waiting;

	/* The last reply. */
	int status; /* or -ETIMEDOUT */
	struct mad_header header;
	struct sa_header sa_header;
	uint8_t *reply;
	size_t length, count;

	/* The first few of the Notices that were reported, repeats included. */
	uint8_t reports[ASKER_REPORTS_KEPT][SA_NOTICE_SIZE];
	size_t num_reports;
};

/* Takes over @transport. Only one asker a QP may take Reports. Exits if it cannot register. */
struct asker *asker_open(struct loop *loop, struct transport *transport, bool takes_reports);
void asker_close(struct asker *asker);

/* On the first local port, with a loop of its own, asking the SM that the port names. */
struct asker *asker_open_local(struct gid *own_gid, unsigned *own_lid);
void asker_close_local(struct asker *asker);

/* Builds the request in @mad, which has room for a MAD and the record. Returns its length. */
size_t asker_compose(struct asker *asker, const struct question *question, void *mad);

void asker_send_bytes(struct asker *asker, const void *mad, size_t length);
void asker_send(struct asker *asker, const struct question *question);

/* Runs the loop until nothing is unanswered, and returns the last status. */
int asker_wait(struct asker *asker);
int asker_call(struct asker *asker, const struct question *question);

static inline const uint8_t *asker_record(const struct asker *asker, size_t index)
{
	return asker->reply + SA_HEADER_SIZE + index * asker->sa_header.stride_words * 8;
}

#endif
