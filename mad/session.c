/* Runs the asynchronous machinery until one thing is done. */
#include "mad/session.h"

#include <string.h>

#include "fabric/names.h"
#include "mad/transport_umad.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/loop_event.h"

struct mad_session {
	struct loop *loop;
	struct mad_endpoint *endpoint;
	struct smp_client *client;
	struct smp_queue *queue;
	struct discovery *discovery;
};

struct question {
	struct loop *loop;
	const struct smp_route *route;
	void *data;
	struct smp_reply reply;
};

struct mad_session *mad_session_open(const struct port_choice *choice, unsigned timeout_ms,
				     struct error *err)
{
	struct smp_settings settings = { SMP_DEFAULT_WINDOW, SMP_DEFAULT_DEVICE_WINDOW, timeout_ms,
					 SMP_DEFAULT_RETRIES };
	struct loop *loop = loop_event_create();
	struct transport *transport = transport_umad_open(loop, choice, err);
	struct mad_endpoint *endpoint =
		transport ? mad_endpoint_create(loop, transport, MAD_CLIENT, err) : NULL;
	struct mad_session *session;

	if (!endpoint) {
		loop_destroy(loop);
		return NULL;
	}
	session = xmalloc(sizeof(*session));
	*session = (struct mad_session){ .loop = loop, .endpoint = endpoint };
	session->client = smp_client_create(loop, endpoint, &settings);
	session->queue = smp_queue_create(session->client, SMP_QUEUE_URGENT);
	return session;
}

void mad_session_close(struct mad_session *session)
{
	if (session->discovery)
		discovery_destroy(session->discovery);
	smp_queue_destroy(session->queue);
	smp_client_destroy(session->client);
	mad_endpoint_destroy(session->endpoint);
	loop_destroy(session->loop);
	free(session);
}

const char *mad_session_port_name(const struct mad_session *session)
{
	return mad_endpoint_transport(session->endpoint)->name;
}

static bool locate(const struct smp_request *request, struct smp_route *route)
{
	*route = *((struct question *)request->arg)->route;
	return true;
}

static void on_answer(const struct smp_request *request, const struct smp_reply *reply)
{
	struct question *question = request->arg;

	question->reply = *reply;
	if (reply->data)
		memcpy(question->data, reply->data, SMP_DATA_SIZE);
	loop_stop(question->loop);
}

int mad_session_get(struct mad_session *session, const struct smp_route *route, uint16_t attribute,
		    uint32_t modifier, void *data, struct error *err)
{
	struct question question = { .loop = session->loop, .route = route, .data = data };
	struct error where;

	smp_submit(session->queue, &(struct smp_request){
					   .locate = locate,
					   .done = on_answer,
					   .arg = &question,
					   .method = UMAD_METHOD_GET,
					   .attribute = attribute,
					   .modifier = modifier,
				   });
	loop_run(session->loop);
	if (!question.reply.error && !question.reply.status)
		return 0;
	if (route->lid)
		error_format(&where, "LID %u", route->lid);
	else
		error_format(&where, "route %s", dr_path_text(&route->path).text);
	if (question.reply.error)
		return error_set(err, "no answer from %s", where.text);
	return error_set(err, "%s refused the query with status 0x%04x", where.text,
			 question.reply.status);
}

static void on_idle(void *arg)
{
	loop_stop(arg);
}

static void warn_of_gaps(const struct fabric *fabric)
{
	struct error line;

	for_each_node(node, fabric) {
		if (discovery_is_failing(node))
			log_warning("%s stopped answering", node_label(node).text);
		for_each_external_port(port, node) {
			if (!discovery_port_fault(port))
				continue;
			discovery_explain_fault(port, &line);
			log_warning("%s", line.text);
		}
	}
}

const struct fabric *mad_session_discover(struct mad_session *session, uint64_t m_key,
					  struct error *err)
{
	const struct fabric *fabric;

	session->discovery =
		discovery_create(session->loop, session->client, m_key,
				 &(struct discovery_hooks){ .idle = on_idle }, session->loop);
	loop_run(session->loop);
	fabric = discovery_fabric(session->discovery);
	if (!fabric->origin) {
		error_format(err, "%s does not answer; check its driver, or give its M_Key with -y",
			     mad_session_port_name(session));
		return NULL;
	}
	warn_of_gaps(fabric);
	return fabric;
}
