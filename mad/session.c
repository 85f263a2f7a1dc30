/* Runs the asynchronous machinery until one thing is done. */
#include "mad/session_private.h"

#include <string.h>

#include "fabric/names.h"
#include "mad/transport_umad.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/loop_event.h"

#define SCAN_TICK (100 * NS_PER_MS)

/* The state of mad_session_discover(). */
struct scan_watch {
	struct mad_session *session;
	struct progress progress;
	struct timer tick;
};

struct mad_session *mad_session_open(const struct port_choice *choice, unsigned timeout_ms,
				     struct error *err)
{
	struct smp_settings settings = { SMP_DEFAULT_WINDOW, SMP_DEFAULT_DEVICE_WINDOW,
					 howmany(timeout_ms, SESSION_ATTEMPTS), SMP_DEFAULT_RETRIES,
					 0 };
	struct loop *loop = loop_event_create();
	struct transport *transport = transport_umad_open(loop, choice, err);
	struct mad_endpoint *endpoint =
		transport ? mad_endpoint_create(loop, transport, MAD_GSI_CLIENT, err) : NULL;
	struct mad_session *session;

	if (!endpoint) {
		loop_destroy(loop);
		return NULL;
	}
	session = xmalloc(sizeof(*session));
	*session = (struct mad_session){ .loop = loop,
					 .endpoint = endpoint,
					 .choice = *choice,
					 .attempt_ms = settings.timeout_ms };
	if (!mad_endpoint_add_smp_classes(endpoint, &session->no_smps)) {
		session->client = smp_client_create(loop, endpoint, &settings);
		session->queue = smp_queue_create(session->client, SMP_QUEUE_URGENT);
	} else if (!choice->gsi_suffices) {
		*err = session->no_smps;
		mad_session_close(session);
		return NULL;
	}
	return session;
}

void mad_session_close(struct mad_session *session)
{
	if (session->discovery)
		discovery_destroy(session->discovery);
	if (session->pma)
		pma_client_destroy(session->pma);
	if (session->sa)
		gmp_client_destroy(session->sa);
	if (session->congestion)
		gmp_client_destroy(session->congestion);
	if (session->client) {
		smp_queue_destroy(session->queue);
		smp_client_destroy(session->client);
	}
	mad_endpoint_destroy(session->endpoint);
	loop_destroy(session->loop);
	keyring_free(session->keyring);
	free(session);
}

void mad_session_set_window(struct mad_session *session, unsigned window)
{
	if (session->client)
		smp_client_set_window(session->client, window);
}

uint64_t mad_session_smps_sent(const struct mad_session *session)
{
	const struct smp_counters *sent =
		session->client ? smp_client_counters(session->client) : NULL;

	return sent ? sent->gets + sent->sets : 0;
}

void mad_session_use_key(struct mad_session *session, uint64_t m_key)
{
	session->m_key = m_key;
}

void mad_session_use_stored_keys(struct mad_session *session, const char *state_dir)
{
	keyring_free(session->keyring);
	session->keyring = keyring_find(state_dir);
}

const struct keyring *mad_session_keyring(const struct mad_session *session)
{
	return session->keyring;
}

static uint64_t local_guid(const struct mad_session *session)
{
	return mad_endpoint_transport(session->endpoint)->port_guid;
}

const char *mad_session_port_name(const struct mad_session *session)
{
	return mad_endpoint_transport(session->endpoint)->name;
}

struct loop *mad_session_loop(const struct mad_session *session)
{
	return session->loop;
}

struct mad_endpoint *mad_session_endpoint(const struct mad_session *session)
{
	return session->endpoint;
}

void batch_begin(struct batch *batch, struct mad_session *session, size_t count)
{
	*batch = (struct batch){ .session = session,
				 .asked = xcalloc(count, sizeof(*batch->asked)),
				 .progress = progress_begin() };
}

struct asked *batch_add(struct batch *batch, void *question)
{
	batch->asked[batch->count] = (struct asked){ batch, question };
	return &batch->asked[batch->count++];
}

void *batch_answered(void *arg)
{
	const struct asked *asked = arg;
	struct batch *batch = asked->batch;

	if (++batch->done == batch->count)
		loop_stop(batch->session->loop);
	progress_show(&batch->progress, "Asking the fabric: %zu of %zu answers", batch->done,
		      batch->count);
	return asked->question;
}

void batch_wait(struct batch *batch)
{
	while (batch->done < batch->count)
		loop_run(batch->session->loop);
	progress_end(&batch->progress);
	free(batch->asked);
}

/* The ports of planes are sure to carry only directed routes. */
static bool needs_directed_route(const struct mad_session *session, const struct smp_route *route)
{
	return route->lid && session->choice.planes > 1;
}

static bool direct(const struct mad_session *session, struct smp_route *route)
{
	const struct port *port = fabric_find_lid(discovery_fabric(session->discovery), route->lid);
	struct smp_route directed = { 0 };

	if (!port || !discovery_route(port, &directed))
		return false;
	route->lid = 0;
	route->path = directed.path;
	return true;
}

static bool locate(const struct smp_request *request, struct smp_route *route)
{
	const struct asked *asked = request->arg;
	const struct smp_question *question = asked->question;
	const struct mad_session *session = asked->batch->session;
	struct key_search search = { .attempts = SESSION_ATTEMPTS };
	uint64_t m_key = question->route.m_key;

	if (!m_key && session->keyring) {
		search.port_guid =
			keyring_guid_at(session->keyring, local_guid(session), &question->route);
		m_key = keyring_try(session->keyring, &search, route);
	}
	*route = question->route;
	route->m_key = m_key;
	return !needs_directed_route(session, route) || direct(session, route);
}

static void on_answer(const struct smp_request *request, const struct smp_reply *reply)
{
	struct smp_question *question = batch_answered(request->arg);

	question->error = reply->error;
	question->status = reply->status;
	question->elapsed_ns = reply->elapsed_ns;
	if (reply->data)
		memcpy(question->data, reply->data, SMP_DATA_SIZE);
}

size_t mad_session_ask(struct mad_session *session, struct smp_question *questions, size_t count)
{
	struct batch batch;
	struct error unused;
	size_t failed = 0;

	for (size_t i = 0; i < count && !session->discovery; i++)
		if (needs_directed_route(session, &questions[i].route))
			mad_session_discover(session, session->m_key, &unused);
	batch_begin(&batch, session, count);
	for (size_t i = 0; i < count; i++) {
		struct smp_request request = {
			.locate = locate,
			.done = on_answer,
			.arg = batch_add(&batch, &questions[i]),
			.method = questions[i].set ? UMAD_METHOD_SET : UMAD_METHOD_GET,
			.attribute = questions[i].attribute,
			.modifier = questions[i].modifier,
		};

		if (!questions[i].route.m_key)
			questions[i].route.m_key = session->m_key;
		if (questions[i].set)
			memcpy(request.data, questions[i].data, SMP_DATA_SIZE);
		smp_submit(session->queue, &request);
	}
	batch_wait(&batch);
	for (size_t i = 0; i < count; i++)
		failed += questions[i].error || questions[i].status;
	return failed;
}

int smp_question_check(const struct smp_question *question, struct error *err)
{
	struct line where;

	if (!question->error && !question->status)
		return 0;
	if (question->route.lid)
		line_format(&where, "LID %u", question->route.lid);
	else
		line_format(&where, "route %s", dr_path_text(&question->route.path).text);
	if (question->error)
		return error_set(err, "no answer from %s", where.text);
	return error_set(err, "%s refused the %s with status 0x%04x", where.text,
			 question->set ? "change" : "query", question->status);
}

static int ask_one(struct mad_session *session, struct smp_question *question, void *data,
		   struct error *err)
{
	if (!session->client)
		return error_set(err, "%s", session->no_smps.text);
	if (mad_session_ask(session, question, 1))
		return smp_question_check(question, err);
	memcpy(data, question->data, SMP_DATA_SIZE);
	return 0;
}

int mad_session_get(struct mad_session *session, const struct smp_route *route, uint16_t attribute,
		    uint32_t modifier, void *data, struct error *err)
{
	struct smp_question question = { .route = *route,
					 .attribute = attribute,
					 .modifier = modifier };

	return ask_one(session, &question, data, err);
}

int mad_session_set(struct mad_session *session, const struct smp_route *route, uint16_t attribute,
		    uint32_t modifier, void *data, struct error *err)
{
	struct smp_question question = {
		.route = *route, .attribute = attribute, .modifier = modifier, .set = true
	};

	memcpy(question.data, data, SMP_DATA_SIZE);
	return ask_one(session, &question, data, err);
}

void mad_session_local_address(const struct mad_session *session, struct port_info *info)
{
	const struct local_port *port = &session->choice.gsi;

	*info = (struct port_info){ .gid_prefix = port->gid_prefix,
				    .lid = port->lid,
				    .sm_lid = port->sm_lid,
				    .sm_sl = port->sm_sl };
}

int mad_session_local_port(struct mad_session *session, struct port_info *info, struct error *err)
{
	uint8_t data[SMP_DATA_SIZE];

	mad_session_local_address(session, info);
	if (!session->client)
		return 0;
	if (mad_session_get(session, &(struct smp_route){ 0 }, UMAD_SM_ATTR_PORT_INFO, 0, data,
			    err))
		return -1;
	port_info_decode(data, info);
	return 0;
}

static void on_idle(void *arg)
{
	loop_stop(mad_session_loop(arg));
}

static uint64_t choose_key(const struct port *port, bool beyond, const struct smp_route *route,
			   void *arg)
{
	const struct mad_session *session = arg;
	struct key_search search =
		keyring_search_for(session->keyring, port, beyond, local_guid(session));

	search.attempts = SESSION_ATTEMPTS;
	return keyring_try(session->keyring, &search, route);
}

static void on_scan_tick(void *arg)
{
	struct scan_watch *watch = arg;

	progress_show(&watch->progress, "Scanning the fabric: %zu nodes so far",
		      discovery_fabric(watch->session->discovery)->num_nodes);
	timer_start(&watch->tick, SCAN_TICK);
}

void mad_session_warn_of_gaps(const struct fabric *fabric)
{
	struct line line;

	for_each_node(node, fabric) {
		for_each_port(port, node) {
			struct smp_route route = { 0 };

			if (!discovery_is_failing(node) || !discovery_route(port, &route))
				continue;
			log_warning("%s (route %s) stopped answering", node_label(node).text,
				    dr_path_text(&route.path).text);
			break;
		}
		for_each_external_port(port, node) {
			if (!discovery_port_fault(port))
				continue;
			discovery_explain_fault(port, &line);
			log_warning("%s", line.text);
		}
	}
}

static void scan(struct mad_session *session, uint64_t m_key)
{
	struct scan_watch watch = { .session = session, .progress = progress_begin() };
	struct discovery_hooks hooks = { .idle = on_idle,
					 .choose_key =
						 session->keyring && !m_key ? choose_key : NULL };

	session->discovery =
		discovery_create(session->loop, session->client, m_key, &hooks, session);
	timer_init(&watch.tick, session->loop, on_scan_tick, &watch);
	timer_start(&watch.tick, SCAN_TICK);
	loop_run(session->loop);
	timer_stop(&watch.tick);
	progress_end(&watch.progress);
	discovery_halt(session->discovery);
}

struct fabric *mad_session_discover(struct mad_session *session, uint64_t m_key, struct error *err)
{
	struct fabric *fabric;

	if (!session->client) {
		*err = session->no_smps;
		return NULL;
	}
	if (!session->discovery)
		scan(session, m_key);
	fabric = discovery_fabric(session->discovery);
	if (!fabric->sm_port) {
		error_format(err, "%s does not answer%s", mad_session_port_name(session),
			     m_key ? " to the M_Key given with -y; check that key, and its driver" :
				     "; check its driver, or give its M_Key with -y");
		return NULL;
	}
	return fabric;
}
