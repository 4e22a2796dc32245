/* The walk over a value that the text format, JSON and OTLP share. It is inlined into each. */
#pragma once

#include "analysis/out.h"
#include "ctf/event.h"

typedef void put_field(struct out *out, const struct ctf_event *event,
		       const struct ctf_field *field);

struct value_style {
	const char *none, *yes, *no;
	const char *array_start, *separator, *array_end;
	void (*text)(struct out *out, const char *text, size_t size);
	void (*integer)(struct out *out, const struct ctf_field *field, uint64_t value);
	void (*real)(struct out *out, const struct ctf_field *field, double value);
	put_field *structure;
	put_field *element; /* the format's own caller of put_styled() */
};

ALWAYS_INLINE void put_word(struct out *out, const char *word)
{
	out_bytes(out, word, strlen(word));
}

ALWAYS_INLINE void put_styled(struct out *out, const struct ctf_event *event,
			      const struct ctf_field *field, const struct value_style *style)
{
	field = ctf_selected(event, field);
	if (!field) {
		put_word(out, style->none);
	} else if (field->kind == CTF_TEXT) {
		struct ctf_text text = ctf_text(event, field);

		style->text(out, text.bytes, text.size);
	} else if (field->kind == CTF_STRUCT) {
		style->structure(out, event, field);
	} else if (field->kind == CTF_ARRAY) {
		struct ctf_elements elements = ctf_elements(event, field);

		put_word(out, style->array_start);
		for (uint32_t i = 0; ctf_next_element(&elements); i++) {
			if (i)
				put_word(out, style->separator);
			style->element(out, event, elements.field);
		}
		put_word(out, style->array_end);
	} else if (field->kind == CTF_FLOAT) {
		style->real(out, field, ctf_value(event, field)->f);
	} else if (field->kind == CTF_BOOL) {
		put_word(out, ctf_value(event, field)->u ? style->yes : style->no);
	} else {
		style->integer(out, field, ctf_value(event, field)->u);
	}
}
