/* Writes drafts as the JSON fragments of CTF2-SPEC-2.0. */
#include <json.h>
#include <uuid/uuid.h>

#include "ctf/ctf2_words.h"
#include "ctf/identity.h"
#include "ctf/outline.h"
#include "util/cleanup.h"
#include "util/text.h"

/* The first want of memory sticks, and a NULL parent takes any child. */
struct fragment {
	json_object *root;
	bool failed;
};

/* JSON is UTF-8, which a program's text need not be. */
static char *repaired(const char *text)
{
	size_t length = strlen(text);
	char *copy = malloc(3 * length + 1);

	if (copy)
		copy[utf8_repair(text, length, copy)] = '\0';
	return copy;
}

/* Without a name, the parent is an array. */
static json_object *add(struct fragment *fragment, json_object *parent, const char *name,
			json_object *child)
{
	if (parent && child &&
	    (name ? json_object_object_add(parent, name, child) :
		    json_object_array_add(parent, child)) == 0)
		return child;
	json_object_put(child);
	fragment->failed = true;
	return NULL;
}

static json_object *add_object(struct fragment *fragment, json_object *parent, const char *name)
{
	return add(fragment, parent, name, json_object_new_object());
}

static json_object *add_array(struct fragment *fragment, json_object *parent, const char *name)
{
	return add(fragment, parent, name, json_object_new_array());
}

static void add_text(struct fragment *fragment, json_object *parent, const char *name,
		     const char *text)
{
	AUTO_FREE char *valid = repaired(text);

	add(fragment, parent, name, valid ? json_object_new_string(valid) : NULL);
}

static void add_number(struct fragment *fragment, json_object *parent, const char *name,
		       uint64_t number, bool is_signed)
{
	add(fragment, parent, name,
	    is_signed ? json_object_new_int64((int64_t)number) : json_object_new_uint64(number));
}

static void add_bounds(struct fragment *fragment, json_object *ranges, uint64_t low, uint64_t high,
		       bool is_signed)
{
	json_object *range = add_array(fragment, ranges, NULL);

	add_number(fragment, range, NULL, low, is_signed);
	add_number(fragment, range, NULL, high, is_signed);
}

/* One that wraps, as TSDL's -1 ... 2 does on an unsigned integer, is two in CTF 2. */
static void add_range(struct fragment *fragment, json_object *ranges, const struct ctf_label *label,
		      bool is_signed)
{
	uint64_t least = (uint64_t)is_signed << 63;
	bool wraps = label->low - least > label->high - least;

	add_bounds(fragment, ranges, wraps ? least : label->low, label->high, is_signed);
	if (wraps)
		add_bounds(fragment, ranges, label->low, least - 1, is_signed);
}

static void add_labels(struct fragment *fragment, json_object *class, const struct ctf_field *field)
{
	json_object *labels = add_object(fragment, class, field->is_bit_map ? "flags" : "mappings");

	for (uint32_t i = 0; i < field->label_count; i++) {
		AUTO_FREE char *name = repaired(field->labels[i].name);
		json_object *ranges = name ? json_object_object_get(labels, name) : NULL;

		if (name && !ranges)
			ranges = add_array(fragment, labels, name);
		add_range(fragment, ranges, &field->labels[i], field->is_signed);
	}
}

static void add_location(struct fragment *fragment, json_object *class, const char *name,
			 const struct ctf_location *location)
{
	json_object *object = add_object(fragment, class, name), *path;

	if (location->origin < CTF_SCOPE_COUNT)
		add_text(fragment, object, "origin", ctf2_origins[location->origin]);
	path = add_array(fragment, object, "path");
	for (uint32_t i = 0; i < location->count; i++)
		add_text(fragment, path, NULL, location->names[i]);
}

static const char *type_of(const struct ctf_field *field)
{
	bool is_fixed = field->extent == CTF_FIXED;

	switch (field->kind) {
	case CTF_INTEGER:
		if (field->is_bit_map)
			return "fixed-length-bit-map";
		return field->is_signed ? "fixed-length-signed-integer" :
					  "fixed-length-unsigned-integer";
	case CTF_BOOL:
		return "fixed-length-boolean";
	case CTF_FLOAT:
		return "fixed-length-floating-point-number";
	case CTF_TEXT:
		if (field->extent == CTF_TERMINATED)
			return "null-terminated-string";
		return is_fixed ? "static-length-string" : "dynamic-length-string";
	case CTF_ARRAY:
		if (field->roles)
			return "static-length-blob";
		return is_fixed ? "static-length-array" : "dynamic-length-array";
	case CTF_STRUCT:
		return "structure";
	default:
		return field->is_optional ? "optional" : "variant";
	}
}

static void describe_number(struct fragment *fragment, json_object *class,
			    const struct ctf_field *field)
{
	add_number(fragment, class, "length", field->bits, false);
	add_text(fragment, class, "byte-order",
		 field->order == CTF_BIG ? "big-endian" : "little-endian");
	add_number(fragment, class, "alignment", 8, false);
	if (field->kind == CTF_INTEGER && !field->is_bit_map && field->base != 10)
		add_number(fragment, class, "preferred-display-base", field->base, false);
	if (field->label_count)
		add_labels(fragment, class, field);
}

/* A variant has the sign of its selector. */
static void add_option_ranges(struct fragment *fragment, json_object *parent,
			      const struct ctf_field *variant, uint32_t option)
{
	json_object *ranges = add_array(fragment, parent, "selector-field-ranges");

	for (uint32_t i = 0; i < variant->label_count; i++) {
		if (variant->labels[i].option == option)
			add_range(fragment, ranges, &variant->labels[i], variant->is_signed);
	}
}

/* NOLINTBEGIN(misc-no-recursion): fields nest at most CTF_MAX_DEPTH deep. */
static void add_field(struct fragment *fragment, json_object *parent, const char *name,
		      const struct ctf_field *field);

static void add_members(struct fragment *fragment, json_object *class,
			const struct ctf_field *field)
{
	json_object *members = add_array(fragment, class,
					 field->kind == CTF_STRUCT ? "member-classes" : "options");

	for (uint32_t i = 0; i < field->member_count; i++) {
		json_object *member = add_object(fragment, members, NULL);

		if (field->kind == CTF_STRUCT || *field->members[i].name)
			add_text(fragment, member, "name", field->members[i].name);
		if (field->kind == CTF_VARIANT)
			add_option_ranges(fragment, member, field, i);
		add_field(fragment, member, "field-class", &field->members[i]);
	}
}

static void add_field(struct fragment *fragment, json_object *parent, const char *name,
		      const struct ctf_field *field)
{
	json_object *class = add_object(fragment, parent, name);
	json_object *roles = NULL;

	add_text(fragment, class, "type", type_of(field));
	if (field->kind <= CTF_FLOAT)
		describe_number(fragment, class, field);
	else if (field->kind == CTF_STRUCT)
		add_number(fragment, class, "minimum-alignment", 8, false);
	else if (field->kind == CTF_VARIANT)
		add_location(fragment, class, "selector-field-location", field->location);
	else if (field->extent == CTF_COUNTED)
		add_location(fragment, class, "length-field-location", field->location);
	else if (field->extent == CTF_FIXED)
		add_number(fragment, class, "length", field->length, false);
	for (int role = 0; role < CTF_ROLE_COUNT; role++) {
		if (!(field->roles >> role & 1))
			continue;
		roles = roles ? roles : add_array(fragment, class, "roles");
		add_text(fragment, roles, NULL, ctf2_roles[role]);
	}
	/* Without ranges, an optional field's selector is a boolean. */
	if (field->is_optional && field->label_count)
		add_option_ranges(fragment, class, field, 0);
	if (field->is_optional)
		add_field(fragment, class, "field-class", field->members);
	else if (field->kind >= CTF_STRUCT)
		add_members(fragment, class, field);
	else if (field->kind == CTF_ARRAY && !field->roles)
		add_field(fragment, class, "element-field-class", field->members);
}
/* NOLINTEND(misc-no-recursion) */

static struct fragment begin(const char *type)
{
	struct fragment fragment = { json_object_new_object() };

	add_text(&fragment, fragment.root, "type", type);
	return fragment;
}

static bool finish(struct fragment *fragment, FILE *out)
{
	const char *text = json_object_to_json_string_ext(
		fragment->root, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
	bool is_whole = text && !fragment->failed;

	if (is_whole)
		fprintf(out, "\036%s\n", text);
	json_object_put(fragment->root);
	return is_whole;
}

static bool put_clock(FILE *out, const struct ctf_clock *clock)
{
	struct fragment fragment = begin("clock-class");
	int64_t rest, seconds = offset_seconds(clock->offset_ns, &rest);
	json_object *offset;

	add_text(&fragment, fragment.root, "id", clock->name);
	add_text(&fragment, fragment.root, "name", clock->name);
	add_number(&fragment, fragment.root, "frequency", NS_PER_S, false);
	add_text(&fragment, fragment.root, "origin", "unix-epoch");
	offset = add_object(&fragment, fragment.root, "offset-from-origin");
	add_number(&fragment, offset, "seconds", (uint64_t)seconds, true);
	add_number(&fragment, offset, "cycles", (uint64_t)rest, false);
	return finish(&fragment, out);
}

bool ctf2_put_trace(FILE *out, const struct trace_outline *trace)
{
	struct fragment fragment = begin("trace-class");
	char signature[CTF_SIGNATURE_SIZE], uuid[UUID_STR_LEN];
	json_object *environment;
	bool is_whole;

	ctf_signature(signature, CTF_FORMAT_2, trace->uuid);
	fputs(signature, out);
	/* Directories with one name and one uid are parts of one trace. */
	uuid_unparse_lower(trace->uuid, uuid);
	add_text(&fragment, fragment.root, "name", "");
	add_text(&fragment, fragment.root, "uid", uuid);
	environment = add_object(&fragment, fragment.root, "environment");
	for (uint32_t i = 0; i < trace->variable_count; i++) {
		const struct ctf_variable *variable = &trace->variables[i];

		if (variable->text)
			add_text(&fragment, environment, variable->name, variable->text);
		else
			add_number(&fragment, environment, variable->name,
				   (uint64_t)variable->number, true);
	}
	add_field(&fragment, fragment.root, ctf2_scopes[CTF_PACKET_HEADER], &packet_header_draft);
	is_whole = finish(&fragment, out);
	for (const struct ctf_clock *clock = trace->clocks; clock; clock = clock->next)
		is_whole &= put_clock(out, clock);
	return is_whole;
}

static void add_scopes(struct fragment *fragment, const struct ctf_draft *draft)
{
	for (int scope = 0; scope < CTF_SCOPE_COUNT; scope++) {
		if (draft->scopes[scope])
			add_field(fragment, fragment->root, ctf2_scopes[scope],
				  draft->scopes[scope]);
	}
}

bool ctf2_put_stream(FILE *out, const struct ctf_draft *stream)
{
	struct fragment fragment = begin("data-stream-class");

	add_number(&fragment, fragment.root, "id", stream->id, false);
	if (stream->clock)
		add_text(&fragment, fragment.root, "default-clock-class-id", stream->clock);
	add_scopes(&fragment, stream);
	return finish(&fragment, out);
}

bool ctf2_put_event(FILE *out, const struct ctf_draft *event, uint64_t stream_id)
{
	struct fragment fragment = begin("event-record-class");

	add_number(&fragment, fragment.root, "id", event->id, false);
	add_number(&fragment, fragment.root, "data-stream-class-id", stream_id, false);
	add_text(&fragment, fragment.root, "name", event->name);
	if (event->level >= 0 && event->level < (int)COUNT_OF(ctf2_levels)) {
		json_object *attributes = add_object(&fragment, fragment.root, "attributes");

		for (size_t i = 0; i < COUNT_OF(ctf2_level_spaces); i++) {
			json_object *space =
				add_object(&fragment, attributes, ctf2_level_spaces[i]);

			add_text(&fragment, space, "log-level", ctf2_levels[event->level]);
			if (event->uri && *event->uri)
				add_text(&fragment, space, "emf-uri", event->uri);
		}
	}
	add_scopes(&fragment, event);
	return finish(&fragment, out);
}
