/* A report's tables of memory, locks and calls, in one form for the text, the JSON and the page. */
#pragma once

#include "analysis/debug_info.h"
#include "analysis/sites.h"
#include "util/pool.h"

#define MAX_SHEETS 5
#define MAX_SHEET_NOTES 12
/* Only so many rows of a sheet are looked up in their files' debug information. */
#define DESCRIBED_ROWS 500
#define NO_NUMBER UINT64_MAX

/* A text is a const char *, which may be NULL. The others are a uint64_t, or NO_NUMBER. */
enum unit { UNIT_COUNT, UNIT_BYTES, UNIT_NS, UNIT_ID, UNIT_TEXT };

struct column {
	const char *key;     /* in JSON; or NULL if it is only for people */
	const char *heading; /* NULL if it is only for JSON */
	enum unit unit;
	size_t offset; /* in a row */
};

struct sheet {
	const char *type, *title;
	const struct column *columns; /* ended by one with neither a key nor a heading */
	size_t row_size;
	void *rows;
	size_t row_count;
	char *answer; /* a sentence for the report's first lines, or NULL */
};

/* Something that the reader of the report should know: a bound, a loss, what else to record. */
struct note {
	const char *topic; /* "losses", "unpaired", "symbols", "bound" and so on */
	char *text;	   /* a sentence or two, which may quote any bytes of the trace */
};

/* It starts zeroed. */
struct sheets {
	struct sheet all[MAX_SHEETS];
	struct note notes[MAX_SHEET_NOTES];
	size_t count, note_count;
	struct debug_info debug_info;
	struct pool pool;
	bool failed; /* for want of memory */
};

void sheets_deinit(struct sheets *sheets);

/* Adds a sheet like this, with no rows but room for `most`, zeroed. NULL without memory. */
struct sheet *sheets_add(struct sheets *sheets, struct sheet like, size_t most);

/* These take over a text from text_of(). */
void sheets_note(struct sheets *sheets, const char *topic, char *text);
const char *sheets_keep(struct sheets *sheets, char *text);

/* The part of a row that names a site. Only `site` is set until sheets_describe(). */
struct site_cells {
	const struct site *site;
	const char *label, *function, *object, *source, *through;
	uint64_t address;
};

/* clang-format off */
#define COLUMN(row, member, heading, unit) { #member, heading, unit, offsetof(row, member) }
#define SITE_COLUMNS(row, heading) \
	{ NULL, heading, UNIT_TEXT, offsetof(row, where.label) }, \
	{ "function", NULL, UNIT_TEXT, offsetof(row, where.function) }, \
	{ "object", NULL, UNIT_TEXT, offsetof(row, where.object) }, \
	{ "address", NULL, UNIT_ID, offsetof(row, where.address) }, \
	{ "source", NULL, UNIT_TEXT, offsetof(row, where.source) }
#define THROUGH_COLUMN(row) { "through", NULL, UNIT_TEXT, offsetof(row, where.through) }
/* It stands first, so that a sheet of one host's can start after it. */
#define HOST_COLUMN(row) { "host", "Host", UNIT_TEXT, offsetof(row, host) }
/* clang-format on */

/* Sorts a sheet whose rows start with their site_cells, and fills those. */
void sheets_describe(struct sheets *sheets, struct sheet *sheet,
		     int (*compare)(const void *, const void *));

/* For such a comparison: the first of these pairs that differs, falling; then the rows' sites. */
int compare_rows(const void *left, const void *right, uint64_t a1, uint64_t b1, uint64_t a2,
		 uint64_t b2);

static inline bool is_column(const struct column *column)
{
	return column->key || column->heading;
}

static inline const void *cell_at(const struct sheet *sheet, size_t row,
				  const struct column *column)
{
	return (const char *)sheet->rows + row * sheet->row_size + column->offset;
}

static inline uint64_t cell_number(const struct sheet *sheet, size_t row,
				   const struct column *column)
{
	return *(const uint64_t *)cell_at(sheet, row, column);
}

static inline const char *cell_text(const struct sheet *sheet, size_t row,
				    const struct column *column)
{
	return *(const char *const *)cell_at(sheet, row, column);
}
