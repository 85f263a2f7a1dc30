/* Makes a request about a tenant, and checks what can be checked without the policy. */
#include "sm/policy/tenant_edit.h"

#include <stdarg.h>
#include <string.h>

#include "util/alloc.h"

struct tenant_request *tenant_request_create(enum tenant_action action)
{
	return xmemdup(&(struct tenant_request){ .action = action,
						 .ipoib = TENANT_UNCHANGED,
						 .index0 = TENANT_UNCHANGED,
						 .mtu = TENANT_UNCHANGED,
						 .rate = TENANT_UNCHANGED,
						 .sl = TENANT_UNCHANGED },
		       sizeof(struct tenant_request));
}

void tenant_request_free(struct tenant_request *request)
{
	free(request->members);
	free(request->changes);
	free(request);
}

bool tenant_refuse(struct tenant_request *request, enum tenant_refusal refusal, const char *format,
		   ...)
{
	va_list args;

	request->refusal = refusal;
	va_start(args, format);
	vsnprintf(request->why.text, sizeof(request->why.text), format, args);
	va_end(args);
	return false;
}

bool tenant_request_set_pkey(struct tenant_request *request, const char *text)
{
	uint64_t number;

	if (!text_to_number(text, UINT16_MAX, &number) || !(number & PKEY_NUMBER_MASK))
		return tenant_refuse(request, TENANT_INVALID,
				     "\"%.40s\" is not a P_Key from 0x0001 to 0x7ffe", text);
	if ((number & PKEY_NUMBER_MASK) == PKEY_DEFAULT)
		return tenant_refuse(
			request, TENANT_INVALID,
			"0x7fff is the default partition, which only the partitions file can change");
	request->pkey = number & PKEY_NUMBER_MASK;
	return true;
}

/* Commands take a name or a P_Key in the same place. */
bool tenant_request_set_name(struct tenant_request *request, const char *name)
{
	snprintf(request->name, sizeof(request->name), "%s", name);
	text_make_printable(request->name);
	if (*name && !strcmp(request->name, name) && !strchr(name, '"') &&
	    !text_to_number(name, UINT64_MAX, &(uint64_t){ 0 }))
		return true;
	return tenant_refuse(
		request, TENANT_INVALID,
		"a tenant's name has 1 to %d bytes, no control character or double quote, and is not a number",
		TENANT_NAME_MAX);
}

bool tenant_request_reserve(struct tenant_request *request, size_t num_members)
{
	if (num_members > TENANT_REQUEST_MEMBERS_MAX)
		return tenant_refuse(request, TENANT_INVALID,
				     "one request can name %d members, and this one has %zu",
				     TENANT_REQUEST_MEMBERS_MAX, num_members);
	request->members = xcalloc(num_members, sizeof(*request->members));
	return true;
}
