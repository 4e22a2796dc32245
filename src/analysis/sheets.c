#include "analysis/sheets.h"

#include <inttypes.h>

#include "util/cleanup.h"
#include "util/names.h"

/* Of a C++ name, in a label. */
#define MAX_THROUGH 48

void sheets_deinit(struct sheets *sheets)
{
	for (size_t i = 0; i < sheets->count; i++) {
		free(sheets->all[i].rows);
		free(sheets->all[i].answer);
	}
	for (size_t i = 0; i < sheets->note_count; i++)
		free(sheets->notes[i].text);
	debug_info_deinit(&sheets->debug_info);
	pool_deinit(&sheets->pool);
}

struct sheet *sheets_add(struct sheets *sheets, struct sheet like, size_t most)
{
	like.rows = sheets->count < MAX_SHEETS ? calloc(most + 1, like.row_size) : NULL;
	sheets->failed |= !like.rows;
	return like.rows ? memcpy(&sheets->all[sheets->count++], &like, sizeof(like)) : NULL;
}

void sheets_note(struct sheets *sheets, const char *topic, char *text)
{
	sheets->failed |= !text;
	if (text && sheets->note_count < MAX_SHEET_NOTES)
		sheets->notes[sheets->note_count++] = (struct note){ topic, text };
	else
		free(text);
}

const char *sheets_keep(struct sheets *sheets, char *text)
{
	const char *kept = text ? pool_text(&sheets->pool, text, strlen(text)) : NULL;

	free(text);
	return kept;
}

/* "checkout shop.c:31 [app+0x12e4], through strdup" */
static char *make_label(const struct site_cells *cells)
{
	const struct site *site = cells->site;
	const char *through = cells->through ? cells->through : "";
	char place[160] = "";

	if (site->function->is_named && site->location.object)
		snprintf(place, sizeof(place), "  [%.100s+0x%" PRIx64 "]",
			 site->location.object->name, site->location.address);
	return text_of("%s%s%s%s%s%.*s%s", cells->function, cells->source ? "  " : "",
		       cells->source ? cells->source : "", place, *through ? ", through " : "",
		       MAX_THROUGH, through, strlen(through) > MAX_THROUGH ? "..." : "");
}

void sheets_describe(struct sheets *sheets, struct sheet *sheet,
		     int (*compare)(const void *, const void *))
{
	qsort(sheet->rows, sheet->row_count, sheet->row_size, compare);
	for (size_t i = 0; i < sheet->row_count; i++) {
		struct site_cells *cells = (void *)((char *)sheet->rows + i * sheet->row_size);
		const struct site *site = cells->site;
		const struct location *location = &site->location;

		cells->function = site->function->name;
		cells->object = location->object ? location->object->path : NULL;
		cells->address = location->object ? location->address : NO_NUMBER;
		cells->through = site->through ? site->through->name : NULL;
		if (i < DESCRIBED_ROWS)
			cells->source =
				sheets_keep(sheets, debug_info_line(&sheets->debug_info, location));
		cells->label = sheets_keep(sheets, make_label(cells));
		if (!cells->label)
			cells->label = cells->function;
	}
}

int compare_rows(const void *left, const void *right, uint64_t a1, uint64_t b1, uint64_t a2,
		 uint64_t b2)
{
	const struct site_cells *a = left, *b = right;

	if (a1 != b1)
		return a1 < b1 ? 1 : -1;
	if (a2 != b2)
		return a2 < b2 ? 1 : -1;
	return (a->site->index > b->site->index) - (a->site->index < b->site->index);
}
