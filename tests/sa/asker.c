/* Sends SA requests, keeps the last reply, and answers Reports. */
#include "tests/sa/asker.h"

#include <endian.h>
#include <err.h>
#include <errno.h>
#include <string.h>

#include "mad/gmp.h"
#include "mad/transport_umad.h"
#include "util/alloc.h"
#include "util/loop_event.h"

#define REQUEST_MAX 16384

static void take_report(struct asker *asker, const struct mad_packet *packet)
{
	struct umad_sa_packet response;

	memcpy(&response, packet->data, sizeof(response));
	if (asker->num_reports < ASKER_REPORTS_KEPT)
		memcpy(asker->reports[asker->num_reports], response.data, SA_NOTICE_SIZE);
	asker->num_reports++;
	if (asker->ignores_reports)
		return;
	response.mad_hdr.method = UMAD_METHOD_REPORT_RESP;
	asker->transport->ops->send(asker->transport,
				    &(struct mad_packet){ .agent = asker->agent,
							  .address = packet->address,
							  .data = &response,
							  .length = sizeof(response) });
}

static void take_reply(struct asker *asker, const struct mad_packet *packet)
{
	free(asker->reply);
	asker->reply = xmemdup(packet->data, packet->length);
	asker->length = packet->length;
	asker->status = asker->header.status;
	sa_header_decode(asker->reply, &asker->sa_header);
	if (!(asker->sa_header.rmpp_flags & UMAD_RMPP_FLAG_ACTIVE))
		asker->count = !asker->status;
	else if (asker->sa_header.stride_words)
		asker->count = (asker->length - SA_HEADER_SIZE) / 8 / asker->sa_header.stride_words;
}

static void receive(const struct mad_packet *packet, void *arg)
{
	struct asker *asker = arg;
	struct mad_header header;

	mad_header_decode(packet->data, &header);
	if (!packet->status && header.method == UMAD_METHOD_REPORT) {
		take_report(asker, packet);
		return;
	}
	asker->header = header;
	asker->status = -ETIMEDOUT;
	asker->count = 0;
	if (!packet->status)
		take_reply(asker, packet);
	asker->unanswered--;
	if (asker->answered)
		asker->answered(asker);
	if (asker->waiting && !asker->unanswered)
		loop_stop(asker->loop);
}

struct asker *asker_open(struct loop *loop, struct transport *transport, bool takes_reports)
{
	struct asker *asker = xcalloc(1, sizeof(*asker));
	struct mad_agent_spec spec = gmp_sa_class;
	struct error error;

	spec.methods = (uint64_t)takes_reports << UMAD_METHOD_REPORT;
	asker->loop = loop;
	asker->transport = transport;
	asker->to.qpn = GMP_QP;
	asker->timeout_ms = 1000;
	transport->receive = receive;
	transport->receive_arg = asker;
	asker->agent = transport->ops->add_agent(transport, &spec, &error);
	if (asker->agent < 0)
		errx(EXIT_FAILURE, "%s", error.text);
	return asker;
}

void asker_close(struct asker *asker)
{
	asker->transport->ops->close(asker->transport);
	free(asker->reply);
	free(asker);
}

struct asker *asker_open_local(struct gid *own_gid, unsigned *own_lid)
{
	struct loop *loop = loop_event_create();
	struct transport *transport = NULL;
	struct port_choice choice;
	struct asker *asker;
	struct error error;
	umad_port_t port;

	if (!local_port_find(&(struct port_wish){ 0 }, &choice, &error))
		transport = transport_umad_open(loop, &choice, &error);
	if (!transport)
		errx(EXIT_FAILURE, "%s", error.text);
	if (umad_get_port(choice.gsi.device, choice.gsi.num, &port) < 0)
		errx(EXIT_FAILURE, "cannot read the state of %s", transport->name);
	asker = asker_open(loop, transport, false);
	asker->to.lid = port.sm_lid;
	asker->to.sl = port.sm_sl;
	*own_gid = (struct gid){ be64toh(port.gid_prefix), be64toh(port.port_guid) };
	*own_lid = port.base_lid;
	umad_release_port(&port);
	return asker;
}

void asker_close_local(struct asker *asker)
{
	struct loop *loop = asker->loop;

	asker_close(asker);
	loop_destroy(loop);
}

size_t asker_compose(struct asker *asker, const struct question *question, void *mad)
{
	bool segmented = question->method == SA_GET_MULTI;
	struct umad_rmpp_packet *head = memset(mad, 0, MAD_SIZE);

	mad_header_encode(&(struct mad_header){ .base_version = UMAD_BASE_VERSION,
						.mgmt_class = UMAD_CLASS_SUBN_ADM,
						.class_version = UMAD_SA_CLASS_VERSION,
						.method = question->method,
						.tid = ++asker->last_tid,
						.attribute = question->attribute,
						.modifier = question->modifier },
			  head);
	sa_header_encode(&(struct sa_header){ .key = asker->key,
					      .mask = question->mask,
					      .rmpp_flags = segmented ? UMAD_RMPP_FLAG_ACTIVE : 0 },
			 head);
	if (question->record)
		memcpy((char *)mad + SA_HEADER_SIZE, question->record, question->size);
	return segmented ? SA_HEADER_SIZE + question->size : MAD_SIZE;
}

void asker_send_bytes(struct asker *asker, const void *mad, size_t length)
{
	int result = asker->transport->ops->send(
		asker->transport, &(struct mad_packet){ .agent = asker->agent,
							.address = asker->to,
							.data = mad,
							.length = length,
							.timeout_ms = asker->timeout_ms });

	if (result)
		errx(EXIT_FAILURE, "cannot send to the SA: %s", strerror(-result));
	asker->unanswered++;
}

void asker_send(struct asker *asker, const struct question *question)
{
	uint64_t mad[REQUEST_MAX / sizeof(uint64_t)];

	asker_send_bytes(asker, mad, asker_compose(asker, question, mad));
}

int asker_wait(struct asker *asker)
{
	asker->waiting = true;
	if (asker->unanswered)
		loop_run(asker->loop);
	asker->waiting = false;
	return asker->status;
}

int asker_call(struct asker *asker, const struct question *question)
{
	asker_send(asker, question);
	return asker_wait(asker);
}
