/* Adds members to json-c's objects. */
#pragma once

#include <json-c/json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

/* Takes the member, and returns it. NULL is JSON's null. */
static inline json_object *json_add(json_object *object, const char *key, json_object *member)
{
	json_object_object_add(object, key, member);
	return member;
}

static inline void json_add_text(json_object *object, const char *key, const char *text)
{
	json_add(object, key, text ? json_object_new_string(text) : NULL);
}

static inline void json_add_count(json_object *object, const char *key, uint64_t count)
{
	json_add(object, key, json_object_new_uint64(count));
}

static inline void json_add_number(json_object *object, const char *key, int64_t number)
{
	json_add(object, key, json_object_new_int64(number));
}

static inline void json_add_flag(json_object *object, const char *key, bool flag)
{
	json_add(object, key, json_object_new_boolean(flag));
}

static inline json_object *json_add_array(json_object *object, const char *key)
{
	return json_add(object, key, json_object_new_array());
}

/* In these two, "" and 0 stand for "none", and become null. */
static inline void json_add_any_text(json_object *object, const char *key, const char *text)
{
	json_add_text(object, key, *text ? text : NULL);
}

static inline void json_add_any_count(json_object *object, const char *key, uint64_t count)
{
	json_add(object, key, count ? json_object_new_uint64(count) : NULL);
}

/* It lasts as long as the object. */
static inline const char *json_text_of(json_object *object)
{
	return json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
}

/* Prints the object, and releases it. */
static inline void put_json_line(json_object *object)
{
	const char *line = json_text_of(object);

	put_safe_line(line, strlen(line), stdout);
	json_object_put(object);
}
