#include "kernel/trace_fields.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_LINE 512

/* Takes a line and its line break. One that is too long is cut. */
static void take_line(struct cursor *lines, char line[MAX_LINE])
{
	const uint8_t *end = memchr(lines->at, '\n', cursor_left(lines));
	size_t length = end ? (size_t)(end - lines->at) : cursor_left(lines);
	const void *start = cursor_take(lines, length + (end != NULL));

	*(char *)(start ? mempcpy(line, start, min_u64(length, MAX_LINE - 1)) : line) = '\0';
}

/* The number after `key`, or UINT64_MAX. */
static uint64_t number_after(const char *line, const char *key)
{
	const char *at = strstr(line, key);

	if (!at || !isdigit((unsigned char)at[strlen(key)]))
		return UINT64_MAX;
	return strtoull(at + strlen(key), NULL, 10);
}

/* Splits "unsigned long args[6]" or "__data_loc char[] name", which it changes. */
static bool split_declaration(char *text, struct trace_field *field)
{
	char *end = text + strlen(text), *name;

	field->is_array = end > text && end[-1] == ']';
	if (field->is_array) {
		char *after;

		end = strrchr(text, '[');
		if (!end)
			return false;
		field->length = (uint32_t)strtoul(end + 1, &after, 10);
		if (*after != ']')
			field->length = 0;
	}
	for (name = end; name > text && !strchr(" *]", name[-1]);)
		name--;
	snprintf(field->name, sizeof(field->name), "%.*s", (int)(end - name), name);
	snprintf(field->type, sizeof(field->type), "%.*s",
		 (int)(name - text) - (name > text && name[-1] == ' '), text);
	return name > text && name < end;
}

/* An empty line ends the common_ fields, and another the event's own. */
bool next_trace_field(struct cursor *lines, struct trace_field *field)
{
	char line[MAX_LINE], *declaration, *rest;
	uint64_t offset, size;

	take_line(lines, line);
	if (!line[0] || strncmp(line, "print fmt:", 10) == 0)
		return false;
	declaration = strstr(line, "field:");
	rest = declaration ? strchr(declaration, ';') : NULL;
	if (!rest) {
		lines->failed = true;
		return false;
	}
	*rest++ = '\0';
	offset = number_after(rest, "offset:");
	size = number_after(rest, "size:");
	*field = (struct trace_field){
		.offset = (uint16_t)offset,
		.size = (uint16_t)size,
		.is_signed = number_after(rest, "signed:") == 1,
	};
	lines->failed |= offset > MAX_RAW_SIZE || size > MAX_RAW_SIZE - offset ||
			 !split_declaration(declaration + 6, field);
	return !lines->failed;
}

int count_trace_fields(struct cursor lines)
{
	struct trace_field field;
	int count = 0;

	while (count <= MAX_FIELDS && next_trace_field(&lines, &field))
		count++;
	return lines.failed || count > MAX_FIELDS ? -1 : count;
}

bool find_trace_field(struct cursor lines, const char *name, struct trace_field *field)
{
	while (next_trace_field(&lines, field)) {
		if (strcmp(field->name, name) == 0)
			return true;
	}
	return false;
}

struct trace_heading read_trace_heading(struct cursor *lines)
{
	struct trace_heading heading = { "" };
	struct trace_field common;
	char line[MAX_LINE];

	take_line(lines, line);
	lines->failed |= sscanf(line, "name: %255s", heading.name) != 1;
	take_line(lines, line);
	heading.id = number_after(line, "ID: ");
	take_line(lines, line);
	lines->failed |= heading.id == UINT64_MAX || strcmp(line, "format:") != 0;
	while (next_trace_field(lines, &common))
		continue;
	return heading;
}
