/* A session's general services: port counters, congestion control and the SA. */
#include "mad/session_private.h"

#include <errno.h>
#include <string.h>

#include "mad/fec.h"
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

/* Fills @modes with a question for each port that may have FEC, and @owners with whose it is. */
static size_t list_fec_modes(const struct fabric *fabric, struct pma_question *questions,
			     size_t count, struct smp_question *modes, struct pma_question **owners)
{
	struct guid_map by_lid = { 0 };
	size_t listed = 0;

	for_each_node(node, fabric)
		for_each_port(port, node)
			if (is_end_port(port) && port->info.lid)
				guid_map_put(&by_lid, port->info.lid, node);
	for (struct pma_question *q = questions; q < questions + count; q++) {
		const struct node *node = guid_map_get(&by_lid, q->agent->lid);

		if (q->error || q->status || q->attribute || !node || q->port > node->num_ports ||
		    !fec_may_be_active(&node->ports[q->port]) ||
		    !discovery_route(&node->ports[q->port], &modes[listed].route))
			continue;
		modes[listed].attribute = UMAD_SM_ATTR_PORT_INFO_EXT;
		modes[listed].modifier = q->port;
		owners[listed++] = q;
	}
	guid_map_clear(&by_lid);
	return listed;
}

void mad_session_add_fec(struct mad_session *session, struct pma_question *questions, size_t count)
{
	struct smp_question *modes = xcalloc(count, sizeof(*modes));
	struct pma_question **owners = xcalloc(count, sizeof(*owners)), *blocks;
	size_t listed = session->discovery ? list_fec_modes(discovery_fabric(session->discovery),
							    questions, count, modes, owners) :
					     0;
	size_t kept = 0;
	struct error unused;

	mad_session_ask(session, modes, listed);
	blocks = xcalloc(listed, sizeof(*blocks));
	for (size_t i = 0; i < listed; i++) {
		if (modes[i].error || modes[i].status ||
		    !fec_has_counters(fec_mode_decode(modes[i].data)))
			continue;
		blocks[kept] = (struct pma_question){ .agent = owners[i]->agent,
						      .attribute = PMA_EXTENDED_SPEEDS_COUNTERS,
						      .port = owners[i]->port };
		modes[kept] = modes[i];
		owners[kept++] = owners[i];
	}
	if (mad_session_ask_pma(session, blocks, kept, &unused))
		kept = 0;
	for (size_t i = 0; i < kept; i++)
		if (!blocks[i].error && !blocks[i].status)
			fec_decode(blocks[i].agent, fec_mode_decode(modes[i].data), blocks[i].data,
				   &owners[i]->counters);
	free(blocks);
	free(owners);
	free(modes);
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

struct cc_question {
	struct cc_body *body;
	int error;
	uint16_t status;
};

static void on_cc_answer(const struct gmp_reply *reply, void *arg)
{
	struct cc_question *question = batch_answered(arg);

	question->error = reply->error;
	if (!reply->message)
		return;
	question->status = reply->message->header.status;
	memcpy(question->body, cc_body_of(reply->message), sizeof(*question->body));
}

int mad_session_get_congestion(struct mad_session *session, uint16_t lid, uint8_t sl,
			       uint16_t attribute, uint32_t modifier, struct cc_body *body,
			       struct error *err)
{
	struct gmp_settings settings = settings_of(session);
	struct cc_question question = { .body = body };
	struct batch batch;

	if (!session->congestion)
		session->congestion = gmp_client_create(session->loop, session->endpoint, &cc_class,
							&settings, err);
	if (!session->congestion)
		return -1;
	batch_begin(&batch, session, 1);
	gmp_submit(session->congestion,
		   &(struct gmp_request){ .to = gmp_address(session->congestion, lid, sl),
					  .body = body,
					  .length = sizeof(*body),
					  .attribute = attribute,
					  .modifier = modifier,
					  .method = UMAD_METHOD_GET,
					  .done = on_cc_answer,
					  .arg = batch_add(&batch, &question) });
	batch_wait(&batch);
	if (question.error)
		return error_set(
			err,
			"no answer from LID %u; it may lack congestion control, or want another CC_Key",
			lid);
	if (question.status)
		return error_set(err, "LID %u does not offer this attribute (status 0x%04x)", lid,
				 question.status);
	return 0;
}

/* An SA drops a request with a wrong key, so the default one is not worth sending. */
uint64_t mad_session_sa_key(const struct mad_session *session)
{
	uint64_t key = session->keyring ? session->keyring->set.sa_key : 0;

	return key > KEYRING_DEFAULT_KEY ? key : 0;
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
			   .modifier = question->modifier,
			   .least_timeout_ms = question->wants_table && !question->is_hurried ?
						       TABLE_TIMEOUT_MS :
						       0,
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
		.key = mad_session_sa_key(session),
		.attribute = UMAD_SA_ATTR_PATH_REC,
		.mask = 1 << PATH_SLID | 1 << PATH_NUM_PATHS |
			1 << (question->to_lid ? PATH_DLID : PATH_DGID),
	};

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
