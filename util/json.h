/* How Weft's values are written in JSON. */
#ifndef UTIL_JSON_H
#define UTIL_JSON_H

#include <inttypes.h>
#include <jansson.h>
#include <stdbool.h>

/* As text, because many readers round numbers of more than 53 bits. */
static inline json_t *json_guid(uint64_t guid)
{
	return json_sprintf("0x%016" PRIx64, guid);
}

static inline void json_set_count(json_t *object, const char *name, uint64_t count)
{
	json_object_set_new(object, name, json_integer((json_int_t)count));
}

/* Takes over what *@holder has, so that two threads do not share it. */
static inline json_t *json_take(json_t **holder)
{
	json_t *value = *holder;

	*holder = NULL;
	return value;
}

/* For text that may hold any bytes: made printable, and null for NULL. */
json_t *json_line(const char *text);

/* A member's value; "", 0 or false if it is absent or of another type. */
const char *json_text_of(const json_t *object, const char *name);
long long json_number_of(const json_t *object, const char *name);
bool json_flag_of(const json_t *object, const char *name);

#endif
