/*
 * What the attach library and the commands say to the server, on a Unix stream socket. Both ends
 * are one build on one machine, so structures travel as they are.
 */
#ifndef SIM_SERVER_PROTOCOL_H
#define SIM_SERVER_PROTOCOL_H

#include <stddef.h>
#include <stdint.h>

#define ENV_SOCKET "WEFT_SIM_SOCKET"
#define ENV_VIEW   "WEFT_SIM_VIEW" /* a struct view, as two hexadecimal numbers */

#define MESSAGE_MAX (256U << 20)

#define DEVICE_FOLDER "/dev/infiniband"

/* Each request but REQUEST_POST gets one reply, whose code is a result or a negative errno. */
enum request {
	REQUEST_LOOKUP = 0x57460101, /* path_request; the reply is a real path with that content */
	REQUEST_OPEN,		     /* path_request; for umad, the result is a token */
	REQUEST_LISTEN,		     /* that token; after the reply, umad's MADs arrive here */
	REQUEST_REGISTER,	     /* agent_request; the result is the agent */
	REQUEST_UNREGISTER,	     /* the agent, in 32 bits */
	REQUEST_WRITE,		     /* ib_user_mad_hdr and a MAD */
	REQUEST_POST,		     /* the same, for a write that is sure to be taken */
	REQUEST_FIND,		     /* a node's name or ""; the reply is its GUID or a message */
	REQUEST_CONTROL,	     /* words, each terminated; the result is an exit status */
	REQUEST_CONTROL_JSON,	     /* the same, for a report in JSON */
};

struct frame {
	int32_t code;
	uint32_t length; /* of what follows */
};

#define LAYOUT_ETHERNET_FIRST 1
#define LAYOUT_SPLIT_SMI      2
#define LAYOUT_NO_QP0	      4
#define LAYOUT_BROKEN_FIRST   8

/* The node that a program runs on, and how its adapter appears there. */
struct view {
	uint64_t node_guid;
	uint32_t layout;
};

struct path_request {
	struct view view;
	uint32_t nonblocking;
	char path[256];
};

struct agent_request {
	uint64_t methods[2];
	uint32_t qp, oui;
	uint8_t mgmt_class, class_version, rmpp_version;
};

/* These return a negative errno on failure. None raises SIGPIPE. */
int protocol_connect(const char *path, int socket_flags);
int protocol_receive(int fd, void *buffer, size_t length);

int protocol_send(int fd, enum request request, const void *data, size_t length);

/* Sends a request and reads its reply's frame. The caller receives what follows that. */
int protocol_call(int fd, enum request request, const void *data, size_t length,
		  struct frame *reply);

#endif
