#include "ctf/decode.h"
#include "export/recast.h"

static void put_bits(struct encoding *encoding, uint64_t value, unsigned int bits)
{
	value &= ctf_mask(bits);
	bytes_add(encoding->bytes, &value, (bits + 7) / 8);
	encoding->spare_bits = -bits % 8;
}

static void put_zeros(struct bytes *bytes, size_t size)
{
	uint8_t *at = bytes_extend(bytes, size);

	if (at)
		memset(at, 0, size);
}

/* The field may be an array's element, which is not decoded yet, so this asks its source. */
static uint64_t added_value(const struct ctf_event *event, const struct ctf_field *field)
{
	uint64_t value;

	if (!field->source)
		return ctf_value(event, field)->size;
	value = ctf_value(event, field->source)->u;
	if (field->kind != CTF_VARIANT)
		return value;
	for (uint32_t i = 0; i < field->label_count; i++) {
		if (ctf_label_covers(&field->labels[i], value))
			return field->labels[i].option;
	}
	return field->member_count;
}

static void put_text(struct bytes *bytes, const struct ctf_event *event,
		     const struct ctf_field *draft)
{
	const struct ctf_value *value = ctf_value(event, draft->source);
	struct ctf_text text = ctf_text(event, draft->source);

	bytes_add(bytes, text.bytes, text.size);
	if (draft->extent == CTF_TERMINATED)
		put_zeros(bytes, 1);
	else
		put_zeros(bytes,
			  (draft->extent == CTF_FIXED ? draft->length : value->size) - text.size);
}

static void put_float(struct encoding *encoding, double number, unsigned int bits)
{
	const union {
		float narrow;
		uint32_t bits;
	} single = { (float)number };
	uint64_t wide;

	memcpy(&wide, &number, sizeof(wide));
	put_bits(encoding, bits == 32 ? single.bits : wide, bits);
}

/* A variant has no alignment of its own, so neither has an array of them. */
static bool aligns(const struct ctf_field *draft)
{
	while (draft->kind == CTF_ARRAY)
		draft = draft->members;
	return draft->kind != CTF_VARIANT;
}

/* NOLINTBEGIN(misc-no-recursion): fields nest at most CTF_MAX_DEPTH deep. */
static void put_array(struct encoding *encoding, const struct ctf_event *event,
		      const struct ctf_field *draft)
{
	struct ctf_elements elements = ctf_elements(event, draft->source);
	uint64_t count = 0;

	for (; ctf_next_element(&elements); count++)
		recast_encode(encoding, event, draft->members);
	/* perf.data may lack an array of numbers that its event declares. */
	if (draft->extent == CTF_FIXED && count < draft->length)
		put_zeros(encoding->bytes, (draft->length - count) * (draft->members->bits / 8));
}

void recast_encode(struct encoding *encoding, const struct ctf_event *event,
		   const struct ctf_field *draft)
{
	const struct ctf_field *field = draft ? draft->source : NULL;

	if (!field)
		return;
	if (draft->is_source) {
		put_bits(encoding, added_value(event, field), draft->bits);
	} else if (draft->kind <= CTF_BOOL) {
		put_bits(encoding, ctf_value(event, field)->u, draft->bits);
	} else if (draft->kind == CTF_FLOAT) {
		put_float(encoding, ctf_value(event, field)->f, draft->bits);
	} else if (draft->kind == CTF_VARIANT) {
		uint64_t option = ctf_value(event, field)->u;

		if (option < field->member_count)
			recast_encode(encoding, event, &draft->members[option]);
		else if (!draft->is_optional)
			encoding->spare_bits = 0;
	} else {
		if (aligns(draft))
			encoding->spare_bits = 0;
		if (draft->kind == CTF_TEXT)
			put_text(encoding->bytes, event, draft);
		else if (draft->kind == CTF_ARRAY)
			put_array(encoding, event, draft);
		for (uint32_t i = 0; draft->kind == CTF_STRUCT && i < draft->member_count; i++)
			recast_encode(encoding, event, &draft->members[i]);
	}
}
/* NOLINTEND(misc-no-recursion) */
