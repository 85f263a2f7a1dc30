/* Values into and out of JSON objects. */
#include "util/json.h"

#include "util/alloc.h"
#include "util/text.h"

json_t *json_line(const char *text)
{
	json_t *value;
	char *copy;

	if (!text)
		return json_null();
	copy = xstrdup(text);
	text_make_printable(copy);
	value = json_string(copy);
	free(copy);
	return value;
}

const char *json_text_of(const json_t *object, const char *name)
{
	const char *text = json_string_value(json_object_get(object, name));

	return text ? text : "";
}

long long json_number_of(const json_t *object, const char *name)
{
	return json_integer_value(json_object_get(object, name));
}

bool json_flag_of(const json_t *object, const char *name)
{
	return json_is_true(json_object_get(object, name));
}
