/* weft ibping: both ends of OpenIB's ping, a vendor-class Get that is answered with a host name. */
#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/utsname.h>

#include "diag/classic/target.h"
#include "util/json.h"
#include "util/log.h"
#include "util/loop_event.h"
#include "util/text.h"

#define OUI_MAX	 0xffffff
#define INTERVAL NS_PER_SEC

struct pinger {
	struct tool tool;
	struct mad_agent_spec class;
	uint64_t count; /* to send */
	bool flood;

	struct loop *loop;
	struct gmp_client *client;
	struct target target;
	struct timer next;
	uint64_t sent_at, sent, received;
	uint64_t least_us, most_us, total_us;
	char host[UMAD_LEN_VENDOR_DATA + 1];
};

static void on_signal(evutil_socket_t number, short what, void *arg)
{
	loop_stop(arg);
}

static void run_until_interrupted(struct loop *loop)
{
	struct event *interrupt = evsignal_new(loop_event_base(loop), SIGINT, on_signal, loop);
	struct event *terminate = evsignal_new(loop_event_base(loop), SIGTERM, on_signal, loop);

	evsignal_add(interrupt, NULL);
	evsignal_add(terminate, NULL);
	loop_run(loop);
	event_free(interrupt);
	event_free(terminate);
}

static bool answer(const struct mad_message *message, void *arg)
{
	struct umad_vendor_packet reply = { 0 };
	struct utsname names;

	if (message->header.method != UMAD_METHOD_GET || uname(&names))
		return false;
	memcpy(&reply, message->bytes, offsetof(struct umad_vendor_packet, data));
	reply.mad_hdr.method = UMAD_METHOD_GET_RESP;
	reply.mad_hdr.status = 0;
	reply.rmpp_hdr = (struct umad_rmpp_hdr){ 0 };
	snprintf((char *)reply.data, sizeof(reply.data), "%s%s%s", names.nodename,
		 *names.domainname ? "." : "", names.domainname);
	mad_endpoint_send(arg, &message->address, &reply, sizeof(reply), 0);
	return true;
}

static int serve(struct pinger *pinger)
{
	struct tool *tool = &pinger->tool;
	struct mad_endpoint *endpoint;

	if (tool_open(tool))
		return tool_fail(tool, NULL);
	endpoint = mad_session_endpoint(tool->session);
	pinger->class.methods = UINT64_C(1) << UMAD_METHOD_GET;
	if (mad_endpoint_add_class(endpoint, &pinger->class, &tool->err)) {
		error_format(&tool->err, "%s; is another ibping server running?", tool->err.text);
		return tool_fail(tool, "can't serve class 50 on this port");
	}
	mad_endpoint_on_request(endpoint, MAD_CLASS_PING, answer, endpoint);
	run_until_interrupted(mad_session_loop(tool->session));
	return EXIT_SUCCESS;
}

static void take_pong(struct pinger *pinger, const struct mad_message *message, uint64_t us)
{
	memcpy(pinger->host, message->bytes + offsetof(struct umad_vendor_packet, data),
	       UMAD_LEN_VENDOR_DATA);
	text_make_printable(pinger->host);
	pinger->least_us = pinger->received++ ? MIN(pinger->least_us, us) : us;
	pinger->most_us = MAX(pinger->most_us, us);
	pinger->total_us += us;
	if (pinger->flood || pinger->tool.call->json)
		return;
	printf("Pong from %s (Lid %u): time %.3f ms\n", pinger->host, pinger->target.lid,
	       (double)us / 1000);
	fflush(stdout);
}

static void on_reply(const struct gmp_reply *reply, void *arg)
{
	struct pinger *pinger = arg;
	uint64_t took = monotonic_ns() - pinger->sent_at;

	if (!reply->error && !reply->message->header.status)
		take_pong(pinger, reply->message, took / NS_PER_US);
	if (++pinger->sent == pinger->count)
		loop_stop(pinger->loop);
	else
		timer_start(&pinger->next, pinger->flood || took > INTERVAL ? 0 : INTERVAL - took);
}

static void send_ping(void *arg)
{
	struct pinger *pinger = arg;
	uint32_t oui = pinger->class.oui;
	struct umad_vendor_packet mad = { .oui = { oui >> 16, oui >> 8, oui } };

	pinger->sent_at = monotonic_ns();
	gmp_submit(pinger->client,
		   &(struct gmp_request){
			   .to = gmp_address(pinger->client, pinger->target.lid, pinger->target.sl),
			   .body = (const char *)&mad + MAD_HEADER_SIZE,
			   .length = sizeof(mad) - MAD_HEADER_SIZE,
			   .method = UMAD_METHOD_GET,
			   .done = on_reply,
			   .arg = pinger,
		   });
}

static void print_statistics(const struct pinger *pinger, uint64_t took_ms)
{
	uint64_t sent = pinger->sent, received = pinger->received;
	uint64_t mean_us = received ? pinger->total_us / received : 0;
	double least = (double)pinger->least_us / 1000, most = (double)pinger->most_us / 1000;

	if (pinger->tool.call->json) {
		command_print_json(
			json_pack("{s:i, s:s?, s:I, s:I, s:f, s:f, s:f}", "lid", pinger->target.lid,
				  "host", received ? pinger->host : NULL, "sent", (json_int_t)sent,
				  "received", (json_int_t)received, "min_ms", least, "avg_ms",
				  (double)mean_us / 1000, "max_ms", most));
		return;
	}
	printf("\n--- %s (Lid %u) ibping statistics ---\n", pinger->host, pinger->target.lid);
	printf("%" PRIu64 " packets transmitted, %" PRIu64 " received, %" PRIu64
	       "%% packet loss, time %" PRIu64 " ms\n",
	       sent, received, sent ? (sent - received) * 100 / sent : 0, took_ms);
	printf("rtt min/avg/max = %.3f/%.3f/%.3f ms\n", least, (double)mean_us / 1000, most);
}

static int ping(struct pinger *pinger, const char *address)
{
	struct tool *tool = &pinger->tool;
	struct gmp_settings settings = { .window = 1 };
	uint64_t start;

	if (target_find_service(tool, address, NO_PORT, &pinger->target))
		return tool_fail(tool, NULL);
	settings.timeout_ms =
		tool->source.timeout_ms ? tool->source.timeout_ms : SESSION_DEFAULT_TIMEOUT_MS;
	pinger->loop = mad_session_loop(tool->session);
	pinger->client = gmp_client_create(pinger->loop, mad_session_endpoint(tool->session),
					   &pinger->class, &settings, &tool->err);
	if (!pinger->client)
		return tool_fail(tool, NULL);
	start = monotonic_ns();
	timer_init(&pinger->next, pinger->loop, send_ping, pinger);
	timer_start(&pinger->next, 0);
	if (pinger->count)
		run_until_interrupted(pinger->loop);
	timer_stop(&pinger->next);
	gmp_client_destroy(pinger->client);
	print_statistics(pinger, (monotonic_ns() - start) / NS_PER_MS);
	if (pinger->sent && !pinger->received)
		log_warning("nothing answers at LID %u; run ibping -S there", pinger->target.lid);
	return EXIT_SUCCESS;
}

static int run_ibping(struct invocation *call)
{
	static const struct option flags[] = { { "count", required_argument, NULL, 'c' },
					       { "flood", no_argument, NULL, 'f' },
					       { "oui", required_argument, NULL, 'o' },
					       { "Server", no_argument, NULL, 'S' },
					       ADDRESS_FLAGS,
					       NAME_MAP_FLAG,
					       TOOL_FLAGS };
	struct pinger pinger = {
		.tool.call = call,
		.class = { .mgmt_class = MAD_CLASS_PING,
			   .class_version = 1,
			   .oui = UMAD_OPENIB_OUI },
		.count = UINT64_MAX,
	};
	struct tool *tool = &pinger.tool;
	bool server = false, client = false;
	const char *address;

	tool->source.wish.gsi_suffices = true;
	for (int code;
	     (code = tool_next_flag(tool, "c:fo:Ss:" ADDRESS_LETTERS TOOL_LETTERS, flags)) != -1;) {
		client |= code != 'S' && code != 'o';
		if (code == 'c')
			pinger.count = command_number(call, "-c", optarg, 0, INT64_MAX);
		else if (code == 'f')
			pinger.flood = true;
		else if (code == 'o')
			pinger.class.oui = command_number(call, "-o", optarg, 1, OUI_MAX);
		else if (code == 'S')
			server = true;
		else
			tool_take_address_flag(tool, code);
	}
	if (server && (client || call->json))
		command_usage_error(
			call, "-S only answers, so of the other flags it takes -C, -P and -o");
	address = server ? NULL :
			   tool_need_argument(tool, "the LID, GUID or name to ping, or use -S");
	command_no_more_arguments(call);
	return tool_finish(tool, server ? serve(&pinger) : ping(&pinger, address));
}

const struct command ibping_command = {
	.name = "ibping",
	.summary = "Ping a host that runs ibping -S, or be that host",
	.help = "Usage: weft ibping [FLAG...] [--json] ADDRESS\n"
		"       weft ibping [FLAG...] -S\n"
		"  -S, --Server            answer pings until interrupted\n"
		"  -c, --count N           stop after N pings\n"
		"  -f, --flood             do not wait a second between them\n"
		"  -o, --oui OUI           use another vendor's class\n" ADDRESS_HELP SM_PORT_HELP
			NAME_MAP_HELP TOOL_HELP "\nExample:\n  weft ibping -c 3 node7\n",
	.run = run_ibping,
};
