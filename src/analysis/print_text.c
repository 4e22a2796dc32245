/* Lines for people: TIME +SINCE cpuN [HOST] NAME [CONTEXTS] FIELDS. */
#include "analysis/print_formats.h"

#include <ichno/api.h>

#include "analysis/value_style.h"

#define PLAIN "\033[m"
#define DIM "\033[2m"
#define CYAN "\033[36m"
#define BOLD "\033[1m"
#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"

#define paint(printer, out, colour) \
	((printer)->has_colour ? (void)out_literal(out, colour) : (void)0)

static void put_enumeration(struct out *out, const struct ctf_field *field, uint64_t value)
{
	const struct ctf_label *first = ctf_next_label(field, value, NULL);

	for (const struct ctf_label *label = first; label;
	     label = ctf_next_label(field, value, label)) {
		if (label != first)
			out_char(out, '|');
		out_escaped(out, label->name, strlen(label->name), ESCAPE_TEXT);
	}
	if (first)
		out_char(out, '(');
	put_integer(out, field, value);
	if (first)
		out_char(out, ')');
}

static void put_text(struct out *out, const char *text, size_t size)
{
	out_quoted(out, text, size, ESCAPE_TEXT);
}

static void put_float(struct out *out, const struct ctf_field *field, double value)
{
	out_float(out, value, field->bits);
}

/* A sequence shows its own length, and a variant its choice. */
static bool is_implied(const struct ctf_field *structure, uint32_t index)
{
	const struct ctf_field *field = &structure->members[index];

	return field->is_source && *field->name == '_' && index + 1 < structure->member_count &&
	       field[1].source == field;
}

/* NOLINTBEGIN(misc-no-recursion): fields nest at most CTF_MAX_DEPTH deep. */
ALWAYS_INLINE void put_member(struct out *out, const struct ctf_event *event,
			      const struct ctf_field *field, bool has_colour)
{
	if (has_colour)
		out_literal(out, CYAN);
	put_field_name(out, field, ESCAPE_NAME);
	if (has_colour)
		out_literal(out, PLAIN);
	out_char(out, '=');
	if (field->kind == CTF_INTEGER && !field->label_count)
		put_integer(out, field, ctf_value(event, field)->u);
	else
		print_text_value(out, event, field);
}

static void put_structure(struct out *out, const struct ctf_event *event,
			  const struct ctf_field *field)
{
	bool is_first = true;

	out_char(out, '{');
	for (uint32_t i = 0; i < field->member_count; i++) {
		if (is_implied(field, i))
			continue;
		if (!is_first)
			out_char(out, ' ');
		put_member(out, event, &field->members[i], false);
		is_first = false;
	}
	out_char(out, '}');
}

void print_text_value(struct out *out, const struct ctf_event *event, const struct ctf_field *field)
{
	static const struct value_style style = {
		.none = "none",
		.yes = "true",
		.no = "false",
		.array_start = "[",
		.separator = ", ",
		.array_end = "]",
		.text = put_text,
		.integer = put_enumeration,
		.real = put_float,
		.structure = put_structure,
		.element = print_text_value,
	};

	put_styled(out, event, field, &style);
}
/* NOLINTEND(misc-no-recursion) */

static void put_heading(struct printer *printer, struct out *out,
			const struct ctf_event_class *class)
{
	put_shown_host(printer, out, class->trace);
	if (class->level != CTF_NO_LEVEL && class->level <= ICHNO_ERR)
		paint(printer, out, RED);
	else if (class->level == ICHNO_WARNING)
		paint(printer, out, YELLOW);
	else
		paint(printer, out, BOLD);
	out_escaped(out, class->name, strlen(class->name), ESCAPE_NAME);
	paint(printer, out, PLAIN);
}

static void put_place(struct printer *printer, const struct ctf_event *event)
{
	struct out *out = &printer->out;

	paint(printer, out, DIM);
	if (event->wall_ns != CTF_NO_TIME) {
		int64_t since = printer->has_previous ?
					ctf_subtract_ns(event->wall_ns, printer->previous_ns) :
					0;

		put_event_time(out, event, 0);
		out_char(out, ' ');
		out_char(out, since < 0 ? '-' : '+');
		out_seconds(out, since < 0 ? -(uint64_t)since : (uint64_t)since);
		out_char(out, ' ');
	}
	if (event->cpu != CTF_NO_CPU) {
		out_literal(out, "cpu");
		out_signed(out, event->cpu);
		out_char(out, ' ');
	}
	paint(printer, out, PLAIN);
}

static void put_thread_name(struct printer *printer, uint64_t host, const struct ctf_value *tid)
{
	const struct thread_name *thread = thread_name_place(printer, host, tid->u);

	if (thread->tid != tid->i || thread->host != host || !*thread->name)
		return;
	out_literal(&printer->out, " thread=");
	out_quoted(&printer->out, thread->name, strnlen(thread->name, sizeof(thread->name)),
		   ESCAPE_TEXT);
}

static void put_contexts(struct printer *printer, const struct ctf_event *event,
			 const struct printed_class *printed)
{
	const struct ctf_event_class *class = event->class;
	struct out *out = &printer->out;
	bool is_first = true;

	for (enum ctf_scope scope = first_context_scope(class); scope < CTF_PAYLOAD; scope++) {
		const struct ctf_field *fields =
			scope == CTF_EVENT_HEADER ? NULL : class->scopes[scope];

		for (uint32_t i = 0; fields && i < fields->member_count; i++) {
			if (!is_shown_as_context(class, scope, &fields->members[i]) ||
			    is_implied(fields, i))
				continue;
			out_char(out, ' ');
			if (is_first) {
				paint(printer, out, DIM);
				out_char(out, '[');
			}
			put_member(out, event, &fields->members[i], false);
			is_first = false;
		}
	}
	if (printed->thread)
		put_thread_name(printer, printed->host, ctf_value(event, printed->thread));
	if (!is_first) {
		out_char(out, ']');
		paint(printer, out, PLAIN);
	}
}

static void put_event(struct printer *printer, const struct ctf_event *event,
		      const struct printed_class *class)
{
	const struct ctf_field *payload = event->class->scopes[CTF_PAYLOAD];
	struct out *out = &printer->out;

	put_place(printer, event);
	out_bytes(out, class->heading, class->size);
	put_contexts(printer, event, class);
	for (uint32_t i = 0; payload && i < payload->member_count; i++) {
		if (is_implied(payload, i))
			continue;
		out_char(out, ' ');
		put_member(out, event, &payload->members[i], printer->has_colour);
	}
	out_char(out, '\n');
}

static void put_loss(struct printer *printer, const struct ctf_event *event)
{
	struct out *out = &printer->out;

	put_place(printer, event);
	put_shown_host(printer, out, event->trace);
	paint(printer, out, RED);
	out_literal(out, "-- ");
	put_loss_count(out, event);
	if (event->lost_span_ns) {
		out_literal(out, ", by ");
		put_event_time(out, event, event->lost_span_ns);
	}
	out_literal(out, " --");
	paint(printer, out, PLAIN);
	out_char(out, '\n');
}

const struct print_style text_style = { put_heading, put_event, put_loss };
