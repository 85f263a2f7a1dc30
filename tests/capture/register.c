/*
 * register NAME KEY ALIAS [M_KEY]: has the SA register, for the local port, a service of that name,
 * data and ServiceKey whose ID is the port's GUID; an alias GUID; and a subscription to the port's
 * traps.
 */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "mad/session.h"

/* All components of a ServiceRecord; and the LID, block and second GUID of a GUIDInfoRecord. */
#define WHOLE_SERVICE UINT64_C(0x1ffffffff7)
#define SECOND_GUID   0x23

static struct mad_session *session;
static struct gmp_client *client;
static struct port_info local;

static void on_reply(const struct gmp_reply *reply, void *what)
{
	if (reply->error || reply->message->header.status)
		errx(1, "the SA did not register the %s", (const char *)what);
	loop_stop(mad_session_loop(session));
}

static void set(const char *what, uint16_t attribute, uint64_t mask, struct umad_sa_packet *mad)
{
	sa_header_encode(&(struct sa_header){ .mask = mask }, mad);
	gmp_submit(client,
		   &(struct gmp_request){ .to = gmp_address(client, local.sm_lid, local.sm_sl),
					  .body = (const char *)mad + MAD_HEADER_SIZE,
					  .length = sizeof(*mad) - MAD_HEADER_SIZE,
					  .attribute = attribute,
					  .method = UMAD_METHOD_SET,
					  .done = on_reply,
					  .arg = (void *)what });
	loop_run(mad_session_loop(session));
	memset(mad, 0, sizeof(*mad));
}

static void register_all(char **words)
{
	uint64_t guid = mad_endpoint_transport(mad_session_endpoint(session))->port_guid;
	struct service_record service = { .id = guid,
					  .gid = { local.gid_prefix, guid },
					  .lease = SERVICE_FOREVER,
					  .pkey = PKEY_DEFAULT | PKEY_FULL_MEMBER };
	struct umad_sa_packet mad = { 0 };

	memcpy(service.name, words[0], strnlen(words[0], sizeof(service.name)));
	memcpy(service.data, words[0], strnlen(words[0], sizeof(service.data)));
	memcpy(service.key, words[1], strnlen(words[1], sizeof(service.key)));
	service_record_encode(&service, mad.data);
	set("service", UMAD_SA_ATTR_SERVICE_REC, WHOLE_SERVICE, &mad);
	guid_record_encode(
		&(struct guid_record){ .lid = local.lid, .guids[1] = strtoull(words[2], NULL, 0) },
		mad.data);
	set("alias", UMAD_SA_ATTR_GUID_INFO_REC, SECOND_GUID, &mad);
	inform_info_encode(&(struct inform_info){ .gid = service.gid,
						  .qpn = GMP_QP,
						  .producer = 0xffffff,
						  .type = UINT16_MAX,
						  .number = UMAD_SM_GID_OUT_OF_SERVICE_TRAP,
						  .is_generic = true,
						  .subscribe = true },
			   mad.data);
	set("subscription", UMAD_ATTR_INFORM_INFO, 0, &mad);
}

int main(int argc, char **argv)
{
	static const struct gmp_settings settings = { 1, 30000, 0 };
	struct error err = { "three or four arguments are needed" };
	struct port_choice choice;

	if (argc < 4 || local_port_find(&(struct port_wish){ 0 }, &choice, &err) ||
	    !(session = mad_session_open(&choice, settings.timeout_ms, &err)))
		errx(1, "%s", err.text);
	mad_session_use_key(session, argc > 4 ? strtoull(argv[4], NULL, 0) : 0);
	if (mad_session_local_port(session, &local, &err) ||
	    !(client = gmp_client_create(mad_session_loop(session), mad_session_endpoint(session),
					 &gmp_sa_class, &settings, &err)))
		errx(1, "%s", err.text);
	register_all(argv + 1);
	gmp_client_destroy(client);
	mad_session_close(session);
	return 0;
}
