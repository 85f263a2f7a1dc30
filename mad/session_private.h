/* Shared by session.c, which has the port and its SMPs, and session_services.c. */
#ifndef MAD_SESSION_PRIVATE_H
#define MAD_SESSION_PRIVATE_H

#include "mad/keyring.h"
#include "mad/session.h"
#include "util/progress.h"

#define SESSION_ATTEMPTS (SMP_DEFAULT_RETRIES + 1)

struct mad_session {
	struct loop *loop;
	struct mad_endpoint *endpoint;
	unsigned attempt_ms;
	uint64_t m_key;
	struct keyring *keyring;
	struct port_choice choice;
	struct smp_client *client; /* NULL on a port without QP0 */
	struct error no_smps;	   /* then, the reason */
	struct smp_queue *queue;
	/* Made when first needed. */
	struct discovery *discovery;
	struct pma_client *pma;
	struct gmp_client *sa, *congestion;
};

/* Questions of any kind that are waited for together. */
struct batch {
	struct mad_session *session;
	struct asked {
		struct batch *batch;
		void *question;
	} * asked;
	size_t count, done;
	struct progress progress;
};

void batch_begin(struct batch *batch, struct mad_session *session, size_t count);

/* Returns the argument for the question's callback, which trades it back with batch_answered(). */
struct asked *batch_add(struct batch *batch, void *question);
void *batch_answered(void *arg);

void batch_wait(struct batch *batch);

#endif
