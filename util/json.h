/* How Weft's values are written in JSON. */
#ifndef UTIL_JSON_H
#define UTIL_JSON_H

#include <inttypes.h>
#include <jansson.h>

/* As text, because many readers round numbers of more than 53 bits. */
static inline json_t *json_guid(uint64_t guid)
{
	return json_sprintf("0x%016" PRIx64, guid);
}

static inline void json_set_count(json_t *object, const char *name, uint64_t count)
{
	json_object_set_new(object, name, json_integer((json_int_t)count));
}

#endif
