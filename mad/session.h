/* A local port with a loop of its own, for commands that ask something and wait for the answer. */
#ifndef MAD_SESSION_H
#define MAD_SESSION_H

#include "mad/congestion.h"
#include "mad/discovery.h"
#include "mad/local_port.h"
#include "mad/pma.h"
#include "mad/sa_records.h"

#define SESSION_DEFAULT_TIMEOUT_MS 1000

struct keyring;
struct mad_session;

/*
 * @timeout_ms is how long a question may take in all; it is repeated within that time. If the
 * choice says that the GSI suffices, a port without QP0 opens too. On that, mad_session_get(),
 * mad_session_set() and mad_session_discover() fail, and mad_session_ask() must not be called.
 */
struct mad_session *mad_session_open(const struct port_choice *choice, unsigned timeout_ms,
				     struct error *err);
void mad_session_close(struct mad_session *session);

/* How many SMPs may be in flight, up to SMP_WINDOW_MAX. */
void mad_session_set_window(struct mad_session *session, unsigned window);

/* Retries included. */
uint64_t mad_session_smps_sent(const struct mad_session *session);

/* The M_Key for questions whose routes have none. */
void mad_session_use_key(struct mad_session *session, uint64_t m_key);

/* Where there is no such key, uses those in weftd's state folder, if the caller may read them. */
void mad_session_use_stored_keys(struct mad_session *session, const char *state_dir);

/* What that found, or NULL. */
const struct keyring *mad_session_keyring(const struct mad_session *session);

const char *mad_session_port_name(const struct mad_session *session);

/* The local port's PortInfo; without QP0, only its addresses. Returns 0 or -1. */
int mad_session_local_port(struct mad_session *session, struct port_info *info, struct error *err);

/* Only its addresses, as the kernel has them. That takes no SMP, and so no M_Key. */
void mad_session_local_address(const struct mad_session *session, struct port_info *info);

/* For asynchronous work of the caller's own: start it, loop_run(), and loop_stop() when done. */
struct loop *mad_session_loop(const struct mad_session *session);
struct mad_endpoint *mad_session_endpoint(const struct mad_session *session);

struct smp_question {
	struct smp_route route;
	uint32_t modifier;
	uint16_t attribute;
	bool set;
	uint8_t data[SMP_DATA_SIZE]; /* what a Set writes; then the answer */
	int error;		     /* as in struct smp_reply */
	uint16_t status;
	uint64_t elapsed_ns;
};

/* Asks several at a time, and returns how many failed. */
size_t mad_session_ask(struct mad_session *session, struct smp_question *questions, size_t count);

/* Returns 0 if @question was answered; otherwise -1, with the reason. */
int smp_question_check(const struct smp_question *question, struct error *err);

/* One SMP. Returns 0 and fills @data, SMP_DATA_SIZE bytes; or -1. A Set sends @data first. */
int mad_session_get(struct mad_session *session, const struct smp_route *route, uint16_t attribute,
		    uint32_t modifier, void *data, struct error *err);
int mad_session_set(struct mad_session *session, const struct smp_route *route, uint16_t attribute,
		    uint32_t modifier, void *data, struct error *err);

struct pma_question {
	struct pma_agent *agent; /* shared by all questions to one switch or adapter port */
	uint16_t attribute;	 /* 0 reads all counters, as pma_read() does */
	uint8_t port;
	uint64_t clear; /* if not 0, pma_clear()'s selection */
	int error;	/* as in struct pma_reply */
	uint16_t status;
	uint64_t elapsed_ns;
	union {
		struct pma_counters counters; /* without an attribute */
		uint8_t data[PMA_DATA_SIZE];  /* with one */
	};
};

/* Returns 0, whatever became of each question; or -1 if none could be asked. */
int mad_session_ask_pma(struct mad_session *session, struct pma_question *questions, size_t count,
			struct error *err);

/* Adds the FEC blocks to those answered @questions that read all counters of a scanned port. */
void mad_session_add_fec(struct mad_session *session, struct pma_question *questions, size_t count);

/* Returns 0 if @question was answered; otherwise -1, with the reason. */
int pma_question_check(const struct pma_question *question, struct error *err);

/* A Get of congestion control. @body has the CC_Key, and then the answer. Returns 0 or -1. */
int mad_session_get_congestion(struct mad_session *session, uint16_t lid, uint8_t sl,
			       uint16_t attribute, uint32_t modifier, struct cc_body *body,
			       struct error *err);

/* The stored SA key, or 0 if there is none that is worth sending. */
uint64_t mad_session_sa_key(const struct mad_session *session);

/* A Get or GetTable of the SA. */
struct sa_question {
	uint64_t key, mask;
	uint8_t asked[PATH_RECORD_SIZE]; /* the start of the record that the mask refers to */
	uint32_t modifier;
	uint16_t attribute;
	bool wants_table;
	bool is_hurried; /* even a table gets no more than the session's timeout */
	int error;	 /* as in struct gmp_reply */
	uint16_t status;
	uint64_t elapsed_ns;
	uint8_t *records; /* to be freed: all after the SA header; NULL unless it succeeded */
	size_t size, stride;
};

/*
 * Asks the SA of the port that @local, its PortInfo, describes. Returns 0; or -1, after one
 * timeout at most, if there is no SA to ask or it has stopped answering.
 */
int mad_session_ask_sa(struct mad_session *session, const struct port_info *local,
		       struct sa_question *questions, size_t count, struct error *err);

/* A PathRecord Get. */
struct path_question {
	uint16_t from_lid; /* 0 for the local port */
	uint16_t to_lid;   /* 0 to ask by to_guid; then part of the answer */
	uint64_t to_guid;
	bool found;
	uint8_t sl;
	uint16_t pkey;
};

/* As mad_session_ask_sa(). */
int mad_session_ask_paths(struct mad_session *session, const struct port_info *local,
			  struct path_question *questions, size_t count, struct error *err);

/*
 * Reads the whole fabric, writing nothing. The
 * model then stands still until the session is closed, and discovery_route() leads to its ports.
 * Once a session.
 */
struct fabric *mad_session_discover(struct mad_session *session, uint64_t m_key, struct error *err);

/* Logs each node that the scan of @fabric could not read, with its directed route. */
void mad_session_warn_of_gaps(const struct fabric *fabric);

#endif
