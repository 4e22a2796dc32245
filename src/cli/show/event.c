#include "cli/show/event.h"

#include <inttypes.h>
#include <stdio.h>

#include "session/model.h"
#include "shm/schema.h"
#include "util/json.h"

static const char *const type_names[] = {
	[ICHNO_TYPE_I8] = "i8",	  [ICHNO_TYPE_I16] = "i16",   [ICHNO_TYPE_I32] = "i32",
	[ICHNO_TYPE_I64] = "i64", [ICHNO_TYPE_U8] = "u8",     [ICHNO_TYPE_U16] = "u16",
	[ICHNO_TYPE_U32] = "u32", [ICHNO_TYPE_U64] = "u64",   [ICHNO_TYPE_F32] = "f32",
	[ICHNO_TYPE_F64] = "f64", [ICHNO_TYPE_BOOL] = "bool", [ICHNO_TYPE_PTR] = "ptr",
	[ICHNO_TYPE_STR] = "str", [ICHNO_TYPE_CHAR] = "char", [ICHNO_TYPE_STRUCT] = "struct",
};

static const struct {
	enum ichno_field_flag flag;
	const char *name;
} flag_names[] = {
	{ ICHNO_FIELD_HEX, "hex" },
	{ ICHNO_FIELD_NETWORK, "network" },
	{ ICHNO_FIELD_FILTER_ONLY, "filter_only" },
	{ ICHNO_FIELD_NO_FILTER, "no_filter" },
};

/* NULL for ichno:log, which has the level of each call. */
static const char *level_of(const struct ichno_description *event)
{
	return strcmp(schema_name(event), "ichno:log") ? level_name(event->level) : NULL;
}

static void print_bound(const char *before, const struct field *field, uint64_t bound)
{
	if (type_is_signed(field->type))
		printf("%s%" PRId64, before, (int64_t)bound);
	else
		printf("%s%" PRIu64, before, bound);
}

static void print_field(const struct field *field, struct field_walk *walk, int margin)
{
	int indent = margin + 4 * (int)(field->depth + 1);
	struct field label;

	printf("%*s%s: %s", indent, "", field->name, type_names[field->type]);
	if (field->flags & ICHNO_FIELD_ARRAY)
		printf("[%u]", field->count);
	if (field->flags & ICHNO_FIELD_SEQUENCE)
		printf("[]");
	for (size_t i = 0; i < COUNT_OF(flag_names); i++) {
		if (field->flags & flag_names[i].flag)
			printf(", %s", flag_names[i].name);
	}
	putchar('\n');
	while (ich_labels_next(walk, &label)) {
		printf("%*s%s", indent + 4, "", label.name);
		print_bound(" = ", field, label.low);
		if (label.high != label.low)
			print_bound(" to ", field, label.high);
		putchar('\n');
	}
}

void print_event(const struct ichno_description *event, int margin, bool with_fields)
{
	struct field_walk walk;
	struct field field;

	printf("%*s%s (%s)\n", margin, "", schema_name(event),
	       level_of(event) ? level_of(event) : "any level");
	ich_fields_begin(&walk, event);
	while (with_fields && ich_fields_next(&walk, &field)) {
		if (field.type != ICHNO_TYPE_END)
			print_field(&field, &walk, margin);
	}
}

static json_object *bound_json(const struct field *field, uint64_t bound)
{
	return type_is_signed(field->type) ? json_object_new_int64((int64_t)bound) :
					     json_object_new_uint64(bound);
}

static json_object *field_json(const struct field *field, struct field_walk *walk)
{
	json_object *object = json_object_new_object(), *labels = NULL;
	struct field label;

	json_add_text(object, "name", field->name);
	json_add_text(object, "type", type_names[field->type]);
	if (field->flags & ICHNO_FIELD_ARRAY)
		json_add_count(object, "count", field->count);
	if (field->flags & ICHNO_FIELD_SEQUENCE)
		json_add_flag(object, "sequence", true);
	for (size_t i = 0; i < COUNT_OF(flag_names); i++) {
		if (field->flags & flag_names[i].flag)
			json_add_flag(object, flag_names[i].name, true);
	}
	while (ich_labels_next(walk, &label)) {
		json_object *entry = json_object_new_object();

		if (!labels)
			labels = json_add_array(object, "labels");
		json_add_text(entry, "name", label.name);
		json_add(entry, "low", bound_json(field, label.low));
		json_add(entry, "high", bound_json(field, label.high));
		json_object_array_add(labels, entry);
	}
	return object;
}

json_object *event_json(const struct ichno_description *event, const char *path)
{
	json_object *object = json_object_new_object(), *lists[MAX_DEPTH + 1];
	struct field_walk walk;
	struct field field;

	json_add_text(object, "name", schema_name(event));
	json_add_text(object, "level", level_of(event));
	json_add_text(object, "file", path);
	lists[0] = json_add_array(object, "fields");
	ich_fields_begin(&walk, event);
	while (ich_fields_next(&walk, &field)) {
		json_object *member;

		if (field.type == ICHNO_TYPE_END)
			continue;
		member = field_json(&field, &walk);
		json_object_array_add(lists[field.depth], member);
		if (field.type == ICHNO_TYPE_STRUCT)
			lists[field.depth + 1] = json_add_array(member, "fields");
	}
	return object;
}
