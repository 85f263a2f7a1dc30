/* A session's general services: port counters and paths. */
#include "mad/session_private.h"

#include <iba/ib_types.h>
#include <string.h>

#include "mad/sa_records.h"

#define WINDOW 16

static struct gmp_settings settings_of(const struct mad_session *session)
{
	return (struct gmp_settings){ WINDOW, session->attempt_ms, SESSION_ATTEMPTS - 1 };
}

static void on_pma_answer(const struct pma_reply *reply, void *arg)
{
	struct pma_question *question = batch_answered(arg);

	question->error = reply->error;
	question->status = reply->status;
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

/* A path question, and whether the SA said anything at all. */
struct path_state {
	struct path_question *question;
	bool *heard;
};

static void on_path(const struct gmp_reply *reply, void *arg)
{
	const struct path_state *state = batch_answered(arg);
	struct path_question *question = state->question;
	struct path_record record;

	*state->heard |= !reply->error;
	if (reply->error || reply->message->header.status ||
	    reply->message->length < SA_HEADER_SIZE + PATH_RECORD_SIZE)
		return;
	path_record_decode(reply->message->bytes + SA_HEADER_SIZE, &record);
	question->found = lid_is_unicast(record.dlid);
	if (!question->to_lid)
		question->to_lid = record.dlid;
	question->sl = record.sl;
	question->pkey = record.pkey;
}

static void submit_path(struct mad_session *session, const struct port_info *local,
			const struct path_question *question, struct asked *asked)
{
	struct path_record record = {
		.slid = question->from_lid ? question->from_lid : local->lid,
		.dlid = question->to_lid,
		.num_paths = 1,
	};
	struct umad_sa_packet mad = {
		.comp_mask = IB_PR_COMPMASK_SLID | IB_PR_COMPMASK_NUMBPATH |
			     (question->to_lid ? IB_PR_COMPMASK_DLID : IB_PR_COMPMASK_DGID),
	};

	/* An SA drops a request with a wrong key, so the default one is not worth sending. */
	if (session->keyring && session->keyring->set.sa_key > KEYRING_DEFAULT_KEY) {
		uint64_t key = htobe64(session->keyring->set.sa_key);

		memcpy(mad.sm_key, &key, sizeof(key));
	}
	if (!question->to_lid)
		record.dgid = (struct gid){ local->gid_prefix, question->to_guid };
	path_record_encode(&record, mad.data);
	gmp_submit(session->sa, &(struct gmp_request){
					.to = gmp_address(session->sa, local->sm_lid, local->sm_sl),
					.body = (const char *)&mad + MAD_HEADER_SIZE,
					.length = sizeof(mad) - MAD_HEADER_SIZE,
					.attribute = UMAD_SA_ATTR_PATH_REC,
					.method = UMAD_METHOD_GET,
					.done = on_path,
					.arg = asked,
				});
}

int mad_session_ask_paths(struct mad_session *session, const struct port_info *local,
			  struct path_question *questions, size_t count, struct error *err)
{
	struct gmp_settings settings = settings_of(session);
	struct path_state states[GMP_WINDOW_MAX];

	if (!lid_is_unicast(local->lid) || !lid_is_unicast(local->sm_lid))
		return error_set(err, "no subnet manager has configured %s",
				 mad_session_port_name(session));
	if (!session->sa)
		session->sa = gmp_client_create(session->loop, session->endpoint, &gmp_sa_class,
						&settings, err);
	if (!session->sa)
		return -1;
	/* A windowful at a time, so that an SA that is gone costs one timeout. */
	for (size_t first = 0; first < count; first += ARRAY_SIZE(states)) {
		struct batch batch;
		bool heard = false;

		batch_begin(&batch, session, ARRAY_SIZE(states));
		for (size_t i = 0; i < MIN(count - first, ARRAY_SIZE(states)); i++) {
			states[i] = (struct path_state){ &questions[first + i], &heard };
			submit_path(session, local, states[i].question,
				    batch_add(&batch, &states[i]));
		}
		batch_wait(&batch);
		if (!heard)
			return error_set(err, "no answer from the subnet manager at LID %u",
					 local->sm_lid);
	}
	return 0;
}
