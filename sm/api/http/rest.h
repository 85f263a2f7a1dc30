/* The REST API: the part of UFM's that open clients use. docs/openapi.json describes it. */
#ifndef SM_API_HTTP_REST_H
#define SM_API_HTTP_REST_H

#include <inttypes.h>

#include "sm/api/http/server.h"
#include "sm/tenants/tenants.h"

struct rest_call {
	struct api *api;
	struct exchange *exchange;
	const json_t *body;   /* may be NULL */
	const char *words[2]; /* the segments of the path that are in braces in its route */
};

struct rest_route {
	const char *method; /* NULL ends the table */
	const char *path;   /* such as "/resources/pkeys/{pkey}" */
	void (*serve)(const struct rest_call *call);
};

extern const struct rest_route rest_routes[];

void rest_serve(struct api *api, struct exchange *exchange);

/* Has the tenants carry out @request, which it takes over. @finish answers from the outcome. */
void rest_submit(const struct rest_call *call, struct tenant_request *request,
		 void (*finish)(struct exchange *exchange, json_t *outcome));
/* Answers and returns true if @outcome is a refusal. */
bool rest_refuse(struct exchange *exchange, const json_t *outcome);

/* As UFM writes it: 16 digits, and no 0x. */
static inline json_t *rest_guid(uint64_t guid)
{
	return json_sprintf("%016" PRIx64, guid);
}

/* 15 bits in hexadecimal, after 0x; 0 if @text is anything else. */
uint16_t rest_read_pkey(const char *text);

/* rest_listings.c */
void rest_get_version(const struct rest_call *call);
void rest_get_smconf(const struct rest_call *call);
void rest_get_ports(const struct rest_call *call);
void rest_get_pkeys(const struct rest_call *call);

/* rest_pkeys.c */
void rest_create_pkey(const struct rest_call *call);
void rest_add_guids(const struct rest_call *call);
void rest_replace_guids(const struct rest_call *call);
void rest_remove_guids(const struct rest_call *call);
void rest_delete_guids(const struct rest_call *call);
void rest_set_qos(const struct rest_call *call);
void rest_delete_pkey(const struct rest_call *call);

/* rest_jobs.c */
void rest_list_jobs(const struct rest_call *call);
void rest_start_job(const struct rest_call *call);
void rest_end_job(const struct rest_call *call);

/* rest_openstack.c */
void rest_put_network(const struct rest_call *call);
void rest_delete_network(const struct rest_call *call);
void rest_put_port(const struct rest_call *call);
void rest_delete_port(const struct rest_call *call);
void rest_get_job(const struct rest_call *call);

#endif
