/* One JSON object a line. */
#include <math.h>

#include "analysis/print_formats.h"
#include "analysis/value_style.h"

static void put_integer_value(struct out *out, const struct ctf_field *field, uint64_t value)
{
	if (field->is_signed)
		out_signed(out, (int64_t)value);
	else
		out_unsigned(out, value);
}

static void put_enumeration(struct out *out, const struct ctf_field *field, uint64_t value)
{
	const struct ctf_label *first = ctf_next_label(field, value, NULL);

	if (!field->label_count) {
		put_integer_value(out, field, value);
		return;
	}
	out_literal(out, "{\"value\":");
	put_integer_value(out, field, value);
	out_literal(out, ",\"labels\":[");
	for (const struct ctf_label *label = first; label;
	     label = ctf_next_label(field, value, label)) {
		if (label != first)
			out_char(out, ',');
		out_json_string(out, label->name);
	}
	out_literal(out, "]}");
}

static void put_text(struct out *out, const char *text, size_t size)
{
	out_quoted(out, text, size, ESCAPE_JSON);
}

static void put_float(struct out *out, const struct ctf_field *field, double value)
{
	if (isnan(value))
		out_literal(out, "\"nan\"");
	else if (isinf(value) && value < 0)
		out_literal(out, "\"-inf\"");
	else if (isinf(value))
		out_literal(out, "\"inf\"");
	else
		out_float(out, value, field->bits);
}

/* NOLINTBEGIN(misc-no-recursion): fields nest at most CTF_MAX_DEPTH deep. */
ALWAYS_INLINE void put_member(struct out *out, const struct ctf_event *event,
			      const struct ctf_field *field, bool is_first)
{
	if (!is_first)
		out_char(out, ',');
	out_char(out, '"');
	put_field_name(out, field, ESCAPE_JSON);
	out_literal(out, "\":");
	if (field->kind == CTF_INTEGER && !field->label_count)
		put_integer_value(out, field, ctf_value(event, field)->u);
	else
		print_json_value(out, event, field);
}

static void put_structure(struct out *out, const struct ctf_event *event,
			  const struct ctf_field *field)
{
	out_char(out, '{');
	for (uint32_t i = 0; field && i < field->member_count; i++)
		put_member(out, event, &field->members[i], i == 0);
	out_char(out, '}');
}

void print_json_value(struct out *out, const struct ctf_event *event, const struct ctf_field *field)
{
	static const struct value_style style = {
		.none = "null",
		.yes = "true",
		.no = "false",
		.array_start = "[",
		.separator = ",",
		.array_end = "]",
		.text = put_text,
		.integer = put_enumeration,
		.real = put_float,
		.structure = put_structure,
		.element = print_json_value,
	};

	put_styled(out, event, field, &style);
}
/* NOLINTEND(misc-no-recursion) */

static void put_heading(struct printer *printer, struct out *out,
			const struct ctf_event_class *class)
{
	const char *host = class->trace->host;

	if (printer->shows_host && host) {
		out_literal(out, ",\"host\":");
		out_json_string(out, host);
	}
	out_literal(out, ",\"name\":");
	out_json_string(out, class->name);
	out_literal(out, ",\"cpu\":");
}

static void put_contexts(struct out *out, const struct ctf_event *event)
{
	const struct ctf_event_class *class = event->class;
	bool is_first = true;

	for (enum ctf_scope scope = first_context_scope(class); scope < CTF_PAYLOAD; scope++) {
		const struct ctf_field *fields =
			scope == CTF_EVENT_HEADER ? NULL : class->scopes[scope];

		for (uint32_t i = 0; fields && i < fields->member_count; i++) {
			if (!is_shown_as_context(class, scope, &fields->members[i]))
				continue;
			put_member(out, event, &fields->members[i], is_first);
			is_first = false;
		}
	}
}

static void put_event(struct printer *printer, const struct ctf_event *event,
		      const struct printed_class *class)
{
	struct out *out = &printer->out;

	out_literal(out, "{\"time_ns\":");
	if (event->class->stream->clock)
		out_signed(out, event->time_ns);
	else
		out_literal(out, "null");
	/* Each host has its own time_ns, so only this puts their events in order. */
	if (unlikely(printer->shows_host) && event->wall_ns != CTF_NO_TIME) {
		out_literal(out, ",\"wall_ns\":");
		out_signed(out, event->wall_ns);
	}
	out_bytes(out, class->heading, class->size);
	if (event->cpu == CTF_NO_CPU)
		out_literal(out, "null");
	else
		out_signed(out, event->cpu);
	out_literal(out, ",\"context\":{");
	put_contexts(out, event);
	out_literal(out, "},\"fields\":");
	put_structure(out, event, event->class->scopes[CTF_PAYLOAD]);
	out_literal(out, "}\n");
}

static void put_loss(struct printer *printer, const struct ctf_event *event)
{
	struct out *out = begin_aside(printer);

	out_literal(out, "ichno: ");
	put_shown_host(printer, out, event->trace);
	put_loss_count(out, event);
	if (event->cpu != CTF_NO_CPU) {
		out_literal(out, " on CPU ");
		out_signed(out, event->cpu);
	}
	if (event->wall_ns != CTF_NO_TIME) {
		out_literal(out, " between time_ns ");
		out_signed(out, event->time_ns);
		out_literal(out, " and ");
		out_signed(out, ctf_add_ns(event->time_ns, (int64_t)event->lost_span_ns));
	}
	out_char(out, '\n');
	out_flush(out);
}

const struct print_style json_style = { put_heading, put_event, put_loss };
