/* A session's general services: port counters, and the SA. */
#include "mad/session_private.h"

#include <errno.h>
#include <string.h>

#include "util/alloc.h"

#define WINDOW 16

/* For each attempt. A table of a large fabric is megabytes long. */
#define TABLE_TIMEOUT_MS 5000

static struct gmp_settings settings_of(const struct mad_session *session)
{
	return (struct gmp_settings){ WINDOW, session->attempt_ms, SESSION_ATTEMPTS - 1 };
}

static void on_pma_answer(const struct pma_reply *reply, void *arg)
{
	struct pma_question *question = batch_answered(arg);

	question->error = reply->error;
	question->status = reply->status;
	question->elapsed_ns = reply->elapsed_ns;
	if (reply->counters)
		question->counters = *reply->counters;
	else if (reply->data)
		memcpy(question->data, reply->data, PMA_DATA_SIZE);
}

int mad_session_ask_pma(struct mad_session *session, struct pma_question *questions, size_t count,
			struct error *err)
{
	struct gmp_settings settings = settings_of(session);
	struct batch batch;

	if (!session->pma)
		session->pma = pma_client_create(session->loop, session->endpoint, &settings, err);
	if (!session->pma)
		return -1;
	if (session->discovery)
		pma_client_use_fabric(session->pma, discovery_fabric(session->discovery));
	batch_begin(&batch, session, count);
	for (struct pma_question *q = questions; q < questions + count; q++) {
		struct asked *asked = batch_add(&batch, q);

		if (q->clear)
			pma_clear(session->pma, q->agent, q->attribute, q->port, q->clear,
				  on_pma_answer, asked);
		else if (q->attribute)
			pma_get(session->pma, q->agent, q->attribute, q->port, on_pma_answer,
				asked);
		else
			pma_read(session->pma, q->agent, q->port, on_pma_answer, asked);
	}
	batch_wait(&batch);
	return 0;
}

int pma_question_check(const struct pma_question *question, struct error *err)
{
	unsigned lid = question->agent->lid;

	if (question->error)
		return error_set(err, "no answer from the performance agent at LID %u", lid);
	if (question->status == UMAD_STATUS_INVALID_ATTR_VALUE)
		return error_set(err, "LID %u has no such counters for port %u; name another port",
				 lid, question->port);
	if (question->status)
		return error_set(err, "LID %u does not offer these counters (status 0x%04x)", lid,
				 question->status);
	return 0;
}

static void on_sa_answer(const struct gmp_reply *reply, void *arg)
{
	struct sa_question *question = batch_answered(arg);
	const struct mad_message *message = reply->message;
	struct sa_header header;

	question->error = reply->error;
	question->status = message ? message->header.status : 0;
	question->elapsed_ns = reply->elapsed_ns;
	if (!message || question->status)
		return;
	sa_header_decode(message->bytes, &header);
	question->stride = (size_t)header.stride_words * 8;
	question->size = message->length - SA_HEADER_SIZE;
	question->records = xmemdup(message->bytes + SA_HEADER_SIZE, question->size);
}

static void submit_to_sa(struct mad_session *session, const struct port_info *local,
			 const struct sa_question *question, struct asked *asked)
{
	struct umad_sa_packet mad = { 0 };

	sa_header_encode(&(struct sa_header){ .key = question->key, .mask = question->mask }, &mad);
	memcpy(mad.data, question->asked, sizeof(question->asked));
	gmp_submit(session->sa,
		   &(struct gmp_request){
			   .to = gmp_address(session->sa, local->sm_lid, local->sm_sl),
			   .body = (const char *)&mad + MAD_HEADER_SIZE,
			   .length = sizeof(mad) - MAD_HEADER_SIZE,
			   .attribute = question->attribute,
			   .least_timeout_ms = question->wants_table ? TABLE_TIMEOUT_MS : 0,
			   .method = question->wants_table ? UMAD_SA_METHOD_GET_TABLE :
							     UMAD_METHOD_GET,
			   .done = on_sa_answer,
			   .arg = asked,
		   });
}

int mad_session_ask_sa(struct mad_session *session, const struct port_info *local,
		       struct sa_question *questions, size_t count, struct error *err)
{
	struct gmp_settings settings = settings_of(session);

	for (size_t i = 0; i < count; i++) {
		questions[i].error = ETIMEDOUT;
		questions[i].records = NULL;
		questions[i].size = 0;
	}
	if (!lid_is_unicast(local->lid) || !lid_is_unicast(local->sm_lid))
		return error_set(err, "no subnet manager has configured %s",
				 mad_session_port_name(session));
	if (!session->sa)
		session->sa = gmp_client_create(session->loop, session->endpoint, &gmp_sa_class,
						&settings, err);
	if (!session->sa)
		return -1;
	/* A windowful at a time, so that an SA that is gone costs one timeout. */
	for (size_t first = 0; first < count; first += GMP_WINDOW_MAX) {
		size_t end = MIN(count, first + GMP_WINDOW_MAX);
		struct batch batch;
		bool heard = false;

		batch_begin(&batch, session, GMP_WINDOW_MAX);
		for (size_t i = first; i < end; i++)
			submit_to_sa(session, local, &questions[i],
				     batch_add(&batch, &questions[i]));
		batch_wait(&batch);
		for (size_t i = first; i < end; i++)
			heard |= !questions[i].error;
		if (!heard)
			return error_set(err, "no answer from the subnet manager at LID %u",
					 local->sm_lid);
	}
	return 0;
}

static struct sa_question path_query(const struct mad_session *session,
				     const struct port_info *local,
				     const struct path_question *question)
{
	struct path_record record = {
		.slid = question->from_lid ? question->from_lid : local->lid,
		.dlid = question->to_lid,
		.num_paths = 1,
	};
	struct sa_question query = {
		.attribute = UMAD_SA_ATTR_PATH_REC,
		.mask = 1 << PATH_SLID | 1 << PATH_NUM_PATHS |
			1 << (question->to_lid ? PATH_DLID : PATH_DGID),
	};

	/* An SA drops a request with a wrong key, so the default one is not worth sending. */
	if (session->keyring && session->keyring->set.sa_key > KEYRING_DEFAULT_KEY)
		query.key = session->keyring->set.sa_key;
	if (!question->to_lid)
		record.dgid = (struct gid){ local->gid_prefix, question->to_guid };
	path_record_encode(&record, query.asked);
	return query;
}

static void take_path(struct path_question *question, const void *wire)
{
	struct path_record record;

	path_record_decode(wire, &record);
	question->found = lid_is_unicast(record.dlid);
	if (!question->to_lid)
		question->to_lid = record.dlid;
	question->sl = record.sl;
	question->pkey = record.pkey;
}

int mad_session_ask_paths(struct mad_session *session, const struct port_info *local,
			  struct path_question *questions, size_t count, struct error *err)
{
	struct sa_question *queries = xcalloc(count, sizeof(*queries));
	int result;

	for (size_t i = 0; i < count; i++)
		queries[i] = path_query(session, local, &questions[i]);
	result = mad_session_ask_sa(session, local, queries, count, err);
	for (size_t i = 0; i < count; i++) {
		if (queries[i].size >= PATH_RECORD_SIZE)
			take_path(&questions[i], queries[i].records);
		free(queries[i].records);
	}
	free(queries);
	return result;
}
