#include "ctf/decode.h"

#include <math.h>
#include <stdlib.h>

#include "util/text.h"

#define MAX_WIDE_TEXT (16 * MIB)

bool ctf_decoder_fit(struct ctf_decoder *decoder, const struct ctf_trace *trace)
{
	uint32_t old = decoder->capacity, capacity = trace->slot_count + 1;
	struct ctf_value *values;
	char **converted;

	if (capacity <= old)
		return true;
	values = reallocarray(decoder->values, capacity, sizeof(*values));
	if (values)
		decoder->values = values;
	converted = reallocarray(decoder->converted, capacity, sizeof(*converted));
	if (converted)
		decoder->converted = converted;
	if (!values || !converted)
		return false;
	memset(values + old, 0, (capacity - old) * sizeof(*values));
	memset(converted + old, 0, (capacity - old) * sizeof(*converted));
	decoder->capacity = capacity;
	return true;
}

void ctf_decoder_deinit(struct ctf_decoder *decoder)
{
	for (uint32_t i = 0; i < decoder->capacity; i++)
		free(decoder->converted[i]);
	free(decoder->converted);
	free(decoder->values);
	*decoder = (struct ctf_decoder){ 0 };
}

static bool refuse(struct ctf_decoder *decoder, const char *problem)
{
	decoder->problem = problem;
	return false;
}

static uint64_t align_up(uint64_t at, uint64_t align)
{
	return (at + align - 1) & -align;
}

static uint64_t reverse_bits(uint64_t value, unsigned int bits)
{
	uint64_t reversed = 0;

	for (unsigned int i = 0; i < bits; i++, value >>= 1)
		reversed = reversed << 1 | (value & 1);
	return reversed;
}

/* It touches only the field's own bytes, since an array need not lie in a padded mapping. */
static uint64_t read_bits(const uint8_t *data, uint64_t at, const struct ctf_field *field)
{
	unsigned int skip = at % 8, size = (skip + field->bits + 7) / 8;
	const uint8_t *bytes = data + at / 8;
	unsigned __int128 word = 0;

	if (likely(field->order == CTF_LITTLE && !skip && field->bits == 64))
		return ctf_load(bytes);
	for (unsigned int i = 0; i < size; i++)
		word = word << 8 | bytes[field->order == CTF_BIG ? i : size - 1 - i];
	word >>= field->order == CTF_BIG ? 8 * size - skip - field->bits : skip;
	return (uint64_t)word & ctf_mask(field->bits);
}

static double from_half(uint64_t bits)
{
	int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
	double size = exponent ? ldexp(fraction + 1024, exponent - 25) : ldexp(fraction, -24);

	if (exponent == 31)
		size = fraction ? NAN : INFINITY;
	return bits >> 15 ? -size : size;
}

static void read_number(const uint8_t *data, uint64_t at, const struct ctf_field *field,
			struct ctf_value *value)
{
	uint64_t raw = read_bits(data, at, field);
	float single;

	if (unlikely(field->is_reversed))
		raw = reverse_bits(raw, field->bits);
	value->u = raw;
	if (field->is_signed) {
		value->i = (int64_t)(raw << (64 - field->bits)) >> (64 - field->bits);
	} else if (field->kind == CTF_BOOL) {
		value->u = raw != 0;
	} else if (field->kind == CTF_FLOAT && field->bits == 32) {
		memcpy(&single, &raw, sizeof(single));
		value->f = single;
	} else if (field->kind == CTF_FLOAT && field->bits == 16) {
		value->f = from_half(raw);
	}
}

static bool decode_leb128(struct ctf_decoder *decoder, const struct ctf_field *field,
			  struct ctf_value *value, unsigned int *bits)
{
	unsigned __int128 sum = 0;
	uint8_t byte;

	do {
		if (decoder->end - decoder->at < 8)
			return false;
		if (*bits >= 70)
			return refuse(decoder, "an integer has more than 64 bits");
		byte = decoder->packet[decoder->at / 8];
		sum |= (unsigned __int128)(byte & 0x7f) << *bits;
		decoder->at += 8;
		*bits += 7;
	} while (byte & 0x80);
	if (field->is_signed && byte & 0x40)
		sum |= ~(unsigned __int128)0 << *bits;
	value->u = (uint64_t)sum;
	if (field->is_signed ? (__int128)sum != value->i : sum != value->u)
		return refuse(decoder, "an integer has more than 64 bits");
	return true;
}

static bool decode_number(struct ctf_decoder *decoder, const struct ctf_field *field,
			  struct ctf_value *value)
{
	unsigned int bits = field->bits;

	if (decoder->end - decoder->at < bits)
		return false;
	if (bits) {
		read_number(decoder->packet, decoder->at, field, value);
		decoder->at += bits;
	} else if (!decode_leb128(decoder, field, value, &bits)) {
		return false;
	}
	for (unsigned int roles = field->roles; roles; roles &= roles - 1) {
		decoder->roles[__builtin_ctz(roles)] = value->u;
		decoder->role_bits[__builtin_ctz(roles)] = (uint8_t)bits;
	}
	decoder->seen |= field->roles;
	if (field->roles & CTF_ROLE(TIME))
		decoder->cycles = ctf_extend(decoder->cycles, value->u, ctf_mask(bits));
	return true;
}

static uint64_t length_of(const struct ctf_decoder *decoder, const struct ctf_field *field)
{
	return field->extent == CTF_FIXED ? field->length : decoder->values[field->source->slot].u;
}

/* From UTF-16 or UTF-32, up to the first NUL. */
static bool convert_text(struct ctf_decoder *decoder, const struct ctf_field *field,
			 struct ctf_value *value)
{
	uint64_t end = (uint64_t)value->size * 8;
	size_t size = 0;
	char *text;

	if (value->size > MAX_WIDE_TEXT)
		return refuse(decoder, "a text of wide characters is over 16 MiB");
	text = realloc(decoder->converted[field->slot], 2 * (size_t)value->size + 1);
	if (!text)
		return refuse(decoder, "out of memory");
	decoder->converted[field->slot] = text;
	for (uint64_t at = 0; at + field->bits <= end; at += field->bits) {
		uint32_t code = (uint32_t)read_bits(value->data, at, field), low = 0;

		if (!code)
			break;
		if (field->bits == 16 && code >> 10 == 0xd800 >> 10 && at + 32 <= end)
			low = (uint32_t)read_bits(value->data, at + 16, field);
		if (low >> 10 == 0xdc00 >> 10) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
			at += 16;
		}
		size += utf8_encode(code, text + size);
	}
	text[size] = '\0';
	*value = (struct ctf_value){ .text = text, .size = (uint32_t)size };
	return true;
}

static bool decode_text(struct ctf_decoder *decoder, const struct ctf_field *field,
			struct ctf_value *value)
{
	const uint8_t *start = decoder->packet + decoder->at / 8;
	uint64_t room = min_u64((decoder->end - decoder->at) / 8, UINT32_MAX);
	uint64_t unit = field->bits / 8, size = 0, ending = 0;

	if (field->extent != CTF_TERMINATED) {
		size = length_of(decoder, field);
	} else {
		ending = unit;
		if (unit == 1)
			size = strnlen((const char *)start, room);
		while (unit > 1 && size + unit <= room && read_bits(start, 8 * size, field))
			size += unit;
	}
	if (size > room || size + ending > room)
		return false;
	*value = (struct ctf_value){ .data = start, .size = (uint32_t)size };
	decoder->at += 8 * (size + ending);
	return unit == 1 || convert_text(decoder, field, value);
}

/* NOLINTBEGIN(misc-no-recursion): fields nest at most CTF_MAX_DEPTH deep. */
static bool decode_array(struct ctf_decoder *decoder, const struct ctf_field *field,
			 struct ctf_value *value)
{
	const struct ctf_field *element = field->members;
	uint64_t count = length_of(decoder, field);

	if (count > UINT32_MAX)
		return false;
	*value = (struct ctf_value){ .data = decoder->packet + decoder->at / 8,
				     .size = (uint32_t)count,
				     .bit = decoder->at % 8 };
	if (ctf_is_plain_number(element)) {
		if (count)
			decoder->at += (count - 1) * align_up(element->bits, element->align) +
				       element->bits;
		if (field->roles & CTF_ROLE(UUID) && count == 16 && element->bits == 8 &&
		    element->align == 8)
			decoder->uuid = value->data;
		return decoder->at <= decoder->end;
	}
	while (count--) {
		uint64_t before = decoder->at;

		if (!ctf_decode(decoder, element))
			return false;
		if (decoder->at == before && ++decoder->empty_elements > CTF_MAX_EMPTY_ELEMENTS)
			return refuse(decoder, "an event has over 65,536 empty elements");
	}
	return true;
}

static bool decode_variant(struct ctf_decoder *decoder, const struct ctf_field *field,
			   struct ctf_value *value)
{
	uint64_t selector = decoder->values[field->source->slot].u;

	for (uint32_t i = 0; i < field->label_count; i++) {
		if (ctf_label_covers(&field->labels[i], selector)) {
			value->u = field->labels[i].option;
			return ctf_decode(decoder, &field->members[value->u]);
		}
	}
	value->u = CTF_NO_OPTION;
	return field->is_optional || refuse(decoder, "a variant has no option for its selector");
}

bool ctf_decode(struct ctf_decoder *decoder, const struct ctf_field *field)
{
	struct ctf_value *value = &decoder->values[field->slot];

	decoder->at = align_up(decoder->at, field->align);
	if (decoder->at > decoder->end)
		return false;
	switch (field->kind) {
	case CTF_TEXT:
		return decode_text(decoder, field, value);
	case CTF_ARRAY:
		return decode_array(decoder, field, value);
	case CTF_VARIANT:
		return decode_variant(decoder, field, value);
	case CTF_STRUCT:
		for (uint32_t i = 0; i < field->member_count; i++) {
			if (!ctf_decode(decoder, &field->members[i]))
				return false;
		}
		return true;
	default:
		return decode_number(decoder, field, value);
	}
}
/* NOLINTEND(misc-no-recursion) */

bool ctf_next_element(struct ctf_elements *elements)
{
	const struct ctf_field *field = elements->field;
	struct ctf_decoder decoder;
	uint64_t start;

	if (!elements->left)
		return false;
	elements->left--;
	if (ctf_is_plain_number(field)) {
		read_number(elements->data, elements->at, field,
			    &elements->event->values[field->slot]);
		elements->at += align_up(field->bits, field->align);
		return true;
	}
	decoder = *elements->event->decoder;
	start = 8 * (uint64_t)(elements->data - decoder.packet);
	decoder.at = start + elements->at;
	decoder.empty_elements = 0;
	/* It was decoded before, so this fails only if the file has changed since. */
	if (!ctf_decode(&decoder, field))
		return false;
	elements->at = decoder.at - start;
	return true;
}
