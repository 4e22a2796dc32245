#include "export/otlp_values.h"

#include <math.h>

#include "analysis/print_formats.h"
#include "analysis/value_style.h"

/* The parts of a dotted key, from the last to the first. */
struct key {
	const char *name;
	const struct key *outer;
};

static void put_text(struct out *out, const char *text, size_t size)
{
	out_literal(out, "{\"stringValue\":");
	out_quoted(out, text, size, ESCAPE_JSON);
	out_char(out, '}');
}

static void put_number(struct out *out, int64_t number)
{
	out_literal(out, "{\"intValue\":\"");
	out_signed(out, number);
	out_literal(out, "\"}");
}

/* OTLP's integers are signed, so a larger one keeps its digits as text. */
static void put_whole(struct out *out, const struct ctf_field *field, uint64_t value)
{
	const struct ctf_label *label = ctf_only_label(field, value);

	if (label) {
		put_text(out, label->name, strlen(label->name));
	} else if (field->is_signed || value <= INT64_MAX) {
		put_number(out, (int64_t)value);
	} else {
		out_literal(out, "{\"stringValue\":\"");
		out_unsigned(out, value);
		out_literal(out, "\"}");
	}
}

static void put_real(struct out *out, const struct ctf_field *field, double value)
{
	out_literal(out, "{\"doubleValue\":");
	if (isnan(value))
		out_literal(out, "\"NaN\"");
	else if (isinf(value) && value < 0)
		out_literal(out, "\"-Infinity\"");
	else if (isinf(value))
		out_literal(out, "\"Infinity\"");
	else
		out_float(out, value, field->bits);
	out_char(out, '}');
}

/* NOLINTBEGIN(misc-no-recursion): fields nest at most CTF_MAX_DEPTH deep. */
static void put_key(struct out *out, const struct key *key)
{
	if (key->outer) {
		put_key(out, key->outer);
		out_char(out, '.');
	}
	out_escaped(out, key->name, strlen(key->name), ESCAPE_JSON);
}

static void open_pair(struct out *out, const struct key *key)
{
	out_literal(out, "{\"key\":\"");
	put_key(out, key);
	out_literal(out, "\",\"value\":");
}

static void put_value(struct out *out, const struct ctf_event *event,
		      const struct ctf_field *field);

static void put_list(struct out *out, const struct ctf_event *event, const struct ctf_field *field)
{
	out_literal(out, "{\"kvlistValue\":{\"values\":[");
	for (uint32_t i = 0; i < field->member_count; i++) {
		if (i)
			out_char(out, ',');
		open_pair(out, &(struct key){ field->members[i].name });
		put_value(out, event, &field->members[i]);
		out_char(out, '}');
	}
	out_literal(out, "]}}");
}

static void put_value(struct out *out, const struct ctf_event *event, const struct ctf_field *field)
{
	static const struct value_style style = {
		.none = "{}",
		.yes = "{\"boolValue\":true}",
		.no = "{\"boolValue\":false}",
		.array_start = "{\"arrayValue\":{\"values\":[",
		.separator = ",",
		.array_end = "]}}",
		.text = put_text,
		.integer = put_whole,
		.real = put_real,
		.structure = put_list,
		.element = put_value,
	};

	put_styled(out, event, field, &style);
}

/* Back ends search flat attributes, so a structure is spread out. An array shows its own length. */
static uint32_t put_attributes(struct out *out, const struct ctf_event *event,
			       const struct key *outer, const struct ctf_field *field)
{
	const struct key key = { field->name, outer };
	uint32_t count = 0;

	if (field->is_source && *field->name == '_')
		return 0;
	field = ctf_selected(event, field);
	if (field && field->kind != CTF_STRUCT) {
		out_char(out, ',');
		open_pair(out, &key);
		put_value(out, event, field);
		out_char(out, '}');
		return 1;
	}
	for (uint32_t i = 0; field && i < field->member_count; i++)
		count += put_attributes(out, event, &key, &field->members[i]);
	return count;
}
/* NOLINTEND(misc-no-recursion) */

void otlp_text_attribute(struct out *out, const char *key, const char *text)
{
	out_char(out, ',');
	open_pair(out, &(struct key){ key });
	put_text(out, text, strlen(text));
	out_char(out, '}');
}

void otlp_number_attribute(struct out *out, const char *key, int64_t number)
{
	out_char(out, ',');
	open_pair(out, &(struct key){ key });
	put_number(out, number);
	out_char(out, '}');
}

/* Keys must be unique, and these prefixes are the export's own. */
static bool would_collide(const struct ctf_field *field)
{
	static const char *const prefixes[] = { "thread", "end", "context", "ichno", "fields" };

	for (size_t i = 0; field->kind >= CTF_STRUCT && i < COUNT_OF(prefixes); i++) {
		if (strcmp(field->name, prefixes[i]) == 0)
			return true;
	}
	return false;
}

uint32_t otlp_event_attributes(struct out *out, const struct ctf_event *event, bool is_end)
{
	const struct key end = { "end" }, *base = is_end ? &end : NULL;
	const struct key context = { "context", base }, apart = { "fields", base };
	const struct ctf_event_class *class = event->class;
	uint32_t count = 0;

	for (enum ctf_scope scope = CTF_PAYLOAD; scope >= first_context_scope(class); scope--) {
		const struct ctf_field *fields =
			scope == CTF_EVENT_HEADER ? NULL : class->scopes[scope];

		for (uint32_t i = 0; fields && i < fields->member_count; i++) {
			const struct ctf_field *field = &fields->members[i];

			if (scope == CTF_PAYLOAD)
				count += put_attributes(
					out, event, would_collide(field) ? &apart : base, field);
			else if (is_shown_as_context(class, scope, field) &&
				 !context_names_thread(field->name))
				count += put_attributes(out, event, &context, field);
		}
	}
	return count;
}
