/*
 * An rdma_cm client on the kernel's own interface, since librdmacm would need a verbs provider.
 * It prints each event on a line, and exits 1 at the first that it did not expect.
 *
 *	cm-client listen ADDRESS		accepts one connection
 *	cm-client connect ADDRESS		resolves, prints the path, and connects
 *	cm-client join ADDRESS GROUP		joins, and stays until the next event
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netdb.h>
#include <rdma/rdma_user_cm.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/macros.h"

#define SERVICE	   "7471"
#define TIMEOUT_MS 10000

/* The kernel's enum ib_qp_type. */
#define QP_RC 2
#define QP_UD 4

/* In the order of the kernel's enum rdma_cm_event_type. */
static const char *const event_names[] = {
	"ADDR_RESOLVED",   "ADDR_ERROR",       "ROUTE_RESOLVED", "ROUTE_ERROR",
	"CONNECT_REQUEST", "CONNECT_RESPONSE", "CONNECT_ERROR",	 "UNREACHABLE",
	"REJECTED",	   "ESTABLISHED",      "DISCONNECTED",	 "DEVICE_REMOVAL",
	"MULTICAST_JOIN",  "MULTICAST_ERROR",  "ADDR_CHANGE",	 "TIMEWAIT_EXIT",
};

/* No data is sent, so no queue pair stands behind this number. */
static const struct rdma_ucm_conn_param connection = { .qp_num = 0x1000, .valid = 1 };

static int cm;

static void call(uint32_t command, const void *request, size_t size, size_t response_size)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		char request[512];
	} message = { .header = { command, size, response_size } };

	memcpy(message.request, request, size);
	if (write(cm, &message, sizeof(message.header) + size) < 0)
		err(EXIT_FAILURE, "rdma_cm command %u", command);
}

/* Returns the ID that the event is about. With NULL no event is expected. */
static uint32_t expect(const char *name)
{
	struct rdma_ucm_event_resp event = { 0 };
	struct rdma_ucm_get_event request = { .response = (uintptr_t)&event };

	call(RDMA_USER_CM_CMD_GET_EVENT, &request, sizeof(request), sizeof(event));
	if (event.event >= ARRAY_SIZE(event_names))
		errx(EXIT_FAILURE, "unknown event %u", event.event);
	printf("%s %s\n", event_names[event.event], strerror(abs((int)event.status)));
	if (!name || strcmp(name, event_names[event.event]) != 0)
		exit(EXIT_FAILURE);
	return event.id;
}

static socklen_t parse_address(const char *text, void *address)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV }, *found;
	socklen_t size;

	if (getaddrinfo(text, SERVICE, &hints, &found))
		errx(EXIT_USAGE, "\"%s\" is not an address", text);
	size = found->ai_addrlen;
	memcpy(address, found->ai_addr, size);
	freeaddrinfo(found);
	return size;
}

static uint32_t create_id(uint16_t port_space, uint8_t qp_type)
{
	struct rdma_ucm_create_id_resp created = { 0 };
	struct rdma_ucm_create_id request = {
		.uid = 1, .response = (uintptr_t)&created, .ps = port_space, .qp_type = qp_type
	};

	call(RDMA_USER_CM_CMD_CREATE_ID, &request, sizeof(request), sizeof(created));
	return created.id;
}

static uint32_t bind_id(uint32_t id, const char *address)
{
	struct rdma_ucm_bind_ip request = { .id = id };

	parse_address(address, &request.addr);
	call(RDMA_USER_CM_CMD_BIND_IP, &request, sizeof(request), 0);
	return id;
}

static void accept_one(const char *address)
{
	struct rdma_ucm_listen listen = { .id = bind_id(create_id(RDMA_PS_TCP, QP_RC), address) };
	struct rdma_ucm_accept accept = { .uid = 2, .conn_param = connection };

	call(RDMA_USER_CM_CMD_LISTEN, &listen, sizeof(listen), 0);
	puts("listening");
	accept.id = expect("CONNECT_REQUEST");
	call(RDMA_USER_CM_CMD_ACCEPT, &accept, sizeof(accept), 0);
	expect("ESTABLISHED");
}

static void print_path(uint32_t id)
{
	struct rdma_ucm_query_route_resp route = { 0 };
	struct rdma_ucm_query request = { .response = (uintptr_t)&route, .id = id };
	const struct ib_user_path_rec *path = route.ib_route;

	call(RDMA_USER_CM_CMD_QUERY_ROUTE, &request, sizeof(request), sizeof(route));
	printf("path from %u to %u, P_Key 0x%04x, SL %u, MTU code %u, rate code %u\n",
	       ntohs(path->slid), ntohs(path->dlid), ntohs(path->pkey), path->sl, path->mtu,
	       path->rate);
}

static void connect_to(const char *address)
{
	uint32_t id = create_id(RDMA_PS_TCP, QP_RC);
	struct rdma_ucm_resolve_ip resolve = { .id = id, .timeout_ms = TIMEOUT_MS };
	struct rdma_ucm_resolve_route route = { .id = id, .timeout_ms = TIMEOUT_MS };
	struct rdma_ucm_connect connect = { .id = id, .conn_param = connection };
	struct rdma_ucm_accept ready = { .id = id };

	parse_address(address, &resolve.dst_addr);
	call(RDMA_USER_CM_CMD_RESOLVE_IP, &resolve, sizeof(resolve), 0);
	expect("ADDR_RESOLVED");
	call(RDMA_USER_CM_CMD_RESOLVE_ROUTE, &route, sizeof(route), 0);
	expect("ROUTE_RESOLVED");
	print_path(id);
	call(RDMA_USER_CM_CMD_CONNECT, &connect, sizeof(connect), 0);
	expect("CONNECT_RESPONSE");
	call(RDMA_USER_CM_CMD_ACCEPT, &ready, sizeof(ready), 0);
	expect("DISCONNECTED");
}

static void join(const char *address, const char *group)
{
	struct rdma_ucm_create_id_resp joined;
	struct rdma_ucm_join_mcast request = {
		.response = (uintptr_t)&joined,
		.uid = 2,
		.id = bind_id(create_id(RDMA_PS_UDP, QP_UD), address),
	};

	request.addr_size = parse_address(group, &request.addr);
	call(RDMA_USER_CM_CMD_JOIN_MCAST, &request, sizeof(request), sizeof(joined));
	expect("MULTICAST_JOIN");
	expect(NULL);
}

int main(int argc, char **argv)
{
	setlinebuf(stdout);
	cm = open("/dev/infiniband/rdma_cm", O_RDWR);
	if (cm < 0)
		err(EXIT_FAILURE, "/dev/infiniband/rdma_cm");
	if (argc == 3 && !strcmp(argv[1], "listen"))
		accept_one(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "connect"))
		connect_to(argv[2]);
	else if (argc == 4 && !strcmp(argv[1], "join"))
		join(argv[2], argv[3]);
	else
		errx(EXIT_USAGE, "usage: cm-client listen|connect ADDRESS, or join ADDRESS GROUP");
	return EXIT_SUCCESS;
}
